#include "master/study/screening.h"

#include "master/study/pausing.h"

#include <math.h>

enum { SCREENED_TRIALS = 9, EARLIEST_STEP = 2 };

// The shares of its steps between which a trial is paused.
static const double earliest_share = 0.05, latest_share = 0.15;
// The places in the ranking that a trial loses each time that its cost doubles.
static const double places_per_doubling = 1.5;

bool screening_is_on(const Study *study) {
    const Horizon *horizon = forecaster_horizon(study->archive.forecaster);
    int budget = study->experiment->search.steps;
    return pausing_is_possible(study->experiment) && horizon->learned > 0 &&
           horizon->learned < FORECAST_LEAST_COMPLETE &&
           (budget == 0 || (double)(budget - study->steps) > 1.5 * horizon->typical_end);
}

bool screening_pauses(const Study *study, const TrialAttempt *attempt) {
    const Trial *trial = &study->history.trials[attempt->queued.position];
    double progress = horizon_progress(forecaster_horizon(study->archive.forecaster), trial);
    return screening_is_on(study) && attempt->trial <= SCREENED_TRIALS &&
           attempt->queued.earlier.count == 0 && trial->last_step >= EARLIEST_STEP &&
           progress >= earliest_share && progress < latest_share;
}

bool screening_wants_more(const Study *study) {
    return study->finished + study->running + study->paused.count < SCREENED_TRIALS;
}

static const Trial *paused_trial(const Study *study, int slot) {
    return &study->history.trials[study->paused.trials[slot].queued.position];
}

static double latest_loss(const Study *study, int slot, int objective) {
    double value = paused_trial(study, slot)->curves[objective].smoothed;
    return study->experiment->goals.objectives[objective].maximize ? -value : value;
}

// Its mean place among the paused trials over the objectives, and further back the more it costs.
static double place_of(const Study *study, int slot) {
    int objectives = study->experiment->goals.objective_count;
    double place = 0;
    for (int other = 0; other < study->paused.count; other++) {
        for (int i = 0; i < objectives; i++) {
            place += latest_loss(study, other, i) < latest_loss(study, slot, i);
        }
    }
    const Trial *trial = paused_trial(study, slot);
    double cost = trial->curves[study->history.outcome_count].smoothed / fmax(trial->last_step, 1);
    return place / objectives + (cost > 0 ? places_per_doubling * log2(cost) : 0);
}

int screening_choose(const Study *study) {
    int best = 0;
    double least = INFINITY;
    for (int slot = 0; slot < study->paused.count; slot++) {
        double place = place_of(study, slot);
        if (place < least) {
            best = slot;
            least = place;
        }
    }
    return best;
}
