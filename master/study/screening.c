#include "master/study/screening.h"

#include "master/study/pausing.h"
#include "master/study/standing.h"
#include "master/study/stop.h"

enum { SCREENED_TRIALS = 20, BUDGET_FOR_ONE = 5 };

// Early steps have yet to earn trust. So few of a budget's trials are screened, and one that cannot
// be continued only if the time that this saves goes to others.
static bool is_worth_the_risk(const Study *study, int number) {
    const SearchSettings *settings = &study->experiment->search;
    int trials = study_budget(study);
    return number <= SCREENED_TRIALS && (trials == 0 || number <= trials / BUDGET_FOR_ONE) &&
           (pausing_is_possible(study->experiment) || settings->steps > 0 || settings->time > 0);
}

static bool screens(const Study *study, int number) {
    const Horizon *horizon = forecaster_horizon(study->archive.forecaster);
    int steps = study->experiment->search.steps;
    return horizon->learned > 0 && horizon->learned < FORECAST_LEAST_COMPLETE &&
           is_worth_the_risk(study, number) &&
           (steps == 0 || (double)(steps - study->steps) > 1.25 * horizon->typical_end);
}

bool screening_is_on(const Study *study) {
    return screens(study, study->finished + study->running + study->paused.count + 1);
}

bool screening_stops(const Study *study, const TrialAttempt *attempt) {
    if (attempt->queued.earlier.count > 0 || !screens(study, attempt->trial)) {
        return false;
    }
    const Goals *goals = &study->experiment->goals;
    const Trial *trial = &study->history.trials[attempt->queued.position];
    int rung = trial->curves[0].rung_count - 1;
    for (int i = 0; i < study->history.count; i++) {
        const Trial *other = &study->history.trials[i];
        if ((other->state == TRIAL_COMPLETE || other->state == TRIAL_RUNNING) &&
            standing_covers(goals, other, trial, rung) &&
            !standing_covers(goals, trial, other, rung)) {
            return true;
        }
    }
    return false;
}
