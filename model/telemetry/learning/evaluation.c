#include "model/telemetry/learning/evaluation.h"

#include "model/scores.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void evaluation_free(MonitorEvaluation *appraisal) {
    free(appraisal->skipped);
    free(appraisal->scores);
    free(appraisal->anomalous);
}

static void add_errors(MonitorEvaluation *appraisal, const Profile *profile, const float *errors) {
    for (int i = 0; i < profile->shape.features; i++) {
        if (profile->features[i].deviation > 0) {
            double error = errors[i] / profile->features[i].deviation;
            appraisal->squared_error += error * error;
            appraisal->error_count++;
        }
    }
}

static void add_label(MonitorEvaluation *appraisal, float score, bool anomalous) {
    if (appraisal->count == appraisal->capacity) {
        appraisal->scores = memory_reserve(appraisal->scores, &appraisal->capacity,
                                           appraisal->count + 1, sizeof(float));
        appraisal->anomalous =
            memory_resize(appraisal->anomalous, appraisal->capacity, sizeof(bool));
    }
    appraisal->scores[appraisal->count] = score;
    appraisal->anomalous[appraisal->count++] = anomalous;
}

void evaluation_add(void *context, const Monitor *monitor, const ScoredRows *rows) {
    (void)monitor;
    MonitorEvaluation *appraisal = context;
    const Verdicts *verdicts = rows->verdicts;
    for (int row = 0; row < verdicts->count; row++) {
        float score = verdicts->scores[row];
        float label = series_row(rows->series, verdicts->from + row)[LABEL_COLUMN];
        if (appraisal->skipped[rows->node]-- > 0 || isnan(score)) {
            continue;
        }
        appraisal->rows++;
        appraisal->alerting += score_alerts(score);
        add_errors(appraisal, rows->profile, verdicts->errors + (size_t)row * verdicts->features);
        if (!isnan(label)) {
            add_label(appraisal, score, label_is_anomalous(label));
        }
    }
}

void evaluation_report_errors(const MonitorEvaluation *appraisal, Metrics *metrics) {
    if (appraisal->rows > 0) {
        metrics_set(metrics, "reconstruction_error",
                    appraisal->squared_error / fmax(appraisal->error_count, 1));
        metrics_set(metrics, "alert_rate", (double)appraisal->alerting / (double)appraisal->rows);
    }
}

static void report(Metrics *metrics, const char *prefix, RankScores rank, HitScores hits) {
    const char *names[] = {"roc_auc", "average_precision", "f1"};
    double values[] = {rank.roc_auc, rank.average_precision, hits.f1};
    for (int i = 0; i < COUNT_OF(names); i++) {
        char name[METRIC_NAME_SIZE];
        snprintf(name, sizeof name, "%s%s", prefix, names[i]);
        metrics_set(metrics, name, values[i]);
    }
}

void evaluation_report_labels(const MonitorEvaluation *appraisal, const char *prefix,
                              Metrics *metrics, Metrics *baseline) {
    long counts[2][2] = {0}; // [anomalous][alerts]
    for (size_t i = 0; i < appraisal->count; i++) {
        counts[appraisal->anomalous[i]][score_alerts(appraisal->scores[i])]++;
    }
    long normal = counts[0][0] + counts[0][1];
    long anomalous = counts[1][0] + counts[1][1];
    if (normal == 0 || anomalous == 0) {
        return;
    }
    report(metrics, prefix, scores_rank(appraisal->scores, appraisal->anomalous, appraisal->count),
           scores_hits(counts[1][1], counts[0][1], counts[1][0]));
    if (baseline) {
        report(baseline, prefix, (RankScores){0.5, (double)anomalous / (double)appraisal->count},
               scores_hits(anomalous, normal, 0));
    }
}
