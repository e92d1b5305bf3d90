#include "model/telemetry/alerts/gauges.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/utf8.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// One byte that is not UTF-8 would make the collector refuse the whole file.
static void write_label(FILE *out, const char *name, const char *value) {
    char *text = text_copy(value);
    utf8_repair(text, strlen(text));
    fprintf(out, "%s=\"", name);
    for (const char *at = text; *at; at++) {
        if (strchr("\\\"\n", *at)) {
            fputc('\\', out);
        }
        fputc(*at == '\n' ? 'n' : *at, out);
    }
    fputc('"', out);
    free(text);
}

static void write_heading(FILE *out, const char *metric, const char *help) {
    fprintf(out, "# HELP %s %s\n# TYPE %s gauge\n", metric, help, metric);
}

// `feature` may be NULL.
static void write_sample(FILE *out, const char *metric, const char *node, const char *feature,
                         double value) {
    fprintf(out, "%s{", metric);
    write_label(out, "node", node);
    if (feature) {
        write_label(out, ",feature", feature);
    }
    fprintf(out, "} %.6g\n", value);
}

static bool is_active(const NodeState *state, EpisodeKind kind) {
    return state->episodes[kind].open || state->episodes[kind].unfinished;
}

static void write_scores(FILE *out, const Monitor *monitor) {
    static const char metric[] = "wfhps_node_score";
    write_heading(out, metric, "The score of the node's latest row. Above 1 is an alert.");
    for (int node = 0; node < monitor->node_count; node++) {
        const NodeState *state = &monitor->nodes[node];
        if (!isnan(state->latest_score) && !is_active(state, EPISODE_SILENT_NODE)) {
            write_sample(out, metric, monitor_node_name(monitor, state), NULL, state->latest_score);
        }
    }
}

static void write_states(FILE *out, const Monitor *monitor, EpisodeKind kind, const char *metric,
                         const char *help) {
    write_heading(out, metric, help);
    for (int node = 0; node < monitor->node_count; node++) {
        const NodeState *state = &monitor->nodes[node];
        write_sample(out, metric, monitor_node_name(monitor, state), NULL, is_active(state, kind));
    }
}

static void write_features(FILE *out, const Monitor *monitor, EpisodeKind kind, const char *metric,
                           const char *help) {
    write_heading(out, metric, help);
    for (int node = 0; node < monitor->node_count; node++) {
        const NodeState *state = &monitor->nodes[node];
        int *columns = episode_columns(&state->episodes[kind]);
        for (const int *column = columns; *column != LABEL_COLUMN; column++) {
            if (kind == EPISODE_ANOMALY ||
                (*column < state->silence.width && state->silence.missing_rows[*column] > 0)) {
                write_sample(out, metric, monitor_node_name(monitor, state),
                             monitor->catalog->features.items[*column], 1);
            }
        }
        free(columns);
    }
}

bool gauges_write(const Monitor *monitor, const char *path, Error *error) {
    static const char updated[] = "wfhps_monitor_updated_timestamp_seconds";
    FileDraft draft;
    if (!file_begin(&draft, path, error)) {
        return false;
    }
    FILE *out = draft.stream;
    write_scores(out, monitor);
    write_states(out, monitor, EPISODE_ANOMALY, "wfhps_node_alert",
                 "1 while an episode of anomalous rows is open.");
    write_states(out, monitor, EPISODE_SILENT_NODE, "wfhps_node_silent",
                 "1 while the node sends nothing.");
    write_features(out, monitor, EPISODE_ANOMALY, "wfhps_feature_alert",
                   "1 for each feature that an open episode blames.");
    write_features(out, monitor, EPISODE_SILENT_SENSORS, "wfhps_feature_silent",
                   "1 for each sensor that has fallen silent.");
    write_heading(out, updated, "When the monitor wrote this file.");
    fprintf(out, "%s %.0f\n", updated, clock_wall());
    return file_commit(&draft, error);
}
