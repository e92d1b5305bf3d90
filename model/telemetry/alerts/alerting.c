#include "model/telemetry/alerts/alerting.h"

#include "common/base/log.h"

#include <math.h>
#include <stdlib.h>

static void report(Monitor *monitor, const NodeState *state, const Episode *episode) {
    if (monitor->sink.on_alert) {
        monitor->sink.on_alert(monitor->sink.context, monitor, (int)(state - monitor->nodes),
                               episode);
    }
}

void alerting_end(Monitor *monitor, NodeState *state, EpisodeKind kind) {
    Episode *episode = &state->episodes[kind];
    if (episode->open) {
        episode->open = false;
        report(monitor, state, episode);
        if (!episode->unfinished) {
            episode_clear(episode);
        }
    }
}

void alerting_announce(Monitor *monitor, NodeState *state) {
    for (Episode *episode = state->episodes; episode < state->episodes + EPISODE_KINDS; episode++) {
        if (episode_has_news(episode)) {
            report(monitor, state, episode);
            episode_mark_announced(episode);
        }
    }
}

// A silence scores its length over the length that is allowed.
static void extend_silence(Monitor *monitor, NodeState *state, EpisodeKind kind, int64_t end,
                           int64_t rows) {
    monitor->alerts += !state->episodes[kind].open;
    episode_extend(&state->episodes[kind], kind, end - rows + 1, end,
                   (float)rows / (float)monitor_silence_rows(monitor));
}

void alerting_add_silence(Monitor *monitor, NodeState *state, int64_t rows) {
    extend_silence(monitor, state, EPISODE_SILENT_NODE, state->silence.step + rows, rows);
}

static void follow_sensors(Monitor *monitor, NodeState *state, int row) {
    NodeSilence *silence = &state->silence;
    const Episode *anomaly = &state->episodes[EPISODE_ANOMALY];
    int64_t step = state->rows.steps[row];
    int allowed = monitor_silence_rows(monitor);
    silence_count_row(silence, state->profile, &state->rows, row, monitor_memory_rows(monitor));
    bool any_silent = false;
    for (int column = 0; column < silence->width; column++) {
        int *missing = &silence->missing_rows[column];
        // An alert is known by its node and start, so two must not start together.
        *missing -= *missing == 1 && anomaly->open && anomaly->start == step;
        if (*missing > allowed) {
            any_silent = true;
            extend_silence(monitor, state, EPISODE_SILENT_SENSORS, step, *missing);
            episode_join(&state->episodes[EPISODE_SILENT_SENSORS], column);
        }
    }
    if (!any_silent) {
        alerting_end(monitor, state, EPISODE_SILENT_SENSORS);
    }
}

// A node that is not being scored must not pass for a healthy one.
static void note_unscored(const Monitor *monitor, NodeState *state, int row) {
    if (!state->profile || ++state->unscored_streak != monitor->settings->hold + 1 ||
        monitor->silent || monitor->settings->revision > 1) {
        return;
    }
    for (int i = 0; i < state->profile->shape.features; i++) {
        int column = state->profile->columns[i];
        if (column >= state->rows.width || isnan(series_row(&state->rows, row)[column])) {
            log_warning("%s: %s has gone silent; the node has no scores until it returns, or a "
                        "retraining leaves it out",
                        monitor_node_name(monitor, state),
                        monitor->catalog->features.items[column]);
            return;
        }
    }
}

static bool is_listed(const int *columns, int column) {
    while (*columns != LABEL_COLUMN && *columns != column) {
        columns++;
    }
    return *columns == column;
}

// An alert that ends must not pass for a recovery where the feature has only stayed put.
static void note_settled(const Monitor *monitor, const NodeState *state) {
    const Episode *episode = &state->episodes[EPISODE_ANOMALY];
    if (monitor->silent || !state->profile || monitor->settings->decision != DECISION_COMBINED ||
        2 * (episode->end - episode->start) < monitor_settling_rows(monitor)) {
        return;
    }
    int *blamed = episode_columns(episode);
    for (int i = 0; i < state->profile->shape.features; i++) {
        int column = state->profile->columns[i];
        if (is_listed(blamed, column) &&
            views_has_shifted(state->profile, monitor->settings, state->baselines, i)) {
            log_warning("%s: %s has stayed at a new level, which is now taken as normal; "
                        "model.settle sets how long that takes",
                        monitor_node_name(monitor, state),
                        monitor->catalog->features.items[column]);
        }
    }
    free(blamed);
}

void alerting_add_row(Monitor *monitor, NodeState *state, const RowScores *scores, int row) {
    const TelemetrySettings *settings = monitor->settings;
    Episode *episode = &state->episodes[EPISODE_ANOMALY];
    int at = scores->from + row;
    int64_t step = state->rows.steps[at];
    float score = scores->scores[row];
    if (state->rows.flags[at] & ROW_FIRST) {
        alerting_end(monitor, state, EPISODE_ANOMALY);
    } else if (episode_is_over(episode, step, settings->quiet)) {
        note_settled(monitor, state);
        alerting_end(monitor, state, EPISODE_ANOMALY);
    }
    state->latest_score = score;
    if (isnan(score)) {
        monitor->rows_unscored++;
        note_unscored(monitor, state, at);
    } else {
        monitor->rows_scored++;
        state->unscored_streak = 0;
    }
    if (score_alerts(score)) {
        monitor->alerts += !episode->open;
        episode_extend(episode, EPISODE_ANOMALY, step, step, score);
        episode_weigh(episode, state->profile, scores, row, settings->revision > 1);
        state->rows.flags[at] |= settings->robust ? ROW_SUSPECT : 0;
    }
    if (state->profile && telemetry_alerts_on_silence(settings)) {
        follow_sensors(monitor, state, at);
    }
}
