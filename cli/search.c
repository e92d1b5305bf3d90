#include "master/search.h"
#include "cli/command.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/job/slurm.h"
#include "transport/launcher.h"
#include "transport/mpi/ranks.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_LOCAL_WORKERS = 4096, UNSET = INT_MIN };

static char *store_option;
static int workers_option = UNSET;
static int join_option;

static const struct poptOption options[] = {
    {"store", '\0', POPT_ARG_STRING, &store_option, 0,
     "where the results go, and are resumed from (default: NAME.db)", "FILE"},
    {"workers", '\0', POPT_ARG_INT, &workers_option, 0,
     "how many local workers to run without mpirun (default: one a core, or as search.gpus allows)",
     "N"},
    {"join", '\0', POPT_ARG_NONE, &join_option, 0,
     "add these workers to the search that holds the store, and take over when it goes", NULL},
    POPT_TABLEEND};

static Transport *open_transport(const Experiment *experiment, Error *error) {
    if (launcher_rank() == 0) {
        if (workers_option != UNSET) {
            log_warning("--workers is ignored under a launcher, where the ranks are the workers");
        }
        return transport_open_ranks(error);
    }
    if (workers_option == UNSET) {
        Placement here = placement_here();
        int threads = experiment->search.threads > 0 ? experiment->search.threads : 1;
        workers_option = CPU_COUNT(&here.cores) > threads ? CPU_COUNT(&here.cores) / threads : 1;
        if (experiment->search.gpus > 0) {
            int capacity = gpus_capacity(here.gpus.count, experiment->search.gpus);
            workers_option = (int)fmax(1, fmin(capacity, MAX_LOCAL_WORKERS));
        }
    }
    if (workers_option < 1 || workers_option > MAX_LOCAL_WORKERS) {
        error_set(error, ERROR_USAGE, "--workers must be from 1 to %d", MAX_LOCAL_WORKERS);
        return NULL;
    }
    return transport_open_local(workers_option, error);
}

// The other ranks are waiting for us, whatever was wrong.
static void release_ranks(void) {
    Error unrelated;
    Transport *ranks = launcher_rank() == 0 ? transport_open_ranks(&unrelated) : NULL;
    if (ranks != NULL) {
        ranks->close(ranks);
    }
}

static bool search(const Invocation *invocation, SearchRequest *request, Error *error) {
    request->allocation_end = slurm_usable_end();
    request->joins = join_option;
    Transport *transport = open_transport(request->experiment, error);
    if (transport == NULL) {
        return false;
    }
    if (!placement_check_gpus(transport->places, transport->worker_count,
                              request->experiment->search.gpus, error)) {
        transport->close(transport);
        return false;
    }
    char *default_store = text_format("%s.db", request->experiment->name);
    char *command = launcher_command(invocation->arguments, transport->worker_count + 1);
    request->store_path = store_option ? store_option : default_store;
    request->resume_command = command;
    bool succeeded = search_run(request, transport, error);
    free(command);
    free(default_store);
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
        request.experiment = experiment;
        succeeded = search(invocation, &request, error);
    } else {
        release_ranks();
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
