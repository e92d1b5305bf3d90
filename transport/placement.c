#include "transport/placement.h"

#include "common/base/text.h"

#include <unistd.h>

Placement placement_here(void) {
    Placement place = {0};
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
