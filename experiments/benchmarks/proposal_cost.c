// CPU milliseconds for a proposal, after so many random trials of Hartmann 6. Prints one JSON
// object. Usage: proposal_cost FINISHED_TRIALS
#include "common/base/clock.h"
#include "model/function/formulas.h"
#include "surrogate/sampler/sampler.h"
#include "tests/support/testing.h"

#include <stdio.h>
#include <stdlib.h>

// Enough to take in a refit of the hyperparameters, however long the history.
enum { PROPOSALS = 48, DIMENSION = 6 };

typedef struct {
    double first, mean; // the first is what a resumed search pays
} Cost;

static void finish(History *history, int position) {
    double value = formula_hartmann6(history->trials[position].config, DIMENSION);
    history_finish(history, position, TRIAL_COMPLETE, &value);
}

static Cost measure(const Experiment *experiment, SurrogateKind kind, int finished, int workers) {
    History history = history_make(DIMENSION, 1);
    Rng rng = rng_make(1, 0);
    double config[DIMENSION];
    while (history.count < finished + workers - 1) {
        space_sample(&experiment->space, &rng, config);
        history_start(&history, history.count + 1, config);
        if (history.count <= finished) {
            finish(&history, history.count - 1);
        }
    }
    Sampler *sampler = sampler_create(kind, &experiment->space, &experiment->goals, 1);
    Cost cost = {0};
    for (int proposal = 0; proposal <= PROPOSALS; proposal++) {
        double started = clock_cpu();
        sampler_propose(sampler, &history, 0, config);
        history_start(&history, history.count + 1, config);
        finish(&history, history.finished_count);
        double milliseconds = 1000 * (clock_cpu() - started);
        if (proposal == 0) {
            cost.first = milliseconds;
        } else {
            cost.mean += milliseconds / PROPOSALS;
        }
    }
    sampler_free(sampler);
    history_free(&history);
    return cost;
}

int main(int count, const char **arguments) {
    if (count != 2) {
        fputs("expected the number of finished trials\n", stderr);
        return EXIT_FAILURE;
    }
    int finished = (int)strtol(arguments[1], NULL, 10);
#define UNIT "{'type': 'float', 'low': 0, 'high': 1}"
    Experiment *experiment =
        test_experiment("{'space': {'x1': " UNIT ", 'x2': " UNIT ", 'x3': " UNIT ", 'x4': " UNIT
                        ", 'x5': " UNIT ", 'x6': " UNIT "}, 'objectives': {'value': 'minimize'}}",
                        NULL);
    Cost gp = measure(experiment, SURROGATE_GP, finished, 1);
    printf("{\"wfhps gp\": %g, \"first after resuming\": %g, \"with 63 workers\": %g, "
           "\"wfhps forest\": %g}\n",
           gp.mean, gp.first, measure(experiment, SURROGATE_GP, finished, 63).mean,
           measure(experiment, SURROGATE_FOREST, finished, 1).mean);
    experiment_free(experiment);
    return EXIT_SUCCESS;
}
