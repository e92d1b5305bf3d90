#include "common/experiment/trial.h"

#include "common/base/memory.h"
#include "common/base/rng.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CONFIRMATION = 1000000000 };

const char *const trial_state_names[] = {"running", "interrupted", "complete",
                                         "pruned",  "failed",      NULL};

bool trial_is_finished(TrialState state) {
    return state != TRIAL_RUNNING && state != TRIAL_INTERRUPTED;
}

int trial_confirmation_number(int trial, int repeat) {
    return FIRST_CONFIRMATION + trial % 1000000 * (TRIAL_MAX_REPEATS + 1) + repeat;
}

uint32_t trial_seed(uint64_t experiment_seed, int number) {
    if (number >= FIRST_CONFIRMATION) {
        number = FIRST_CONFIRMATION + number % (TRIAL_MAX_REPEATS + 1);
    }
    return (uint32_t)(rng_derive(experiment_seed, (uint64_t)number) >> 33);
}

History history_make(int parameter_count, int outcome_count) {
    return (History){.parameter_count = parameter_count, .outcome_count = outcome_count};
}

void history_free(History *history) {
    for (int i = 0; i < history->count; i++) {
        Curve *curves = history->trials[i].curves;
        for (int measure = 0; curves && measure <= history->outcome_count; measure++) {
            curve_free(&curves[measure]);
        }
        free(curves);
        free(history->trials[i].config);
    }
    free(history->trials);
    free(history->finished);
    free(history->pending);
    *history = history_make(history->parameter_count, history->outcome_count);
}

int history_start(History *history, int number, const double *config) {
    // One block holds the configuration and the measures.
    double *values =
        memory_new(history->parameter_count + history->outcome_count + 1, sizeof(double));
    double *outcomes = mempcpy(values, config, history->parameter_count * sizeof(double));
    for (int i = 0; i <= history->outcome_count; i++) {
        outcomes[i] = NAN;
    }
    history->trials = memory_reserve(history->trials, &history->trial_capacity, history->count + 1,
                                     sizeof(Trial));
    history->trials[history->count] =
        (Trial){.number = number, .state = TRIAL_RUNNING, .config = values, .outcomes = outcomes};
    history->pending = memory_reserve(history->pending, &history->pending_capacity,
                                      history->pending_count + 1, sizeof(int));
    history->pending[history->pending_count++] = history->count;
    return history->count++;
}

bool history_record(History *history, int position, int measure, int step, double value) {
    Trial *trial = &history->trials[position];
    if (trial->curves == NULL) {
        trial->curves = memory_new(history->outcome_count + 1, sizeof(Curve));
        history->partial_count += !trial_is_finished(trial->state);
    }
    trial->last_step = step > trial->last_step ? step : trial->last_step;
    bool reached = curve_add(&trial->curves[measure], step, value);
    history->rungs_reached += reached;
    return reached;
}

void history_set_cost(History *history, int position, double cost) {
    history->trials[position].outcomes[history->outcome_count] = cost;
}

void history_finish(History *history, int position, TrialState state, const double *outcomes) {
    Trial *trial = &history->trials[position];
    trial->state = state == TRIAL_PRUNED && outcomes && isnan(outcomes[0]) ? TRIAL_FAILED : state;
    history->partial_count -= trial->curves != NULL;
    if (outcomes && state != TRIAL_FAILED) {
        memcpy(trial->outcomes, outcomes, history->outcome_count * sizeof(double));
    }
    for (int i = history->pending_count - 1; i >= 0; i--) {
        if (history->pending[i] == position) {
            history->pending[i] = history->pending[--history->pending_count];
            break;
        }
    }
    history->finished = memory_reserve(history->finished, &history->finished_capacity,
                                       history->finished_count + 1, sizeof(int));
    history->finished[history->finished_count++] = position;
}

void history_set_listed(History *history, int position, bool listed) {
    int *finished = history->finished;
    int place = history->finished_count - 1;
    while (place >= 0 && finished[place] != position) {
        place--;
    }
    if (place >= 0 && !listed) {
        memmove(finished + place, finished + place + 1,
                (--history->finished_count - place) * sizeof(int));
    } else if (place < 0 && listed) {
        finished = history->finished = memory_reserve(finished, &history->finished_capacity,
                                                      history->finished_count + 1, sizeof(int));
        for (place = 0; place < history->finished_count && finished[place] < position;) {
            place++;
        }
        memmove(finished + place + 1, finished + place,
                (history->finished_count++ - place) * sizeof(int));
        finished[place] = position;
    }
}
