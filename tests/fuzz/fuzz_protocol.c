// Whatever a trial prints, each fault has a message, and each report reads back once it is printed.
#include "tests/fuzz/harness.h"

#include "common/base/text.h"
#include "worker/output_reader.h"

#include <stdlib.h>
#include <string.h>

static void take_report(void *context, const Report *report, bool contestable) {
    (void)context;
    (void)contestable;
    char *line;
    size_t length, marker = strlen(PROTOCOL_MARKER " ");
    FILE *out = text_stream(&line, &length);
    protocol_print(out, report);
    fclose(out);
    Report again;
    Error error;
    harness_require(protocol_parse(line + marker, length - marker - 1, &again, &error));
    harness_require(again.step == report->step && again.metrics.count == report->metrics.count);
    protocol_free(&again);
    free(line);
}

static void take_fault(void *context, const Error *fault, bool may_be_last) {
    (void)context;
    (void)may_be_last;
    harness_require_message(fault);
}

static void take_log(void *context, const char *bytes, size_t size) {
    (void)context;
    (void)bytes;
    (void)size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const Goals goals = {.objectives = {{.metric = "loss"}}, .objective_count = 1};
    OutputReader *reader = output_reader_create(
        &goals, size % 2, (ReportListener){NULL, take_report, take_fault, take_log});
    // A bar stands between two writes.
    for (const uint8_t *end = bytes + size; bytes < end;) {
        const uint8_t *bar = memchr(bytes, '|', end - bytes);
        output_reader_add(reader, (const char *)bytes, (bar ? bar : end) - bytes);
        bytes = bar ? bar + 1 : end;
    }
    output_reader_finish(reader);
    output_reader_free(reader);
    return 0;
}
