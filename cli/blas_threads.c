// OpenBLAS starts a thread for every core as it is loaded, and wfhps uses none of them. With three
// processes for each core of a large host, they would pass the user's process limit. So the process
// seems to have one core until its libraries have started.
#include <sched.h>

static cpu_set_t allowed_cores;

static void narrow_to_one_core(void) {
    cpu_set_t current;
    CPU_ZERO(&current);
    CPU_SET(sched_getcpu(), &current);
    if (sched_getaffinity(0, sizeof allowed_cores, &allowed_cores) == 0) {
        sched_setaffinity(0, sizeof current, &current);
    }
}

__attribute__((used, section(".preinit_array"))) static void (*const before_libraries)(void) =
    narrow_to_one_core;

__attribute__((constructor)) static void after_libraries(void) {
    sched_setaffinity(0, sizeof allowed_cores, &allowed_cores);
}
