#include "master/study/auto_pruner.h"

#include "master/study/pausing.h"
#include "master/study/screening.h"
#include "master/study/standing.h"
#include "master/study/stop.h"

#include <math.h>

// In standard deviations of the forecast.
static const double tolerated_lag = 0.8, tolerated_late_lag = 2, hopeless_lag = 4;
static const double lag_per_work = 8;
// Shares of a trial's steps. The first and the last cost too little to be worth a wrong verdict,
// and from the late ones on, the rest costs about what a new trial would to get as far.
static const double first_steps = 0.05, early_steps = 0.3, late_steps = 0.45, last_steps = 0.8;
static const double long_run = 0.2;

enum { RECENT_TRIALS = 64, PACE_SETTERS = 3 };

// By how many standard deviations a forecast falls short of a value. One that says too little
// falls short of nothing.
static double shortfall(const Study *study, Forecast forecast, int measure, double value) {
    double scaled = forecaster_scale(study->archive.forecaster, measure, value);
    return forecast.is_informative ? (forecast.mean - scaled) / forecast.deviation : -INFINITY;
}

double auto_pruner_lag(Study *study, int position) {
    const Goals *goals = &study->experiment->goals;
    const Archive *archive = &study->archive;
    if (archive->leader_count == 0) {
        return -INFINITY;
    }
    Forecast forecasts[GOALS_MAX_MEASURES] = {0};
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        forecasts[i] = forecaster_predict(archive->forecaster, position, i);
    }
    double lag = -INFINITY;
    for (int leader = 0; leader < (goals->objective_count > 1 ? archive->leader_count : 1);
         leader++) {
        const double *outcomes = study->history.trials[archive->leaders[leader]].outcomes;
        double least = INFINITY;
        for (int i = 0; i < goals->objective_count; i++) {
            least = fmin(least, shortfall(study, forecasts[i], i, outcomes[i]));
        }
        lag = fmax(lag, least);
    }
    for (int i = 0; i < goals->constraint_count; i++) {
        int measure = goals->objective_count + i;
        if (forecasts[measure].is_informative) {
            lag =
                fmax(lag, shortfall(study, forecasts[measure], measure, goals->constraints[i].max));
            lag = fmax(lag,
                       -shortfall(study, forecasts[measure], measure, goals->constraints[i].min));
        }
    }
    return lag;
}

static double progress_of(const Study *study, int position) {
    return horizon_progress(forecaster_horizon(study->archive.forecaster),
                            &study->history.trials[position]);
}

double auto_pruner_allowance(const Study *study) {
    int count = study->history.count;
    double work = 0;
    for (int i = count - 1; i >= 0 && i >= count - RECENT_TRIALS; i--) {
        if (progress_of(study, i) > long_run) {
            break;
        }
        work += progress_of(study, i);
    }
    return lag_per_work * work;
}

bool auto_pruner_may_explore(const Study *study) {
    int budget = study_budget(study);
    return budget == 0 || study->history.count < budget / 2;
}

// Whether the trial can still end within search.steps, which a new one no longer can.
static bool is_last_chance(const Study *study, int position) {
    const Horizon *horizon = forecaster_horizon(study->archive.forecaster);
    const Trial *trial = &study->history.trials[position];
    int budget = study->experiment->search.steps;
    double left = (double)(budget - study->steps);
    return budget > 0 && left < horizon->typical_end &&
           horizon_last_step(horizon, trial->config) - trial->last_step <= left;
}

// Whether it stands as well as one of the best trials did, which may have started slowly.
static bool keeps_pace(const Study *study, const Trial *trial) {
    const Goals *goals = &study->experiment->goals;
    const Archive *archive = &study->archive;
    for (int i = 0; i < archive->leader_count && (goals->objective_count > 1 || i < PACE_SETTERS);
         i++) {
        if (standing_covers(goals, trial, &study->history.trials[archive->leaders[i]],
                            trial->curves[0].rung_count - 1)) {
            return true;
        }
    }
    return false;
}

static PruningVerdict stop_for(const Study *study, double lag) {
    return lag < hopeless_lag && pausing_is_possible(study->experiment) ? VERDICT_PAUSE
                                                                        : VERDICT_PRUNE;
}

PruningVerdict auto_pruner_verdict(const Study *study, int position, double lag) {
    double progress = progress_of(study, position);
    // One that has outlasted its expected end may have any length.
    bool is_nearly_done = progress > last_steps && progress < 1;
    bool goes_on = is_nearly_done ||
                   lag < (progress > late_steps ? tolerated_late_lag : tolerated_lag) ||
                   (progress < early_steps && keeps_pace(study, &study->history.trials[position]));
    return goes_on || is_last_chance(study, position) ? VERDICT_GO_ON : stop_for(study, lag);
}

PruningVerdict auto_pruner_judge(Study *study, const TrialAttempt *attempt) {
    int position = attempt->queued.position;
    double progress = progress_of(study, position);
    if (progress < first_steps) {
        return VERDICT_GO_ON;
    }
    if (progress < early_steps && screening_stops(study, attempt)) {
        return stop_for(study, 0);
    }
    double lag = auto_pruner_lag(study, position);
    return progress < early_steps && lag < tolerated_lag + attempt->allowance
               ? VERDICT_GO_ON
               : auto_pruner_verdict(study, position, lag);
}
