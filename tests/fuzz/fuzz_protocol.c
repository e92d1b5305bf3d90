// A trial's report that parses must parse again once it has been printed.
#include "tests/fuzz/harness.h"

#include "common/base/text.h"
#include "worker/protocol.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Error error = {0};
    Report report;
    LineKind kind = protocol_parse_line((const char *)bytes, size, &report, &error);
    if (kind == LINE_MALFORMED) {
        harness_require_message(&error);
    }
    if (kind != LINE_REPORT) {
        return 0;
    }
    char *line;
    size_t length;
    FILE *out = text_stream(&line, &length);
    protocol_print(out, &report);
    fclose(out);
    Report again;
    harness_require(protocol_parse_line(line, length - 1, &again, &error) == LINE_REPORT);
    harness_require(again.step == report.step && again.metrics.count == report.metrics.count);
    free(line);
    return 0;
}
