#include "model/telemetry/alerts/monitor.h"

#include "common/base/log.h"
#include "model/telemetry/alerts/alerting.h"
#include "model/telemetry/input/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Each batch scores its context again, which many rows make negligible.
enum { BATCH_ROWS = 240, SPARSE_SAMPLES = 5 };

typedef enum { NEVER_WAIT, WAIT_FOR_PROFILE, SCORE_ALL } AdvanceMode;

const char *monitor_node_name(const Monitor *monitor, const NodeState *state) {
    return monitor->catalog->nodes.items[state - monitor->nodes];
}

static bool is_timed(const Monitor *monitor) {
    return monitor->catalog->timing == TIMING_CLOCK;
}

static int interval_rows(const Monitor *monitor) {
    return telemetry_interval_rows(monitor->settings, is_timed(monitor));
}

int monitor_memory_rows(const Monitor *monitor) {
    return interval_rows(monitor) * monitor->settings->memory;
}

int monitor_settling_rows(const Monitor *monitor) {
    return telemetry_settling_rows(monitor->settings, is_timed(monitor));
}

int monitor_silence_rows(const Monitor *monitor) {
    return telemetry_silence_rows(monitor->settings, is_timed(monitor));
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
        free(state->baselines);
        silence_free(&state->silence);
        for (int kind = 0; kind < EPISODE_KINDS; kind++) {
            episode_clear(&state->episodes[kind]);
        }
    }
    threads_destroy(monitor->pool);
    free(monitor->nodes);
    *monitor = (Monitor){0};
}

static RowScores find_scores(const Monitor *monitor, NodeState *state, int from, int to) {
    ViewScorer scorer = {state->profile, monitor->settings, state->baselines,
                         baseline_block_rows(monitor_settling_rows(monitor))};
    return decision_score(&scorer, &state->rows, from, to);
}

// Baselines are relative to a profile, so they are found anew from the latest rows.
static void replace_profile(const Monitor *monitor, NodeState *state, Profile *profile) {
    profile_free(state->profile);
    free(state->baselines);
    state->profile = profile;
    state->baselines = memory_new(profile->shape.features, sizeof(Baseline));
    if (monitor->settings->decision == DECISION_COMBINED) {
        int rows = BASELINE_BLOCKS * baseline_block_rows(monitor_settling_rows(monitor));
        RowScores unused = find_scores(
            monitor, state, state->scored > rows ? state->scored - rows : 0, state->scored);
        row_scores_free(&unused);
    }
}

NodeState *monitor_node(Monitor *monitor, int node) {
    while (monitor->node_count <= node) {
        monitor->nodes = memory_reserve(monitor->nodes, &monitor->node_capacity,
                                        monitor->node_count + 1, sizeof *monitor->nodes);
        NodeState *state = &monitor->nodes[monitor->node_count++];
        *state = (NodeState){.latest_score = NAN};
        if (monitor->shares_profile && monitor->nodes[0].profile) {
            replace_profile(monitor, state, profile_copy(monitor->nodes[0].profile));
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
                        monitor_node_name(monitor, state),
                        monitor->catalog->features.items[column]);
        }
    }
}

void monitor_set_profile(Monitor *monitor, int node, Profile *profile, const Series *history) {
    NodeState *state = monitor_node(monitor, node);
    state->trainings++;
    series_append_rows(&state->rows, history, 0, history->count);
    state->interval_start = state->scored = state->rows.count;
    replace_profile(monitor, state, profile);
    note_unwatched(monitor, state);
}

static void score_rows(Monitor *monitor, NodeState *state, int to) {
    if (!state->profile && state->scored == 0 && monitor->nodes[0].profile && !monitor->silent) {
        log_note("%s is new: its first interval is learned from, not scored.",
                 monitor_node_name(monitor, state));
    }
    RowScores scores = state->profile ? find_scores(monitor, state, state->scored, to)
                                      : row_scores_create(state->scored, to, 0);
    if (monitor->sink.on_rows) {
        ScoredRows rows = {(int)(state - monitor->nodes), &state->rows, state->profile, &scores};
        monitor->sink.on_rows(monitor->sink.context, monitor, &rows);
    }
    for (int row = 0; row < scores.count; row++) {
        alerting_add_row(monitor, state, &scores, row);
    }
    state->scored = to;
    row_scores_free(&scores);
}

// What has alerted for `enough` of the latest `span` rows is the node's new way of working.
static void accept_lasting_change(const Monitor *monitor, NodeState *state, int span, int enough) {
    int from = state->interval_start > span ? state->interval_start - span : 0;
    int suspect = 0;
    for (int row = from; row < state->interval_start; row++) {
        suspect += (state->rows.flags[row] & ROW_SUSPECT) != 0;
    }
    if (suspect <= enough) {
        return;
    }
    for (int row = from; row < state->interval_start; row++) {
        state->rows.flags[row] &= (uint8_t)~ROW_SUSPECT;
    }
    if (!monitor->silent) {
        log_warning("%s has alerted for %d of its last %d rows; that is now taken as normal",
                    monitor_node_name(monitor, state), suspect, state->interval_start - from);
    }
}

static void end_interval(const Monitor *monitor, NodeState *state) {
    int context = telemetry_context(monitor->settings);
    int kept = monitor_memory_rows(monitor) > context ? monitor_memory_rows(monitor) : context;
    if (state->scored > kept) {
        series_drop_oldest(&state->rows, state->scored - kept);
        state->scored = kept;
    }
    state->interval_start = state->scored;
    state->training_due = monitor->retraining != RETRAIN_NEVER;
    if (state->training_due) {
        accept_lasting_change(monitor, state, state->interval_start,
                              monitor_memory_rows(monitor) / 2);
    }
    // A baseline follows a new level, but only retraining learns a new kind of movement.
    if (state->training_due && monitor->settings->decision == DECISION_COMBINED) {
        int settling = monitor_settling_rows(monitor);
        accept_lasting_change(monitor, state, 3 * settling, 3 * settling / 2);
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
                    monitor_node_name(monitor, state));
    }
}

static void end_training(Monitor *monitor, NodeState *state) {
    Profile *profile = training_queue_collect(state->queued);
    if (profile && !state->profile) {
        // No scoring has moved the rows since, and later trainings must avoid the same faults.
        const Series *screened = training_job_rows(state->training_job);
        memcpy(state->rows.flags, screened->flags, screened->count);
        replace_profile(monitor, state, profile);
        note_unwatched(monitor, state);
    } else if (profile) {
        replace_profile(monitor, state, profile);
    } else if (!monitor->silent) {
        log_warning("%s: training diverged and is discarded; lower model.learning_rate",
                    monitor_node_name(monitor, state));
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

// Scores the node's last rows, as a long gap follows them.
static void finish_rows(Monitor *monitor, NodeState *state) {
    BucketRules rules = bucket_rules(monitor->settings, is_timed(monitor));
    buckets_flush(&state->buckets, &rules, &state->rows);
    advance(monitor, state, SCORE_ALL);
}

static void add_silence(Monitor *monitor, NodeState *state, int64_t rows) {
    if (state->buckets.count > 0) {
        finish_rows(monitor, state);
        alerting_end(monitor, state, EPISODE_ANOMALY);
    }
    if (telemetry_alerts_on_silence(monitor->settings)) {
        alerting_add_silence(monitor, state, rows);
    }
}

// At the first sample of a run. The time in which no monitor ran is no silence of the nodes.
static void start_listening(Monitor *monitor, int64_t step) {
    int64_t downtime = step - 1 - monitor->clock.step;
    // Files may well hold only some of the history's nodes.
    bool expects_all = monitor->retraining == RETRAIN_BACKGROUND && !monitor->shares_profile;
    monitor->has_samples = true;
    for (NodeState *state = monitor->nodes; state < monitor->nodes + monitor->node_count; state++) {
        if (!state->silence.heard && state->profile && expects_all) {
            silence_expect(&state->silence, &monitor->clock, step);
        } else if (state->silence.heard && downtime >= monitor_silence_rows(monitor) &&
                   !state->episodes[EPISODE_SILENT_NODE].open) {
            state->silence.step += downtime;
        }
    }
}

// A sample at `step` ends any silence of its node, even one that nobody has noticed yet.
static void hear(Monitor *monitor, NodeState *state, int64_t step) {
    int allowed = monitor_silence_rows(monitor);
    int64_t rows = silence_before(&state->silence, step, allowed);
    if (rows > 0 && telemetry_alerts_on_silence(monitor->settings)) {
        add_silence(monitor, state, rows);
    }
    Episode *episode = &state->episodes[EPISODE_SILENT_NODE];
    if (episode->open && step >= episode->start) {
        // Without a gap in its samples, they were only held up, and will be again.
        if (rows == 0) {
            state->silence.batch_rows = episode->end - episode->start + 1;
        }
        episode->end = step > episode->start ? step - 1 : step;
        alerting_end(monitor, state, EPISODE_SILENT_NODE);
    }
    int long_gaps = state->silence.long_gaps;
    silence_hear(&state->silence, &monitor->clock, step, allowed);
    if (long_gaps < SPARSE_SAMPLES && state->silence.long_gaps == SPARSE_SAMPLES &&
        !monitor->silent) {
        log_warning("%s is not being scored: its samples are more than model.hold rows apart",
                    monitor_node_name(monitor, state));
    }
}

void monitor_add_sample(Monitor *monitor, const SensorSample *sample) {
    NodeState *state = monitor_node(monitor, sample->node);
    BucketRules rules = bucket_rules(monitor->settings, is_timed(monitor));
    int64_t step = (int64_t)floor(sample->time / rules.bucket);
    if (!monitor->has_samples) {
        start_listening(monitor, step);
    }
    state->silence.waited = 0;
    if (is_timed(monitor) && (step > state->silence.step || !state->silence.heard)) {
        hear(monitor, state, step);
    }
    int before = state->rows.count;
    long clashes = state->buckets.clashes;
    bool is_used = buckets_add(&state->buckets, &rules, sample, &state->rows);
    // Its clock may have come back from a jump.
    if (is_used && is_timed(monitor) && step < state->silence.step) {
        hear(monitor, state, step);
    }
    monitor->late_samples += !is_used;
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
        alerting_announce(monitor, &monitor->nodes[node]);
    }
}

// A node that was taken out of service must not alert for ever.
static void forget_silent(Monitor *monitor, NodeState *state) {
    alerting_end(monitor, state, EPISODE_SILENT_NODE);
    alerting_end(monitor, state, EPISODE_SILENT_SENSORS);
    silence_free(&state->silence);
    // Heard, but not regularly, so that a restart does not expect it again.
    silence_hear(&state->silence, &(FeedClock){0}, monitor->clock.step, 0);
    if (!monitor->silent) {
        log_warning("%s has been silent for all of model.memory, and is taken to be out of service",
                    monitor_node_name(monitor, state));
    }
}

void monitor_find_silent(Monitor *monitor, double seconds) {
    for (int node = 0; is_timed(monitor) && node < monitor->node_count; node++) {
        NodeState *state = &monitor->nodes[node];
        int64_t rows = silence_so_far(&state->silence, &monitor->clock, monitor->settings->bucket,
                                      !telemetry_alerts_on_silence(monitor->settings));
        state->silence.waited += seconds;
        if (rows > monitor_silence_rows(monitor)) {
            add_silence(monitor, state, rows);
        }
        if (state->episodes[EPISODE_SILENT_NODE].announced && rows > monitor_memory_rows(monitor)) {
            forget_silent(monitor, state);
        }
    }
}

static void find_silent_at_end(Monitor *monitor) {
    if (telemetry_alerts_on_silence(monitor->settings)) {
        monitor_find_silent(monitor, 0);
    }
    int unheard = 0;
    const NodeState *example = NULL;
    for (int node = 0; node < monitor->node_count; node++) {
        if (monitor->nodes[node].profile && !monitor->nodes[node].silence.heard) {
            example = unheard++ == 0 ? &monitor->nodes[node] : example;
        }
    }
    if (example && monitor->has_samples && is_timed(monitor) && !monitor->shares_profile &&
        !monitor->silent && !monitor->catalog->resumed) {
        log_warning("%d of the history's nodes sent nothing, such as %s", unheard,
                    monitor_node_name(monitor, example));
    }
}

void monitor_pause(Monitor *monitor) {
    advance_all(monitor, NEVER_WAIT);
    advance_all(monitor, WAIT_FOR_PROFILE);
    find_silent_at_end(monitor);
}

void monitor_finish(Monitor *monitor) {
    find_silent_at_end(monitor);
    for (NodeState *state = monitor->nodes; state < monitor->nodes + monitor->node_count; state++) {
        finish_rows(monitor, state);
        for (int kind = 0; kind < EPISODE_KINDS; kind++) {
            state->episodes[kind].unfinished = state->episodes[kind].open;
            alerting_end(monitor, state, kind);
        }
    }
}
