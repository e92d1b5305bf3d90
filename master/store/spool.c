#include "master/store/spool.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/record_file.h"
#include "common/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT_1_PREFIX "{\"store\":"

typedef struct {
    EventApplier *applier;
    SpoolFindings *findings;
    double last_batch; // of format 2, to apply
    Error *error;
} Replay;

char *spool_path(const char *store_path) {
    char *file = realpath(store_path, NULL);
    char *path = text_format("%s-spool", file ? file : store_path);
    free(file);
    return path;
}

static double find_last_synced(FILE *spool) {
    enum { LONGEST_MARK = 80 };
    double last = 0;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, spool)) > 0;) {
        if (length < LONGEST_MARK && record_is_sound(line, length - 1)) {
            cJSON *record = cJSON_Parse(line);
            last = fmax(last, cJSON_GetNumberValue(json_get(record, "synced")));
            cJSON_Delete(record);
        }
    }
    free(line);
    return last;
}

static int count_results(const cJSON *batch) {
    int count = 0;
    const cJSON *event;
    cJSON_ArrayForEach(event, json_get(batch, "events")) {
        const char *name = cJSON_GetStringValue(json_get(event, "event"));
        count += name && text_equal(name, "finish");
    }
    return count;
}

int spool_count_results(const char *store_path) {
    char *path = spool_path(store_path);
    FILE *spool = fopen(path, "re");
    free(path);
    int count = 0;
    char *line = NULL;
    for (size_t capacity = 0; spool && getline(&line, &capacity, spool) > 0;) {
        cJSON *batch = cJSON_Parse(line);
        count += count_results(batch);
        cJSON_Delete(batch);
    }
    free(line);
    if (spool) {
        fclose(spool);
    }
    return count;
}

static bool replay_batch(Replay *replay, const cJSON *batch) {
    double format = cJSON_GetNumberValue(json_get(batch, "spool"));
    double number = cJSON_GetNumberValue(json_get(batch, "batch"));
    if (format > SPOOL_FORMAT) {
        return error_fail(replay->error, "the store's spool is from a newer version of wfhps");
    }
    if (!(number >= 1 && number < 1e15) ||
        (format == SPOOL_FORMAT && number > replay->last_batch)) {
        return true;
    }
    BatchPlace place = event_applier_place(replay->applier, batch);
    if (place != BATCH_NEW) {
        replay->findings->stray_results += place == BATCH_STRAY ? count_results(batch) : 0;
        return true;
    }
    replay->findings->missing_batches += (int64_t)number - event_applier_batch(replay->applier) - 1;
    return event_apply_batch(replay->applier, batch, replay->error);
}

// Damage to a line break joins two records, of which the second is still sound.
static bool replay_line(Replay *replay, const char *line, size_t length, bool *is_whole) {
    bool is_format_1 = text_starts_with(line, FORMAT_1_PREFIX);
    const char *end = line + length;
    const char *start = line;
    while (start && !is_format_1 && !record_is_sound(start, end - start)) {
        start = memmem(start + 1, end - start - 1, RECORD_PREFIX, sizeof RECORD_PREFIX - 1);
    }
    cJSON *batch = start ? cJSON_ParseWithLength(start, end - start) : NULL;
    *is_whole = batch && start == line;
    bool ok = replay_batch(replay, batch);
    cJSON_Delete(batch);
    return ok;
}

bool spool_replay(FILE *spool, SpoolPart part, EventApplier *applier, SpoolFindings *findings,
                  Error *error) {
    Replay replay = {applier, findings, part.only_synced ? find_last_synced(spool) : INFINITY,
                     error};
    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;
    bool readable = fseeko(spool, part.start, SEEK_SET) == 0;
    findings->end = part.start;
    for (ssize_t length; ok && readable && (!part.end || findings->end < part.end) &&
                         (length = getline(&line, &capacity, spool)) > 0;) {
        bool is_ended = line[length - 1] == '\n';
        bool is_whole = true;
        if (length > is_ended) {
            ok = replay_line(&replay, line, length - is_ended, &is_whole);
        }
        if (!is_whole && !is_ended) {
            break;
        }
        // Format 1 went on after a line that a crash cut short. If it was more, a batch is missing.
        findings->damaged_lines += !is_whole && !text_starts_with(line, FORMAT_1_PREFIX);
        findings->end += length;
    }
    free(line);
    return ok && ((readable && !ferror(spool)) ||
                  error_fail(error, "cannot read the store's spool: %s", strerror(errno)));
}

char *spool_describe_findings(const SpoolFindings *findings, const char *path) {
    if (findings->stray_results > 0) {
        return text_format("%s holds %d results of another store, or of another copy of this one, "
                           "which are left out. They appear if it is beside that store as "
                           "STORE-spool",
                           path, findings->stray_results);
    }
    if (findings->damaged_lines > 0) {
        return text_format("%s has %d damaged line%s. All else in it is used, and a trial whose "
                           "result was there runs again",
                           path, findings->damaged_lines, findings->damaged_lines == 1 ? "" : "s");
    }
    if (findings->missing_batches > 0) {
        return text_format("%s is damaged, or the store is an older copy: commits missing between "
                           "them: %" PRId64 ". The results before and after that gap are used",
                           path, findings->missing_batches);
    }
    return NULL;
}

static bool copy_file(const char *from, const char *to, Error *error) {
    FILE *in = fopen(from, "re");
    FileDraft draft;
    bool ok = in ? file_begin(&draft, to, error)
                 : error_fail(error, "cannot read %s: %s", from, strerror(errno));
    if (ok) {
        char buffer[BUFSIZ];
        while (!feof(in) && !ferror(in)) {
            fwrite(buffer, 1, fread(buffer, 1, sizeof buffer, in), draft.stream);
        }
        if (ferror(in)) {
            ok = error_fail(error, "cannot read %s: %s", from, strerror(errno));
            file_abandon(&draft);
        } else {
            ok = file_commit(&draft, error);
        }
    }
    if (in) {
        fclose(in);
    }
    return ok;
}

char *spool_keep_copy(const char *path, Error *error) {
    char *copy = NULL;
    for (int i = 1; !copy || access(copy, F_OK) == 0; i++) {
        free(copy);
        copy = text_format("%s.kept-%d", path, i);
    }
    if (!copy_file(path, copy, error)) {
        free(copy);
        return NULL;
    }
    return copy;
}
