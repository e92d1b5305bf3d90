#include "transport/placement.h"

#include "common/base/text.h"

#include <unistd.h>

Placement placement_here(void) {
    Placement place = {.gpus = gpus_here()};
    gethostname(place.host, sizeof place.host - 1);
    sched_getaffinity(0, sizeof place.cores, &place.cores);
    return place;
}

CpuShare placement_cpu_share(const Placement *places, int count, int worker) {
    const Placement *own = &places[worker];
    int local_rank = 0;
    int sharers = 1;
    for (int other = 0; other < count; other++) {
        if (other != worker && text_equal(places[other].host, own->host)) {
            cpu_set_t shared;
            CPU_AND(&shared, &places[other].cores, &own->cores);
            local_rank += other < worker;
            sharers += CPU_COUNT(&shared) > 0;
        }
    }
    int threads = CPU_COUNT(&own->cores) / sharers;
    return (CpuShare){.local_rank = local_rank, .threads = threads > 1 ? threads : 1};
}

int placement_spare_cores(const Placement *master, const Placement *places, int count,
                          int threads) {
    cpu_set_t reached;
    CPU_ZERO(&reached);
    long taken = 0;
    for (int worker = 0; worker < count; worker++) {
        cpu_set_t shared;
        CPU_AND(&shared, &places[worker].cores, &master->cores);
        if (text_equal(places[worker].host, master->host) && CPU_COUNT(&shared) > 0) {
            CPU_OR(&reached, &reached, &shared);
            taken += threads > 0 ? threads : placement_cpu_share(places, count, worker).threads;
        }
    }
    int left = CPU_COUNT(&master->cores) -
               (taken < CPU_COUNT(&reached) ? (int)taken : CPU_COUNT(&reached));
    return left > 1 ? left - 1 : 0;
}

static int count_gpu_sharers(const Placement *places, int count, const Placement *own) {
    int sharers = 0;
    for (int other = 0; other < count; other++) {
        sharers += places[other].gpus.identity == own->gpus.identity &&
                   text_equal(places[other].host, own->host);
    }
    return sharers;
}

int placement_gpu_position(const Placement *places, int worker) {
    return count_gpu_sharers(places, worker, &places[worker]);
}

bool placement_check_gpus(const Placement *places, int count, double share, Error *error) {
    for (const Placement *own = places; share > 0 && own < places + count; own++) {
        int sharers = count_gpu_sharers(places, count, own);
        int capacity = gpus_capacity(own->gpus.count, share);
        if (sharers > capacity) {
            return error_usage(
                error,
                "search.gpus is %g, but this job has %d GPU%s on %s, enough for %d of its %d "
                "worker%s there; ask for more GPUs, %sor lower search.gpus (the devices are those "
                "of CUDA_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES, if set)",
                share, own->gpus.count, own->gpus.count == 1 ? "" : "s", own->host, capacity,
                sharers, sharers == 1 ? "" : "s", capacity > 0 ? "start fewer workers " : "");
        }
    }
    return true;
}
