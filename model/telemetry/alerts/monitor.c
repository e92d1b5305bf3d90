#include "model/telemetry/alerts/monitor.h"

#include "common/base/log.h"
#include "model/telemetry/input/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Each batch scores its context again, which many rows make negligible.
enum { BATCH_ROWS = 240 };

typedef enum { NEVER_WAIT, WAIT_FOR_PROFILE, SCORE_ALL } AdvanceMode;

static const char *node_name(const Monitor *monitor, const NodeState *state) {
    return monitor->catalog->nodes.items[state - monitor->nodes];
}

static bool is_timed(const Monitor *monitor) {
    return monitor->catalog->timing == TIMING_CLOCK;
}

static int interval_rows(const Monitor *monitor) {
    return telemetry_interval_rows(monitor->settings, is_timed(monitor));
}

static int memory_rows(const Monitor *monitor) {
    return interval_rows(monitor) * monitor->settings->memory;
}

double monitor_time(const Monitor *monitor, int64_t step) {
    return (double)step * bucket_rules(monitor->settings, is_timed(monitor)).bucket;
}

void monitor_free(Monitor *monitor) {
    for (int node = 0; node < monitor->node_count; node++) {
        NodeState *state = &monitor->nodes[node];
        if (state->queued) {
            training_queue_cancel(state->queued);
        }
        training_job_free(state->training_job);
        buckets_free(&state->buckets);
        series_free(&state->rows);
        profile_free(state->profile);
        episode_clear(&state->episode);
    }
    threads_destroy(monitor->pool);
    free(monitor->nodes);
    *monitor = (Monitor){0};
}

NodeState *monitor_node(Monitor *monitor, int node) {
    while (monitor->node_count <= node) {
        monitor->nodes = memory_reserve(monitor->nodes, &monitor->node_capacity,
                                        monitor->node_count + 1, sizeof *monitor->nodes);
        NodeState *state = &monitor->nodes[monitor->node_count++];
        *state = (NodeState){0};
        if (monitor->shares_profile && monitor->nodes[0].profile) {
            state->profile = profile_copy(monitor->nodes[0].profile);
        }
    }
    return &monitor->nodes[node];
}

// Warns of each sensor that a node has and that its first profile leaves out.
static void note_unwatched(const Monitor *monitor, const NodeState *state) {
    for (int column = LABEL_COLUMN + 1; !monitor->silent && column < state->rows.width; column++) {
        bool watched = false;
        for (int i = 0; i < state->profile->shape.features; i++) {
            watched = watched || state->profile->columns[i] == column;
        }
        RunFilter present = {.columns = &column, .column_count = 1};
        if (!watched &&
            series_next_run(&state->rows, &present, state->rows.count, &(RowRange){0})) {
            log_warning("%s: %s has no value in most rows and is not watched; if it is a slow "
                        "sensor, raise model.hold",
                        node_name(monitor, state), monitor->catalog->features.items[column]);
        }
    }
}

void monitor_set_profile(Monitor *monitor, int node, Profile *profile, const Series *history) {
    NodeState *state = monitor_node(monitor, node);
    state->profile = profile;
    state->trainings++;
    series_append_rows(&state->rows, history, 0, history->count);
    state->interval_start = state->scored = state->rows.count;
    note_unwatched(monitor, state);
}

static void report_episode(Monitor *monitor, NodeState *state) {
    if (monitor->sink.on_alert) {
        monitor->sink.on_alert(monitor->sink.context, monitor, (int)(state - monitor->nodes),
                               &state->episode);
    }
}

static void end_episode(Monitor *monitor, NodeState *state) {
    state->episode.open = false;
    report_episode(monitor, state);
    episode_clear(&state->episode);
}

// A node that is not being scored must not pass for a healthy one.
static void note_unscored(const Monitor *monitor, NodeState *state, int row) {
    if (!state->profile || ++state->unscored_streak != monitor->settings->hold + 1 ||
        monitor->silent) {
        return;
    }
    for (int i = 0; i < state->profile->shape.features; i++) {
        int column = state->profile->columns[i];
        if (column >= state->rows.width || isnan(series_row(&state->rows, row)[column])) {
            log_warning("%s: %s has gone silent; the node has no scores until it returns, or a "
                        "retraining leaves it out",
                        node_name(monitor, state), monitor->catalog->features.items[column]);
            return;
        }
    }
}

static void update_episode(Monitor *monitor, NodeState *state, const RowScores *scores, int row) {
    int at = scores->from + row;
    int64_t step = state->rows.steps[at];
    if (episode_is_over(&state->episode, step, monitor->settings->quiet) ||
        (state->episode.open && (state->rows.flags[at] & ROW_FIRST))) {
        end_episode(monitor, state);
    }
    if (isnan(scores->scores[row])) {
        monitor->rows_unscored++;
        note_unscored(monitor, state, at);
        return;
    }
    monitor->rows_scored++;
    state->unscored_streak = 0;
    if (score_alerts(scores->scores[row])) {
        monitor->alerts += !state->episode.open;
        episode_extend(&state->episode, step, state->profile, scores, row);
        state->rows.flags[at] |= monitor->settings->robust ? ROW_SUSPECT : 0;
    }
}

static void score_rows(Monitor *monitor, NodeState *state, int to) {
    if (!state->profile && state->scored == 0 && monitor->nodes[0].profile && !monitor->silent) {
        log_note("%s is new: its first interval is learned from, not scored.",
                 node_name(monitor, state));
    }
    RowScores scores = state->profile ? decision_score(state->profile, monitor->settings,
                                                       &state->rows, state->scored, to)
                                      : row_scores_create(state->scored, to, 0);
    if (monitor->sink.on_rows) {
        ScoredRows rows = {(int)(state - monitor->nodes), &state->rows, state->profile, &scores};
        monitor->sink.on_rows(monitor->sink.context, monitor, &rows);
    }
    for (int row = 0; row < scores.count; row++) {
        update_episode(monitor, state, &scores, row);
    }
    state->scored = to;
    row_scores_free(&scores);
}

// What has alerted for half of all that a node remembers is its new way of working.
static void accept_lasting_change(const Monitor *monitor, NodeState *state) {
    int suspect = 0;
    for (int row = 0; row < state->interval_start; row++) {
        suspect += (state->rows.flags[row] & ROW_SUSPECT) != 0;
    }
    if (2 * suspect <= memory_rows(monitor)) {
        return;
    }
    for (int row = 0; row < state->interval_start; row++) {
        state->rows.flags[row] &= (uint8_t)~ROW_SUSPECT;
    }
    if (!monitor->silent) {
        log_warning("%s has alerted for most of the last %d intervals; that is now taken as normal",
                    node_name(monitor, state), monitor->settings->memory);
    }
}

static void end_interval(const Monitor *monitor, NodeState *state) {
    int context = telemetry_context(monitor->settings);
    int kept = memory_rows(monitor) > context ? memory_rows(monitor) : context;
    if (state->scored > kept) {
        series_drop_oldest(&state->rows, state->scored - kept);
        state->scored = kept;
    }
    state->interval_start = state->scored;
    state->training_due = monitor->retraining != RETRAIN_NEVER;
    if (state->training_due) {
        accept_lasting_change(monitor, state);
    }
}

static void start_training(Monitor *monitor, NodeState *state) {
    int interval = interval_rows(monitor);
    TrainingJobPlan plan = {.series = &state->rows,
                            .rows = state->interval_start,
                            .recent =
                                interval < state->interval_start ? interval : state->interval_start,
                            .previous = state->profile,
                            .seed = monitor->seed,
                            .node = (int)(state - monitor->nodes),
                            .number = state->trainings};
    state->training_due = false;
    state->training_job = training_job_create(&plan, monitor->settings, monitor->catalog);
    if (state->training_job) {
        if (!monitor->pool) {
            monitor->pool = threads_create(1 + monitor->threads);
        }
        state->queued = training_queue_submit(monitor->pool, state->training_job);
    } else if (!state->profile && !monitor->silent) {
        log_warning("%s: too few unbroken rows in this interval to learn from; model.bucket may be "
                    "shorter than the time between samples",
                    node_name(monitor, state));
    }
}

static void end_training(Monitor *monitor, NodeState *state) {
    Profile *profile = training_queue_collect(state->queued);
    if (profile && !state->profile) {
        // No scoring has moved the rows since, and later trainings must avoid the same faults.
        const Series *screened = training_job_rows(state->training_job);
        memcpy(state->rows.flags, screened->flags, screened->count);
        state->profile = profile;
        note_unwatched(monitor, state);
    } else if (profile) {
        profile_free(state->profile);
        state->profile = profile;
    } else if (!monitor->silent) {
        log_warning("%s: training diverged and is discarded; lower model.learning_rate",
                    node_name(monitor, state));
    }
    state->trainings++;
    training_job_free(state->training_job);
    state->training_job = NULL;
    state->queued = NULL;
}

// Ends the training if it is time to. False if the node's rows must wait for it.
static bool collect_training(Monitor *monitor, NodeState *state, AdvanceMode mode) {
    bool backlog = state->rows.count - state->scored > interval_rows(monitor);
    bool must_wait = monitor->retraining == RETRAIN_IN_TURN ||
                     (!state->profile && (mode != NEVER_WAIT || backlog));
    if (must_wait || !training_queue_is_busy(state->queued)) {
        end_training(monitor, state);
        return true;
    }
    return state->profile != NULL;
}

static void advance(Monitor *monitor, NodeState *state, AdvanceMode mode) {
    // Starting a training and returning lets the other nodes start theirs beside it.
    bool just_started = false;
    for (;;) {
        if (state->training_due && !state->training_job) {
            start_training(monitor, state);
            just_started = mode == NEVER_WAIT && monitor->retraining == RETRAIN_IN_TURN;
        }
        int context = mode == SCORE_ALL ? 0 : telemetry_context(monitor->settings);
        int ready = state->rows.count - context;
        bool first_training = state->training_job && !state->profile;
        if (just_started || (ready <= state->scored && (!first_training || mode == SCORE_ALL)) ||
            (state->training_job && !collect_training(monitor, state, mode))) {
            return;
        }
        int interval_end = state->interval_start + interval_rows(monitor);
        int to = ready < interval_end ? ready : interval_end;
        if (to > state->scored) {
            score_rows(monitor, state, to);
        }
        if (state->scored >= interval_end) {
            end_interval(monitor, state);
        }
    }
}

static void advance_in_batches(Monitor *monitor, NodeState *state) {
    if (state->rows.count - state->scored >= BATCH_ROWS + telemetry_context(monitor->settings)) {
        advance(monitor, state, NEVER_WAIT);
    }
}

void monitor_add_sample(Monitor *monitor, const SensorSample *sample) {
    NodeState *state = monitor_node(monitor, sample->node);
    BucketRules rules = bucket_rules(monitor->settings, is_timed(monitor));
    int before = state->rows.count;
    state->heard = true;
    long clashes = state->buckets.clashes;
    monitor->late_samples += !buckets_add(&state->buckets, &rules, sample, &state->rows);
    monitor->clashing_samples += state->buckets.clashes - clashes;
    if (state->rows.count > before) {
        advance_in_batches(monitor, state);
    }
}

void monitor_add_rows(Monitor *monitor, int node, const Series *rows, int from, int to) {
    NodeState *state = monitor_node(monitor, node);
    for (int row = from; row < to; row++) {
        series_append_rows(&state->rows, rows, row, row + 1);
        advance_in_batches(monitor, state);
    }
}

static void advance_all(Monitor *monitor, AdvanceMode mode) {
    for (int node = 0; node < monitor->node_count; node++) {
        advance(monitor, &monitor->nodes[node], mode);
    }
}

void monitor_catch_up(Monitor *monitor) {
    advance_all(monitor, NEVER_WAIT);
}

void monitor_announce(Monitor *monitor) {
    for (int node = 0; node < monitor->node_count; node++) {
        NodeState *state = &monitor->nodes[node];
        if (state->episode.open && !state->episode.announced) {
            state->episode.announced = true;
            report_episode(monitor, state);
        }
    }
}

void monitor_pause(Monitor *monitor) {
    advance_all(monitor, NEVER_WAIT);
    advance_all(monitor, WAIT_FOR_PROFILE);
}

static void finish_node(Monitor *monitor, NodeState *state) {
    BucketRules rules = bucket_rules(monitor->settings, is_timed(monitor));
    buckets_flush(&state->buckets, &rules, &state->rows);
    advance(monitor, state, SCORE_ALL);
    if (state->episode.open) {
        end_episode(monitor, state);
    }
}

void monitor_close_silent(Monitor *monitor, double now) {
    int64_t latest = INT64_MIN;
    for (int node = 0; node < monitor->node_count; node++) {
        NodeState *state = &monitor->nodes[node];
        state->heard_at = state->heard || state->heard_at == 0 ? now : state->heard_at;
        state->heard = false;
        if (state->buckets.any_finished && state->buckets.finished > latest) {
            latest = state->buckets.finished;
        }
    }
    int gap = monitor->settings->hold + 1;
    for (int node = 0; is_timed(monitor) && node < monitor->node_count; node++) {
        NodeState *state = &monitor->nodes[node];
        if (state->profile && state->buckets.count > 0 &&
            state->buckets.front + state->buckets.count + gap < latest &&
            now - state->heard_at > gap * monitor->settings->bucket) {
            finish_node(monitor, state);
        }
    }
}

void monitor_finish(Monitor *monitor) {
    for (int node = 0; node < monitor->node_count; node++) {
        finish_node(monitor, &monitor->nodes[node]);
    }
}
