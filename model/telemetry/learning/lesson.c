#include "model/telemetry/learning/lesson.h"

#include "common/base/hash.h"
#include "model/telemetry/learning/decision.h"
#include "model/telemetry/learning/training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIN_WINDOWS = 8,
    PILOT_EPOCHS = 3,
    // What stands out more often than this in a history is a habit of the node, not a fault.
    MAX_PAST_FAULTS = 3,
};

// How far a fault outdoes such a habit, in height or in bulk.
static const float FAULT_PEAK_RATIO = 1.5F;
static const float FAULT_SUM_RATIO = 2.5F;
static const double PILOT_MARGIN = 3;
static const double PILOT_TRIM = 0.02;

enum { STREAM_WEIGHTS, STREAM_PILOT, STREAM_TRAINING };

struct Lesson {
    const TelemetrySettings *settings;
    Series rows;
    Profile *profile;
    bool from_nothing;
    int epoch_windows, epochs_done;
    uint64_t seed;
    Training *training;
};

// Those with a value in at least half of the recent rows, so that a dead sensor drops out.
static int choose_columns(const LessonPlan *plan, const Catalog *catalog, int *columns) {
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

static bool has_enough_windows(const Lesson *lesson) {
    RunFilter filter = profile_filter(lesson->profile, true);
    int windows = 0;
    for (Run run = {0}; series_next_run(&lesson->rows, &filter, lesson->rows.count, &run);) {
        windows += run.to - run.from - filter.min_length + 1;
    }
    return windows >= MIN_WINDOWS;
}

static void mark_suspect(Series *rows, Run run, int margin) {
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

static void copy_rows(Lesson *lesson, const LessonPlan *plan) {
    series_append_rows(&lesson->rows, plan->series, 0, plan->rows);
    for (int row = 0; row < plan->rows; row++) {
        if (plan->series->flags[row] & ROW_SUSPECT) {
            mark_suspect(&lesson->rows, (Run){row, row + 1}, fault_margin(lesson->settings));
        }
    }
}

Lesson *lesson_create(const LessonPlan *plan, const TelemetrySettings *settings,
                      const Catalog *catalog) {
    int *columns = catalog_sorted_columns(catalog);
    int count = plan->recent > 0 ? choose_columns(plan, catalog, columns) : 0;
    Lesson *lesson = NULL;
    if (count > 0) {
        const Profile *previous = plan->previous;
        lesson = memory_new(1, sizeof *lesson);
        *lesson =
            (Lesson){.settings = settings,
                     .epoch_windows = plan->recent,
                     .seed = rng_derive(hash_text(plan->seed, catalog->nodes.items[plan->node]),
                                        plan->number)};
        lesson->from_nothing = !previous || previous->shape.features != count ||
                               memcmp(previous->columns, columns, count * sizeof *columns) != 0;
        lesson->profile = lesson->from_nothing ? profile_create(settings, columns, count)
                                               : profile_copy(previous);
        copy_rows(lesson, plan);
    }
    free(columns);
    if (lesson && !has_enough_windows(lesson)) {
        lesson_free(lesson);
        return NULL;
    }
    return lesson;
}

void lesson_free(Lesson *lesson) {
    if (lesson) {
        training_free(lesson->training);
        profile_free(lesson->profile);
        series_free(&lesson->rows);
        free(lesson);
    }
}

// Scores the rows with a network that has had time to learn only what is common among them.
static Verdicts pilot_verdicts(const Lesson *lesson) {
    TelemetrySettings settings = *lesson->settings;
    settings.decision = DECISION_JOINT;
    settings.margin = PILOT_MARGIN;
    Profile *pilot = profile_copy(lesson->profile);
    profile_fit_scaler(pilot, &lesson->rows, SCALER_STANDARD, PILOT_TRIM);
    Training *training = training_create(pilot, &settings, &lesson->rows, lesson->epoch_windows,
                                         PILOT_EPOCHS, rng_derive(lesson->seed, STREAM_PILOT));
    for (int epoch = 0; epoch < PILOT_EPOCHS; epoch++) {
        training_run_epoch(training);
    }
    training_free(training);
    decision_calibrate(pilot, &settings, &lesson->rows, true);
    Verdicts verdicts = decision_score(pilot, &settings, &lesson->rows, 0, lesson->rows.count);
    profile_free(pilot);
    return verdicts;
}

typedef struct {
    Run rows;
    float peak, sum; // of its scores
} Outburst;

// Takes out of the verdicts the alerts around the highest score, over pauses of up to `quiet` rows.
static Outburst take_worst(Verdicts *verdicts, int quiet) {
    Outburst worst = {0};
    Run *run = &worst.rows;
    for (int row = 0; row < verdicts->count; row++) {
        if (score_alerts(verdicts->scores[row]) && verdicts->scores[row] > worst.peak) {
            worst = (Outburst){.rows = {row, row + 1}, .peak = verdicts->scores[row]};
        }
    }
    for (int row = run->from - 1; row >= 0 && run->from - row <= quiet; row--) {
        run->from = score_alerts(verdicts->scores[row]) ? row : run->from;
    }
    for (int row = run->to; row < verdicts->count && row - run->to < quiet; row++) {
        run->to = score_alerts(verdicts->scores[row]) ? row + 1 : run->to;
    }
    for (int row = run->from; row < run->to; row++) {
        worst.sum += fmaxf(verdicts->scores[row], 0);
        verdicts->scores[row] = 0;
    }
    return worst;
}

// No earlier profile has scored these rows, so their faults must be found from within.
static void screen_rows(Lesson *lesson) {
    Series *rows = &lesson->rows;
    uint8_t *flags = memory_copy(rows->flags, rows->count, sizeof *flags);
    Verdicts verdicts = pilot_verdicts(lesson);
    Outburst worst[MAX_PAST_FAULTS + 1];
    for (int i = 0; i < COUNT_OF(worst); i++) {
        worst[i] = take_worst(&verdicts, lesson->settings->quiet);
    }
    const Outburst *habit = &worst[MAX_PAST_FAULTS];
    for (const Outburst *fault = worst; fault < habit; fault++) {
        if (fault->peak > FAULT_PEAK_RATIO * habit->peak ||
            fault->sum > FAULT_SUM_RATIO * habit->sum) {
            mark_suspect(rows, fault->rows, fault_margin(lesson->settings));
        }
    }
    if (!has_enough_windows(lesson)) {
        memcpy(rows->flags, flags, rows->count);
    }
    verdicts_free(&verdicts);
    free(flags);
}

static void prepare(Lesson *lesson) {
    const TelemetrySettings *settings = lesson->settings;
    Profile *profile = lesson->profile;
    if (lesson->from_nothing) {
        Rng rng = rng_make(lesson->seed, STREAM_WEIGHTS);
        autoencoder_initialize(&profile->shape, profile->weights, &rng);
        if (settings->robust) {
            screen_rows(lesson);
        }
    }
    profile_fit_scaler(profile, &lesson->rows, settings->scaler, 0);
    lesson->training = training_create(profile, settings, &lesson->rows, lesson->epoch_windows,
                                       settings->epochs, rng_derive(lesson->seed, STREAM_TRAINING));
}

bool lesson_advance(Lesson *lesson) {
    if (lesson->epochs_done == lesson->settings->epochs) {
        return false;
    }
    if (!lesson->training) {
        prepare(lesson);
    }
    training_run_epoch(lesson->training);
    lesson->epochs_done++;
    return true;
}

Profile *lesson_profile(const Lesson *lesson) {
    int size = autoencoder_block_size(&lesson->profile->shape);
    for (int i = 0; i < size; i++) {
        if (!isfinite(lesson->profile->weights[i])) {
            return NULL;
        }
    }
    Profile *profile = profile_copy(lesson->profile);
    decision_calibrate(profile, lesson->settings, &lesson->rows, false);
    return profile;
}

const Series *lesson_rows(const Lesson *lesson) {
    return &lesson->rows;
}
