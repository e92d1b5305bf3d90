#include "master/study/auto_pruner.h"

#include "master/study/pausing.h"
#include "master/study/stop.h"

#include <math.h>

// In standard deviations of the forecast.
static const double tolerated_lag = 0.5;
static const double hopeless_lag = 3;
static const double lag_per_work = 7;
// The share of its steps from which a run is a long one.
static const double long_run = 0.35;

enum { RECENT_TRIALS = 64 };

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
    const History *history = &study->history;
    double work = 0;
    int newest_before = -1; // of the trials that had finished when the last long run did
    for (int i = history->finished_count - 1;
         i >= 0 && i >= history->finished_count - RECENT_TRIALS; i--) {
        int position = history->finished[i];
        if (newest_before >= 0 || progress_of(study, position) > long_run) {
            newest_before = position > newest_before ? position : newest_before;
        } else {
            work += progress_of(study, position);
        }
    }
    for (int i = 0; i < study->paused.count; i++) {
        int position = study->paused.trials[i].queued.position;
        work += position > newest_before ? fmin(progress_of(study, position), long_run) : 0;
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

PruningVerdict auto_pruner_verdict(const Study *study, int position, double lag, double allowance) {
    double progress = progress_of(study, position);
    if (lag < tolerated_lag + (progress < long_run + 0.1 ? allowance : 0) ||
        is_last_chance(study, position)) {
        return VERDICT_GO_ON;
    }
    return lag < hopeless_lag && pausing_is_possible(study->experiment) ? VERDICT_PAUSE
                                                                        : VERDICT_PRUNE;
}
