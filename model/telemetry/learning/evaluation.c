#include "model/telemetry/learning/evaluation.h"

#include "model/scores.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void evaluation_free(MonitorEvaluation *evaluation) {
    free(evaluation->skipped);
    free(evaluation->scores);
    free(evaluation->anomalous);
}

static void add_errors(MonitorEvaluation *evaluation, const Profile *profile, const float *errors) {
    for (int i = 0; i < profile->shape.features; i++) {
        if (profile->features[i].deviation > 0 && !isnan(errors[i])) {
            double error = errors[i] / profile->features[i].deviation;
            evaluation->squared_error += error * error;
            evaluation->error_count++;
        }
    }
}

static void add_label(MonitorEvaluation *evaluation, float score, bool anomalous) {
    if (evaluation->count == evaluation->capacity) {
        evaluation->scores = memory_reserve(evaluation->scores, &evaluation->capacity,
                                            evaluation->count + 1, sizeof(float));
        evaluation->anomalous =
            memory_resize(evaluation->anomalous, evaluation->capacity, sizeof(bool));
    }
    evaluation->scores[evaluation->count] = score;
    evaluation->anomalous[evaluation->count++] = anomalous;
}

void evaluation_add(void *context, const Monitor *monitor, const ScoredRows *rows) {
    (void)monitor;
    MonitorEvaluation *evaluation = context;
    const RowScores *scores = rows->scores;
    for (int row = 0; row < scores->count; row++) {
        float score = scores->scores[row];
        float label = series_row(rows->series, scores->from + row)[LABEL_COLUMN];
        if (evaluation->skipped[rows->node]-- > 0 || isnan(score)) {
            continue;
        }
        evaluation->rows++;
        evaluation->alerting += score_alerts(score);
        add_errors(evaluation, rows->profile, scores->errors + (size_t)row * scores->features);
        if (!isnan(label)) {
            add_label(evaluation, score, label_is_anomalous(label));
        }
    }
}

void evaluation_report_errors(const MonitorEvaluation *evaluation, Metrics *metrics) {
    if (evaluation->rows > 0) {
        metrics_set(metrics, "reconstruction_error",
                    evaluation->squared_error / fmax(evaluation->error_count, 1));
        metrics_set(metrics, "alert_rate", (double)evaluation->alerting / (double)evaluation->rows);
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

void evaluation_report_labels(const MonitorEvaluation *evaluation, const char *prefix,
                              Metrics *metrics, Metrics *baseline) {
    long counts[2][2] = {0}; // [anomalous][alerts]
    for (size_t i = 0; i < evaluation->count; i++) {
        counts[evaluation->anomalous[i]][score_alerts(evaluation->scores[i])]++;
    }
    long normal = counts[0][0] + counts[0][1];
    long anomalous = counts[1][0] + counts[1][1];
    if (normal == 0 || anomalous == 0) {
        return;
    }
    report(metrics, prefix,
           scores_rank(evaluation->scores, evaluation->anomalous, evaluation->count),
           scores_hits(counts[1][1], counts[0][1], counts[1][0]));
    if (baseline) {
        report(baseline, prefix, (RankScores){0.5, (double)anomalous / (double)evaluation->count},
               scores_hits(anomalous, normal, 0));
    }
}
