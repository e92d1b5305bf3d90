#include "master/confirm/confirm.h"
#include "cli/command.h"
#include "cli/workers.h"
#include "common/base/text.h"
#include "common/experiment/trial.h"
#include "master/job/slurm.h"
#include "transport/launcher.h"
#include "transport/mpi/ranks.h"

#include <stdlib.h>

enum { DEFAULT_TOP = 5, MAX_TOP = 100, MAX_RUNS = MAX_TOP * TRIAL_MAX_REPEATS };

static char *store_option;
static int top = OPTION_UNSET, trial = OPTION_UNSET, repeats = OPTION_UNSET, runs = OPTION_UNSET;

static const struct poptOption options[] = {
    {"store", '\0', POPT_ARG_STRING, &store_option, 0, "the search's store (default: NAME.db)",
     "FILE"},
    {"top", '\0', POPT_ARG_INT, &top, 0,
     "how many of the best trials, or of the front, to run again (default 5)", "K"},
    {"trial", '\0', POPT_ARG_INT, &trial, 0, "run this trial alone instead", "N"},
    {"repeats", '\0', POPT_ARG_INT, &repeats, 0,
     "run each on N seeds (default: race them, dropping the clear losers)", "N"},
    {"runs", '\0', POPT_ARG_INT, &runs, 0, "the budget of a race (default: 10 for each trial)",
     "N"},
    WORKERS_OPTION,
    POPT_TABLEEND};

static bool check_options(Error *error) {
    if (top != OPTION_UNSET && trial != OPTION_UNSET) {
        return error_usage(error, "give --trial or --top, not both");
    }
    if (repeats != OPTION_UNSET && runs != OPTION_UNSET) {
        return error_usage(error, "give --repeats or --runs, not both");
    }
    return option_check_count("--top", top, MAX_TOP, error) &&
           option_check_count("--trial", trial, INT_MAX, error) &&
           option_check_count("--repeats", repeats, TRIAL_MAX_REPEATS, error) &&
           option_check_count("--runs", runs, MAX_RUNS, error);
}

// NULL after a failure.
static char *find_store(const Invocation *invocation, Error *error) {
    if (store_option) {
        return text_copy(store_option);
    }
    Experiment *experiment = invocation_load_experiment(invocation, error);
    char *path = experiment ? text_format("%s.db", experiment->name) : NULL;
    experiment_free(experiment);
    return path;
}

static bool confirm(const Invocation *invocation, const Experiment *experiment, const char *store,
                    Error *error) {
    ConfirmRequest request = {.experiment = experiment,
                              .store_path = store,
                              .top = top == OPTION_UNSET ? DEFAULT_TOP : top,
                              .trial = trial == OPTION_UNSET ? 0 : trial,
                              .repeats = repeats == OPTION_UNSET ? 0 : repeats,
                              .runs = runs == OPTION_UNSET ? 0 : runs,
                              .allocation_end = slurm_usable_end(),
                              .format = invocation->format};
    Transport *transport = workers_open(experiment, error);
    if (transport == NULL) {
        return false;
    }
    char *command = launcher_command(invocation->arguments, transport->worker_count + 1);
    request.resume_command = command;
    bool ok = confirm_run(&request, transport, error);
    free(command);
    return ok;
}

static bool run(const Invocation *invocation, Error *error) {
    launcher_undo_default_pinning();
    if (launcher_rank() > 0) {
        return relay_run(error);
    }
    char *store = check_options(error) ? find_store(invocation, error) : NULL;
    Experiment *experiment = store ? invocation_load_as_searched(invocation, store, error) : NULL;
    bool ok = experiment && confirm(invocation, experiment, store, error);
    if (!experiment) {
        workers_release();
    }
    experiment_free(experiment);
    free(store);
    return ok;
}

const Command confirm_command = {
    .name = "confirm",
    .operands = "EXPERIMENT",
    .summary = "Run the best trials again on fresh seeds, and say which is really best",
    .min_operands = 1,
    .max_operands = 1,
    .takes = TAKES_SET | TAKES_FORMAT,
    .options = options,
    .run = run,
};
