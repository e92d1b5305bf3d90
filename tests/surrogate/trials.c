#include "tests/surrogate/trials.h"

#include <math.h>

Trials trials_make(SurrogateKind kind, const char *json, TrialFunction *function) {
    Experiment *experiment = test_experiment(json, NULL);
    return (Trials){
        .experiment = experiment,
        .sampler = sampler_create(kind, &experiment->space, &experiment->goals, experiment->seed),
        .history = history_make(experiment->space.count, goals_outcome_count(&experiment->goals)),
        .function = function,
    };
}

void trials_free(Trials *trials) {
    sampler_free(trials->sampler);
    history_free(&trials->history);
    experiment_free(trials->experiment);
}

void trials_resume(Trials *trials) {
    SurrogateKind kind = sampler_kind(trials->sampler);
    const Experiment *experiment = trials->experiment;
    sampler_free(trials->sampler);
    trials->sampler =
        sampler_create(kind, &experiment->space, &experiment->goals, experiment->seed);
}

bool trials_start(Trials *trials, int waiting) {
    const Space *space = &trials->experiment->space;
    History *history = &trials->history;
    double config[SPACE_MAX_PARAMETERS];
    if (!sampler_propose(trials->sampler, history, waiting, config)) {
        return false;
    }
    for (int i = 0; i < space->count; i++) {
        assert_true(space_is_active(space, config, i)
                        ? parameter_allows(&space->parameters[i], config[i])
                        : isnan(config[i]));
    }
    for (int position = 0; position < history->count; position++) {
        assert_false(space_equal(space, config, history->trials[position].config));
    }
    history_start(history, history->count + 1, config);
    return true;
}

void trials_finish(Trials *trials) {
    int position = trials->history.finished_count;
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
    TrialState state = trials->function(trials->history.trials[position].config, outcomes);
    history_finish(&trials->history, position, state, state == TRIAL_FAILED ? NULL : outcomes);
}

void trials_run(Trials *trials, int count) {
    for (int i = 0; i < count; i++) {
        assert_true(trials_start(trials, 0));
        trials_finish(trials);
    }
}

void trials_add(Trials *trials, const double *config) {
    history_start(&trials->history, trials->history.count + 1, config);
    trials_finish(trials);
}

double trials_best(const Trials *trials, int first) {
    const Goals *goals = &trials->experiment->goals;
    double best = INFINITY;
    for (int position = first; position < trials->history.count; position++) {
        const Trial *trial = &trials->history.trials[position];
        if (trial->state == TRIAL_COMPLETE && goals_feasible(goals, trial->outcomes)) {
            best = fmin(best, goals_loss(goals, trial->outcomes, 0));
        }
    }
    return best;
}

int trials_count_state(const Trials *trials, int first, TrialState state) {
    int count = 0;
    for (int position = first; position < trials->history.count; position++) {
        count += trials->history.trials[position].state == state;
    }
    return count;
}
