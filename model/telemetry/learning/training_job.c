#include "model/telemetry/learning/training_job.h"

#include "common/base/hash.h"
#include "model/telemetry/learning/decision.h"
#include "model/telemetry/learning/training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIN_WINDOWS = 8,
    PILOT_EPOCHS = 3,
    // What stands out more often than this in a history is recurring behaviour, not a fault.
    MAX_PAST_FAULTS = 3,
    // So is what has alerted more often than that, and once more in so many rows.
    ROWS_A_FAULT = 250,
    // The long-term scaler remembers this many times as long as retraining does.
    LONG_TERM_MEMORIES = 8,
};

// How far a fault exceeds recurring behaviour, in its peak or its summed score.
static const float FAULT_PEAK_RATIO = 1.5F;
static const float FAULT_SUM_RATIO = 2.5F;
static const double PILOT_MARGIN = 3;
static const double PILOT_TRIM = 0.02;

enum { STREAM_WEIGHTS, STREAM_PILOT, STREAM_TRAINING };

struct TrainingJob {
    const TelemetrySettings *settings;
    Series rows;
    Series raw; // the rows with their spikes, once those are removed from a first training's
    Profile *profile;
    bool from_nothing, needs_screening;
    int epoch_windows, epochs_done, block_rows;
    uint64_t seed;
    Training *training;
};

// Those with a value in at least half of the recent rows, so that a dead sensor drops out.
static int choose_columns(const TrainingJobPlan *plan, const Catalog *catalog, int *columns) {
    int count = 0;
    for (int i = 0; i < catalog->features.count - 1; i++) {
        int present = 0;
        for (int row = plan->rows - plan->recent;
             row < plan->rows && columns[i] < plan->series->width; row++) {
            present += !isnan(series_row(plan->series, row)[columns[i]]);
        }
        if (2 * present >= plan->recent) {
            columns[count++] = columns[i];
        }
    }
    return count;
}

static bool has_enough_windows(const TrainingJob *training_job) {
    RunFilter filter = profile_filter(training_job->profile, true);
    int windows = 0;
    for (RowRange run = {0};
         series_next_run(&training_job->rows, &filter, training_job->rows.count, &run);) {
        windows += run.to - run.from - filter.min_length + 1;
    }
    return windows >= MIN_WINDOWS;
}

static void mark_suspect(Series *rows, RowRange run, int margin) {
    for (int row = run.from - margin; row < run.to + margin; row++) {
        if (row >= 0 && row < rows->count) {
            rows->flags[row] |= ROW_SUSPECT;
        }
    }
}

// A fault builds up before it alerts, and fades after.
static int fault_margin(const TelemetrySettings *settings) {
    return settings->quiet + settings->window;
}

// If alerting rows were never learned from, a habit that the history lacked would alert for ever.
static bool alerts_by_habit(const TrainingJobPlan *plan, const TelemetrySettings *settings) {
    int episodes = 0;
    for (int row = 0, last = 0; row < plan->rows; row++) {
        if (plan->series->flags[row] & ROW_SUSPECT) {
            episodes += episodes == 0 || row - last > settings->quiet;
            last = row;
        }
    }
    return settings->revision > 1 && episodes > MAX_PAST_FAULTS + plan->rows / ROWS_A_FAULT;
}

static void copy_rows(TrainingJob *training_job, const TrainingJobPlan *plan) {
    bool learns_alerts = alerts_by_habit(plan, training_job->settings);
    training_job->needs_screening = training_job->from_nothing || learns_alerts;
    series_append_rows(&training_job->rows, plan->series, 0, plan->rows);
    for (int row = 0; row < plan->rows; row++) {
        if (learns_alerts) {
            training_job->rows.flags[row] &= (uint8_t)~ROW_SUSPECT;
        } else if (plan->series->flags[row] & ROW_SUSPECT) {
            mark_suspect(&training_job->rows, (RowRange){row, row + 1},
                         fault_margin(training_job->settings));
        }
    }
}

TrainingJob *training_job_create(const TrainingJobPlan *plan, const TelemetrySettings *settings,
                                 const Catalog *catalog) {
    int *columns = catalog_sorted_columns(catalog);
    int count = plan->recent > 0 ? choose_columns(plan, catalog, columns) : 0;
    TrainingJob *training_job = NULL;
    if (count > 0) {
        const Profile *previous = plan->previous;
        training_job = memory_new(1, sizeof *training_job);
        *training_job = (TrainingJob){
            .settings = settings,
            .epoch_windows = plan->recent,
            .block_rows = baseline_block_rows(
                telemetry_settling_rows(settings, catalog->timing == TIMING_CLOCK)),
            .seed =
                rng_derive(hash_text(plan->seed, catalog->nodes.items[plan->node]), plan->number)};
        training_job->from_nothing =
            !previous || previous->shape.features != count ||
            memcmp(previous->columns, columns, count * sizeof *columns) != 0;
        training_job->profile = training_job->from_nothing
                                    ? profile_create(settings, columns, count)
                                    : profile_copy(previous);
        copy_rows(training_job, plan);
    }
    free(columns);
    if (training_job && !has_enough_windows(training_job)) {
        training_job_free(training_job);
        return NULL;
    }
    return training_job;
}

void training_job_free(TrainingJob *training_job) {
    if (training_job) {
        training_free(training_job->training);
        profile_free(training_job->profile);
        series_free(&training_job->rows);
        series_free(&training_job->raw);
        free(training_job);
    }
}

// Scores the rows with a network that has had time to learn only what is common among them.
static RowScores pilot_scores(const TrainingJob *training_job) {
    TelemetrySettings settings = *training_job->settings;
    settings.decision = DECISION_JOINT;
    settings.margin = PILOT_MARGIN;
    // Its errors are those of whole rows.
    settings.revision = 1;
    Profile *pilot = profile_copy(training_job->profile);
    profile_fit_scaler(pilot, &training_job->rows, SCALER_STANDARD, PILOT_TRIM);
    Training *training =
        training_create(pilot, &settings, &training_job->rows, training_job->epoch_windows,
                        PILOT_EPOCHS, rng_derive(training_job->seed, STREAM_PILOT));
    for (int epoch = 0; epoch < PILOT_EPOCHS; epoch++) {
        training_run_epoch(training);
    }
    training_free(training);
    decision_calibrate(pilot, &settings, &training_job->rows, training_job->block_rows, true);
    RowScores scores = decision_score(&(ViewScorer){.profile = pilot, .settings = &settings},
                                      &training_job->rows, 0, training_job->rows.count);
    profile_free(pilot);
    return scores;
}

typedef struct {
    RowRange rows;
    float peak, sum; // of its scores
} AlertBurst;

// Takes out of the scores the alerts around the highest score, over pauses of up to `quiet` rows.
static AlertBurst take_worst(RowScores *scores, int quiet) {
    AlertBurst worst = {0};
    RowRange *run = &worst.rows;
    for (int row = 0; row < scores->count; row++) {
        if (score_alerts(scores->scores[row]) && scores->scores[row] > worst.peak) {
            worst = (AlertBurst){.rows = {row, row + 1}, .peak = scores->scores[row]};
        }
    }
    for (int row = run->from - 1; row >= 0 && run->from - row <= quiet; row--) {
        run->from = score_alerts(scores->scores[row]) ? row : run->from;
    }
    for (int row = run->to; row < scores->count && row - run->to < quiet; row++) {
        run->to = score_alerts(scores->scores[row]) ? row + 1 : run->to;
    }
    for (int row = run->from; row < run->to; row++) {
        worst.sum += fmaxf(scores->scores[row], 0);
        scores->scores[row] = 0;
    }
    return worst;
}

// No earlier profile has scored these rows, so their faults must be found from within.
static void screen_rows(TrainingJob *training_job) {
    Series *rows = &training_job->rows;
    uint8_t *flags = memory_copy(rows->flags, rows->count, sizeof *flags);
    RowScores scores = pilot_scores(training_job);
    AlertBurst worst[MAX_PAST_FAULTS + 1];
    for (int i = 0; i < COUNT_OF(worst); i++) {
        worst[i] = take_worst(&scores, training_job->settings->quiet);
    }
    const AlertBurst *recurring = &worst[MAX_PAST_FAULTS];
    for (const AlertBurst *fault = worst; fault < recurring; fault++) {
        if (fault->peak > FAULT_PEAK_RATIO * recurring->peak ||
            fault->sum > FAULT_SUM_RATIO * recurring->sum) {
            mark_suspect(rows, fault->rows, fault_margin(training_job->settings));
        }
    }
    if (!has_enough_windows(training_job)) {
        memcpy(rows->flags, flags, rows->count);
    }
    row_scores_free(&scores);
    free(flags);
}

static void remove_spikes(TrainingJob *training_job) {
    Profile *profile = training_job->profile;
    Series *rows = &training_job->rows;
    if (training_job->from_nothing) {
        series_append_rows(&training_job->raw, rows, 0, rows->count);
    }
    for (int i = 0; i < profile->shape.features; i++) {
        profile->spikes[i] = spikes_fit(rows, profile->columns[i]);
        spikes_remove_all(&profile->spikes[i], rows, profile->columns[i]);
    }
}

// With a checkpoint, the rows that screening found suspect are taken from that.
static void prepare(TrainingJob *training_job, Checkpoint *checkpoint) {
    const TelemetrySettings *settings = training_job->settings;
    Profile *profile = training_job->profile;
    if (telemetry_removes_spikes(settings)) {
        remove_spikes(training_job);
    }
    if (training_job->from_nothing) {
        Rng rng = rng_make(training_job->seed, STREAM_WEIGHTS);
        autoencoder_initialize(&profile->shape, profile->weights, &rng);
    }
    if (checkpoint != NULL) {
        checkpoint_transfer(checkpoint, training_job->rows.flags, training_job->rows.count);
    } else if (training_job->needs_screening && settings->robust) {
        screen_rows(training_job);
    }
    if (training_job->raw.count > 0) {
        memcpy(training_job->raw.flags, training_job->rows.flags, training_job->raw.count);
    }
    profile_fit_scaler(profile, &training_job->rows, settings->scaler, 0);
    views_follow_scaler(profile, training_job->from_nothing
                                     ? 1
                                     : 1 / (float)(LONG_TERM_MEMORIES * settings->memory));
    training_job->training =
        training_create(profile, settings, &training_job->rows, training_job->epoch_windows,
                        settings->epochs, rng_derive(training_job->seed, STREAM_TRAINING));
}

bool training_job_advance(TrainingJob *training_job) {
    if (training_job->epochs_done == training_job->settings->epochs) {
        return false;
    }
    if (!training_job->training) {
        prepare(training_job, NULL);
    }
    training_run_epoch(training_job->training);
    training_job->epochs_done++;
    return true;
}

void training_job_transfer(TrainingJob *training_job, Checkpoint *checkpoint) {
    if (training_job->training) {
        checkpoint_transfer(checkpoint, training_job->rows.flags, training_job->rows.count);
    } else {
        prepare(training_job, checkpoint);
    }
    CHECKPOINT_VALUE(checkpoint, training_job->epochs_done);
    training_transfer(training_job->training, checkpoint);
}

Profile *training_job_profile(const TrainingJob *training_job) {
    int size = autoencoder_block_size(&training_job->profile->shape);
    for (int i = 0; i < size; i++) {
        if (!isfinite(training_job->profile->weights[i])) {
            return NULL;
        }
    }
    Profile *profile = profile_copy(training_job->profile);
    decision_calibrate(profile, training_job->settings, &training_job->rows,
                       training_job->block_rows, false);
    return profile;
}

const Series *training_job_rows(const TrainingJob *training_job) {
    return training_job->raw.count > 0 ? &training_job->raw : &training_job->rows;
}
