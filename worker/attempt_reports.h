// What the reports of one attempt at a trial add up to: its result, attributes and warnings.
#pragma once

#include "common/experiment/experiment.h"
#include "common/experiment/trial.h"
#include "worker/protocol.h"

typedef enum { FROM_OUTPUT, FROM_FILE } ReportSource;

typedef struct {
    const Experiment *experiment;
    EarlierAttempts earlier;
    bool continues; // it goes on from where those ended, as far as is known

    long step_count;
    int last_step;
    bool has_reported;
    bool has_ended; // a report without a step has come, which ends a persistent program's trial
    ReportSource ending_source;

    // Of the report that stands as the result.
    Metrics metrics;
    int result_step;
    ReportSource result_source;
    Error unusable; // if `kind` is set: one of its outcomes is not a number

    Error failure;               // if `kind` is set: the first cause
    Error faults[FROM_FILE + 1]; // likewise, if a source's last report is malformed or in doubt
    cJSON *attributes, *notes;   // NULL until there are any
    bool has_unsent_notes;
    size_t attributes_size; // as JSON
    char warnings[1024];    // lines
} AttemptReports;

void attempt_reports_begin(AttemptReports *reports, const Experiment *experiment,
                           EarlierAttempts earlier);
void attempt_reports_free(AttemptReports *reports);

// Returns whether it is a step for the curve.
bool attempt_reports_add(AttemptReports *reports, const Report *report, ReportSource source);

// Only the first failure is kept, and each warning only once.
void attempt_reports_fail(AttemptReports *reports, const char *format, ...) PRINTF_LIKE(2);
void attempt_reports_warn(AttemptReports *reports, const char *format, ...) PRINTF_LIKE(2);

// Once no more can come: fails the attempt unless its result is certain.
void attempt_reports_conclude(AttemptReports *reports, const char *log);
