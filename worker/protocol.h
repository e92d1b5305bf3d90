// The JSON objects with which a trial reports: {"step": 3, "accuracy": 0.91}
#pragma once

#include "common/base/error.h"
#include "common/experiment/metrics.h"

#include <stdio.h>

// Precedes a report on standard output.
#define PROTOCOL_MARKER "wfhps:"

enum { PROTOCOL_MAX_REPORT = 65536, NO_STEP = -1 };

typedef struct {
    int step; // or NO_STEP
    Metrics metrics;
    char failure[1024]; // the text of "error", or empty
    // Objects, or NULL where they would be empty.
    cJSON *attributes; // the members that are texts, lists or objects
    cJSON *notes;      // the member "wfhps", in which a library speaks for its program
} Report;

// What a reader of reports calls. Arguments are valid only during a call.
typedef struct {
    void *context;
    // With `contestable`, it may yet turn out to be what another process printed.
    void (*report)(void *context, const Report *report, bool contestable);
    // The latest report is malformed or in doubt. With `may_be_last`, no other need follow it.
    void (*fault)(void *context, const Error *fault, bool may_be_last);
    void (*log)(void *context, const char *bytes, size_t size);
} ReportListener;

// The length of the object that opens at `text`, going by its braces and quotes; 0 if it is open.
size_t protocol_object_length(const char *text, size_t length);

// Takes any bytes. NaN and infinity may be spelled as Python, C, R or Julia print them. After
// success, free the report.
bool protocol_parse(const char *text, size_t length, Report *report, Error *error);
void protocol_free(Report *report);

// Raises "malformed report TEXT: CAUSE", and returns false.
bool protocol_refuse(const char *text, size_t length, const char *cause, Error *error);

// Writes the marker, the step, the metrics and the failure as one line, and flushes it.
void protocol_print(FILE *out, const Report *report);
