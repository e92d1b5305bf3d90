#include "model/telemetry/alerts/monitor.h"

#include "common/base/log.h"
#include "model/telemetry/input/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Each batch scores its context again, which many rows make negligible.
enum { BATCH_ROWS = 240 };

typedef enum { HURRY, WAIT_FOR_PROFILE, SCORE_ALL } Patience;

static const char *node_name(const Monitor *monitor, const NodeState *watch) {
    return monitor->catalog->nodes.items[watch - monitor->watches];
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
    for (int node = 0; node < monitor->watch_count; node++) {
        NodeState *watch = &monitor->watches[node];
        if (watch->assignment) {
            training_queue_cancel(monitor->training_queue, watch->assignment);
        }
        training_job_free(watch->training_job);
        buckets_free(&watch->buckets);
        series_free(&watch->rows);
        profile_free(watch->profile);
        episode_clear(&watch->episode);
    }
    if (monitor->training_queue) {
        training_queue_destroy(monitor->training_queue);
    }
    free(monitor->watches);
    *monitor = (Monitor){0};
}

NodeState *monitor_watch(Monitor *monitor, int node) {
    while (monitor->watch_count <= node) {
        monitor->watches = memory_reserve(monitor->watches, &monitor->watch_capacity,
                                          monitor->watch_count + 1, sizeof *monitor->watches);
        NodeState *watch = &monitor->watches[monitor->watch_count++];
        *watch = (NodeState){0};
        if (monitor->lends && monitor->watches[0].profile) {
            watch->profile = profile_copy(monitor->watches[0].profile);
        }
    }
    return &monitor->watches[node];
}

// Warns of each sensor that a node has and that its first profile leaves out.
static void note_unwatched(const Monitor *monitor, const NodeState *watch) {
    for (int column = LABEL_COLUMN + 1; !monitor->silent && column < watch->rows.width; column++) {
        bool watched = false;
        for (int i = 0; i < watch->profile->shape.features; i++) {
            watched = watched || watch->profile->columns[i] == column;
        }
        RunFilter present = {.columns = &column, .column_count = 1};
        if (!watched && series_next_run(&watch->rows, &present, watch->rows.count, &(Run){0})) {
            log_warning("%s: %s has no value in most rows and is not watched; if it is a slow "
                        "sensor, raise model.hold",
                        node_name(monitor, watch), monitor->catalog->features.items[column]);
        }
    }
}

void monitor_teach(Monitor *monitor, int node, Profile *profile, const Series *history) {
    NodeState *watch = monitor_watch(monitor, node);
    watch->profile = profile;
    watch->lessons++;
    series_append_rows(&watch->rows, history, 0, history->count);
    watch->interval_start = watch->scored = watch->rows.count;
    note_unwatched(monitor, watch);
}

static void report_episode(Monitor *monitor, NodeState *watch) {
    if (monitor->sink.on_alert) {
        monitor->sink.on_alert(monitor->sink.context, monitor, (int)(watch - monitor->watches),
                               &watch->episode);
    }
}

static void end_episode(Monitor *monitor, NodeState *watch) {
    watch->episode.open = false;
    report_episode(monitor, watch);
    episode_clear(&watch->episode);
}

// A node that is not being scored must not pass for a healthy one.
static void note_unscored(const Monitor *monitor, NodeState *watch, int row) {
    if (!watch->profile || ++watch->unscored_streak != monitor->settings->hold + 1 ||
        monitor->silent) {
        return;
    }
    for (int i = 0; i < watch->profile->shape.features; i++) {
        int column = watch->profile->columns[i];
        if (column >= watch->rows.width || isnan(series_row(&watch->rows, row)[column])) {
            log_warning("%s: %s has gone silent; the node has no scores until it returns, or a "
                        "retraining leaves it out",
                        node_name(monitor, watch), monitor->catalog->features.items[column]);
            return;
        }
    }
}

static void judge_row(Monitor *monitor, NodeState *watch, const Verdicts *verdicts, int row) {
    int at = verdicts->from + row;
    int64_t step = watch->rows.steps[at];
    if (episode_is_over(&watch->episode, step, monitor->settings->quiet) ||
        (watch->episode.open && (watch->rows.flags[at] & ROW_FIRST))) {
        end_episode(monitor, watch);
    }
    if (isnan(verdicts->scores[row])) {
        monitor->rows_unscored++;
        note_unscored(monitor, watch, at);
        return;
    }
    monitor->rows_scored++;
    watch->unscored_streak = 0;
    if (score_alerts(verdicts->scores[row])) {
        monitor->alerts += !watch->episode.open;
        episode_extend(&watch->episode, step, watch->profile, verdicts, row);
        watch->rows.flags[at] |= monitor->settings->robust ? ROW_SUSPECT : 0;
    }
}

static void score_rows(Monitor *monitor, NodeState *watch, int to) {
    if (!watch->profile && watch->scored == 0 && monitor->watches[0].profile && !monitor->silent) {
        log_note("%s is new: its first interval is learned from, not scored.",
                 node_name(monitor, watch));
    }
    Verdicts verdicts = watch->profile ? decision_score(watch->profile, monitor->settings,
                                                        &watch->rows, watch->scored, to)
                                       : verdicts_create(watch->scored, to, 0);
    if (monitor->sink.on_rows) {
        ScoredRows rows = {(int)(watch - monitor->watches), &watch->rows, watch->profile,
                           &verdicts};
        monitor->sink.on_rows(monitor->sink.context, monitor, &rows);
    }
    for (int row = 0; row < verdicts.count; row++) {
        judge_row(monitor, watch, &verdicts, row);
    }
    watch->scored = to;
    verdicts_free(&verdicts);
}

// What has alerted for half of all that a node remembers is its new way of working.
static void accept_lasting_change(const Monitor *monitor, NodeState *watch) {
    int suspect = 0;
    for (int row = 0; row < watch->interval_start; row++) {
        suspect += (watch->rows.flags[row] & ROW_SUSPECT) != 0;
    }
    if (2 * suspect <= memory_rows(monitor)) {
        return;
    }
    for (int row = 0; row < watch->interval_start; row++) {
        watch->rows.flags[row] &= (uint8_t)~ROW_SUSPECT;
    }
    if (!monitor->silent) {
        log_warning("%s has alerted for most of the last %d intervals; that is now taken as normal",
                    node_name(monitor, watch), monitor->settings->memory);
    }
}

static void end_interval(const Monitor *monitor, NodeState *watch) {
    int context = telemetry_context(monitor->settings);
    int kept = memory_rows(monitor) > context ? memory_rows(monitor) : context;
    if (watch->scored > kept) {
        series_drop_oldest(&watch->rows, watch->scored - kept);
        watch->scored = kept;
    }
    watch->interval_start = watch->scored;
    watch->lesson_due = monitor->retraining != RETRAIN_NEVER;
    if (watch->lesson_due) {
        accept_lasting_change(monitor, watch);
    }
}

static void start_lesson(Monitor *monitor, NodeState *watch) {
    int interval = interval_rows(monitor);
    TrainingJobPlan plan = {.series = &watch->rows,
                            .rows = watch->interval_start,
                            .recent =
                                interval < watch->interval_start ? interval : watch->interval_start,
                            .previous = watch->profile,
                            .seed = monitor->seed,
                            .node = (int)(watch - monitor->watches),
                            .number = watch->lessons};
    watch->lesson_due = false;
    watch->training_job = training_job_create(&plan, monitor->settings, monitor->catalog);
    if (watch->training_job) {
        if (!monitor->training_queue) {
            monitor->training_queue = training_queue_create(monitor->threads);
        }
        watch->assignment = training_queue_submit(monitor->training_queue, watch->training_job);
    } else if (!watch->profile && !monitor->silent) {
        log_warning("%s: too few unbroken rows in this interval to learn from; model.bucket may be "
                    "shorter than the time between samples",
                    node_name(monitor, watch));
    }
}

static void end_lesson(Monitor *monitor, NodeState *watch) {
    Profile *profile = training_queue_collect(monitor->training_queue, watch->assignment);
    if (profile && !watch->profile) {
        // No scoring has moved the rows since, and later lessons must avoid the same faults.
        const Series *screened = training_job_rows(watch->training_job);
        memcpy(watch->rows.flags, screened->flags, screened->count);
        watch->profile = profile;
        note_unwatched(monitor, watch);
    } else if (profile) {
        profile_free(watch->profile);
        watch->profile = profile;
    } else if (!monitor->silent) {
        log_warning("%s: training diverged and is discarded; lower model.learning_rate",
                    node_name(monitor, watch));
    }
    watch->lessons++;
    training_job_free(watch->training_job);
    watch->training_job = NULL;
    watch->assignment = NULL;
}

// Ends the lesson if it is time to. False if the node's rows must wait for it.
static bool attend_lesson(Monitor *monitor, NodeState *watch, Patience patience) {
    bool backlog = watch->rows.count - watch->scored > interval_rows(monitor);
    bool must_wait = monitor->retraining == RETRAIN_IN_TURN ||
                     (!watch->profile && (patience != HURRY || backlog));
    if (must_wait || !training_queue_is_busy(monitor->training_queue, watch->assignment)) {
        end_lesson(monitor, watch);
        return true;
    }
    return watch->profile != NULL;
}

static void advance(Monitor *monitor, NodeState *watch, Patience patience) {
    // Starting a lesson and returning lets the other nodes start theirs beside it.
    bool fresh_lesson = false;
    for (;;) {
        if (watch->lesson_due && !watch->training_job) {
            start_lesson(monitor, watch);
            fresh_lesson = patience == HURRY && monitor->retraining == RETRAIN_IN_TURN;
        }
        int context = patience == SCORE_ALL ? 0 : telemetry_context(monitor->settings);
        int ready = watch->rows.count - context;
        bool first_lesson = watch->training_job && !watch->profile;
        if (fresh_lesson || (ready <= watch->scored && (!first_lesson || patience == SCORE_ALL)) ||
            (watch->training_job && !attend_lesson(monitor, watch, patience))) {
            return;
        }
        int interval_end = watch->interval_start + interval_rows(monitor);
        int to = ready < interval_end ? ready : interval_end;
        if (to > watch->scored) {
            score_rows(monitor, watch, to);
        }
        if (watch->scored >= interval_end) {
            end_interval(monitor, watch);
        }
    }
}

static void advance_in_batches(Monitor *monitor, NodeState *watch) {
    if (watch->rows.count - watch->scored >= BATCH_ROWS + telemetry_context(monitor->settings)) {
        advance(monitor, watch, HURRY);
    }
}

void monitor_add_sample(Monitor *monitor, const Sample *sample) {
    NodeState *watch = monitor_watch(monitor, sample->node);
    BucketRules rules = bucket_rules(monitor->settings, is_timed(monitor));
    int before = watch->rows.count;
    watch->heard = true;
    long clashes = watch->buckets.clashes;
    monitor->late_samples += !buckets_add(&watch->buckets, &rules, sample, &watch->rows);
    monitor->clashing_samples += watch->buckets.clashes - clashes;
    if (watch->rows.count > before) {
        advance_in_batches(monitor, watch);
    }
}

void monitor_add_rows(Monitor *monitor, int node, const Series *rows, int from, int to) {
    NodeState *watch = monitor_watch(monitor, node);
    for (int row = from; row < to; row++) {
        series_append_rows(&watch->rows, rows, row, row + 1);
        advance_in_batches(monitor, watch);
    }
}

static void advance_all(Monitor *monitor, Patience patience) {
    for (int node = 0; node < monitor->watch_count; node++) {
        advance(monitor, &monitor->watches[node], patience);
    }
}

void monitor_catch_up(Monitor *monitor) {
    advance_all(monitor, HURRY);
}

void monitor_announce(Monitor *monitor) {
    for (int node = 0; node < monitor->watch_count; node++) {
        NodeState *watch = &monitor->watches[node];
        if (watch->episode.open && !watch->episode.announced) {
            watch->episode.announced = true;
            report_episode(monitor, watch);
        }
    }
}

void monitor_pause(Monitor *monitor) {
    advance_all(monitor, HURRY);
    advance_all(monitor, WAIT_FOR_PROFILE);
}

static void finish_watch(Monitor *monitor, NodeState *watch) {
    BucketRules rules = bucket_rules(monitor->settings, is_timed(monitor));
    buckets_flush(&watch->buckets, &rules, &watch->rows);
    advance(monitor, watch, SCORE_ALL);
    if (watch->episode.open) {
        end_episode(monitor, watch);
    }
}

void monitor_close_silent(Monitor *monitor, double now) {
    int64_t latest = INT64_MIN;
    for (int node = 0; node < monitor->watch_count; node++) {
        NodeState *watch = &monitor->watches[node];
        watch->heard_at = watch->heard || watch->heard_at == 0 ? now : watch->heard_at;
        watch->heard = false;
        if (watch->buckets.any_finished && watch->buckets.finished > latest) {
            latest = watch->buckets.finished;
        }
    }
    int gap = monitor->settings->hold + 1;
    for (int node = 0; is_timed(monitor) && node < monitor->watch_count; node++) {
        NodeState *watch = &monitor->watches[node];
        if (watch->profile && watch->buckets.count > 0 &&
            watch->buckets.front + watch->buckets.count + gap < latest &&
            now - watch->heard_at > gap * monitor->settings->bucket) {
            finish_watch(monitor, watch);
        }
    }
}

void monitor_finish(Monitor *monitor) {
    for (int node = 0; node < monitor->watch_count; node++) {
        finish_watch(monitor, &monitor->watches[node]);
    }
}
