#include "model/workflow/detector/peers.h"

#include <stdlib.h>
#include <string.h>

static bool same_stem(const char *a, const char *b) {
    static const char digits[] = "0123456789";
    size_t length = strcspn(a, digits);
    return length == strcspn(b, digits) && strncmp(a, b, length) == 0;
}

PeerGroups peer_groups_make(const Dag *dag) {
    PeerGroups peers = {dag->job_count, 0, memory_new(dag->job_count, sizeof(int)),
                        memory_new(dag->job_count, sizeof(int))};
    // The jobs are sorted by name, so peers stand together.
    for (int job = 0; job < dag->job_count; job++) {
        peers.group_count += job == 0 || !same_stem(dag->keys[job - 1], dag->keys[job]);
        peers.groups[job] = peers.group_count - 1;
        peers.sizes[peers.group_count - 1]++;
    }
    return peers;
}

void peer_groups_free(PeerGroups *peers) {
    free(peers->groups);
    free(peers->sizes);
}
