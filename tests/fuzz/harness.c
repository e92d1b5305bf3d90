#include "tests/fuzz/harness.h"

#include "common/base/memory.h"
#include "model/workflow/runs/formats/recorded_run.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char *harness_file(const void *bytes, size_t size) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) {
        descriptor = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    harness_require(ftruncate(descriptor, 0) == 0 &&
                    pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    return path;
}

// Any insertion would break the header's length, so this mends it, except in files that start with
// an odd byte, which real ones never do.
static void mend_length(char *bytes, size_t size) {
    static const char tensor_key[] = "data_offsets";
    uint64_t length;
    char *key =
        size > sizeof length && bytes[0] % 2 == 0
            ? memmem(bytes + sizeof length, size - sizeof length, tensor_key, strlen(tensor_key))
            : NULL;
    char *end = key ? memmem(key, bytes + size - key, "}}", 2) : NULL;
    if (end) {
        end += 2;
        while (end < bytes + size && *end == ' ') {
            end++;
        }
        length = (uint64_t)(end - bytes) - sizeof length;
        memcpy(bytes, &length, sizeof length);
    }
}

const char *harness_model_file(const void *bytes, size_t size) {
    char *mended = memory_copy(bytes, size, 1);
    mend_length(mended, size);
    char *checksum = memmem(mended, size, "\"checksum\"", strlen("\"checksum\""));
    if (checksum) {
        checksum[1] = '_';
    }
    const char *path = harness_file(mended, size);
    free(mended);
    return path;
}

void harness_fail(const char *condition) {
    printf("Not true: %s\n", condition);
    fflush(stdout);
    abort();
}

void harness_require_message(const Error *error) {
    harness_require(error->kind != ERROR_NONE && error->message[0] != '\0');
}

void harness_read_run(const char *path) {
    RecordedRun run;
    Error error = {0};
    if (!recorded_run_read(&run, path, &error)) {
        harness_require_message(&error);
        recorded_run_free(&run);
        return;
    }
    harness_require(run.job_count == run.dag->job_count && !isinf(run.started));
    for (int job = 0; job < run.job_count; job++) {
        harness_require(run.states[job] < JOB_STATE_COUNT);
        for (int field = 0; field < FIELD_COUNT; field++) {
            double value = run.jobs[job].fields[field];
            harness_require(isnan(value) ||
                            (fabs(value) <= COLUMN_MAX_VALUE && run.fields & FIELD_BIT(field)));
        }
    }
    char *unfinished = job_states_describe(run.states, run.dag);
    harness_require(unfinished || job_states_culprit(run.states, run.dag) < 0);
    free(unfinished);
    recorded_run_free(&run);
}
