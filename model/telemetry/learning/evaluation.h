// Measures how well a monitor's scores match labels, and how well it reconstructs.
#pragma once

#include "common/experiment/metrics.h"
#include "model/telemetry/alerts/monitor.h"

// Start from a zeroed one, and set `skipped`.
typedef struct {
    int *skipped; // for each node, how many of its next rows do not count; counted down
    float *scores;
    bool *anomalous; // these two are of the scored rows that have a label
    size_t count, capacity;
    long rows, alerting;
    double squared_error, error_count;
} MonitorEvaluation;

void evaluation_free(MonitorEvaluation *evaluation);

// A MonitorSink's on_rows.
void evaluation_add(void *context, const Monitor *monitor, const ScoredRows *rows);

// reconstruction_error, in variances of each feature so that scalers compare, and alert_rate.
void evaluation_report_errors(const MonitorEvaluation *evaluation, Metrics *metrics);

// roc_auc, average_precision and f1, row by row, each after `prefix`; none without both kinds of
// label. `baseline`, unless NULL, gets those of a monitor that always alerts.
void evaluation_report_labels(const MonitorEvaluation *evaluation, const char *prefix,
                              Metrics *metrics, Metrics *baseline);
