#include "cli/workers.h"

#include "common/base/log.h"
#include "transport/launcher.h"
#include "transport/mpi/ranks.h"

#include <math.h>

enum { MAX_LOCAL_WORKERS = 4096 };

int workers_option = OPTION_UNSET;

static Transport *open_transport(const Experiment *experiment, Error *error) {
    if (launcher_rank() == 0) {
        if (workers_option != OPTION_UNSET) {
            log_warning("--workers is ignored under a launcher, where the ranks are the workers");
        }
        return transport_open_ranks(error);
    }
    if (workers_option == OPTION_UNSET) {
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

Transport *workers_open(const Experiment *experiment, Error *error) {
    Transport *transport = open_transport(experiment, error);
    if (transport && !placement_check_gpus(transport->places, transport->worker_count,
                                           experiment->search.gpus, error)) {
        transport->close(transport);
        return NULL;
    }
    return transport;
}

void workers_release(void) {
    Error unrelated;
    Transport *ranks = launcher_rank() == 0 ? transport_open_ranks(&unrelated) : NULL;
    if (ranks != NULL) {
        ranks->close(ranks);
    }
}
