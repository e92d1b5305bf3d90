// The lines with which a trial reports: wfhps: {"step": 3, "accuracy": 0.91}
#pragma once

#include "common/base/error.h"
#include "common/experiment/metrics.h"
#include "common/experiment/space.h"

#include <stdio.h>

enum { PROTOCOL_MAX_LINE = 65536, NO_STEP = -1 };

typedef enum { LINE_LOG, LINE_REPORT, LINE_MALFORMED } LineKind;

typedef struct {
    int step; // or NO_STEP
    Metrics metrics;
    char failure[1024]; // the text of "error", or empty
} Report;

// Takes any bytes. Fills the report for LINE_REPORT, and the error for
// LINE_MALFORMED. NaN and infinity may be spelled as Python, C, R or Julia print them.
LineKind protocol_parse_line(const char *line, size_t length, Report *report, Error *error);

// Writes the line and flushes it.
void protocol_print(FILE *out, const Report *report);
