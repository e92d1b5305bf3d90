#include "master/search.h"
#include "cli/command.h"
#include "cli/workers.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "master/job/slurm.h"
#include "transport/launcher.h"
#include "transport/mpi/ranks.h"

#include <stdlib.h>

static char *store_option;
static int join_option;

static const struct poptOption options[] = {
    {"store", '\0', POPT_ARG_STRING, &store_option, 0,
     "where the results go, and are resumed from (default: NAME.db)", "FILE"},
    WORKERS_OPTION,
    {"join", '\0', POPT_ARG_NONE, &join_option, 0,
     "add these workers to the search that holds the store, and take over when it goes", NULL},
    POPT_TABLEEND};

static bool search(const Invocation *invocation, SearchRequest *request, Error *error) {
    request->allocation_end = slurm_usable_end();
    request->joins = join_option;
    Transport *transport = workers_open(request->experiment, error);
    if (transport == NULL) {
        return false;
    }
    char *command = launcher_command(invocation->arguments, transport->worker_count + 1);
    request->resume_command = command;
    bool succeeded = search_run(request, transport, error);
    free(command);
    return succeeded;
}

static bool run(const Invocation *invocation, Error *error) {
    launcher_follow_python();
    launcher_undo_default_pinning();
    if (launcher_rank() > 0) {
        return relay_run(error);
    }
    SearchRequest request = {.started = clock_monotonic(), .format = invocation->format};
    Experiment *experiment = invocation_load_experiment(invocation, error);
    bool succeeded = experiment != NULL && experiment_check_search(experiment, error);
    if (succeeded) {
        char *default_store = text_format("%s.db", experiment->name);
        request.experiment = experiment;
        request.store_path = store_option ? store_option : default_store;
        keep_stored_method(experiment, request.store_path);
        succeeded = search(invocation, &request, error);
        free(default_store);
    } else {
        workers_release();
    }
    experiment_free(experiment);
    return succeeded;
}

const Command search_command = {
    .name = "search",
    .operands = "EXPERIMENT",
    .summary = "Start a search, or resume the one in the store",
    .min_operands = 1,
    .max_operands = 1,
    .takes = TAKES_SET | TAKES_FORMAT,
    .options = options,
    .run = run,
};
