// Messages between MPI ranks. No call waits for another rank once the world is open, because a
// launcher that outlives a dead rank tells nobody about it. One thread at a time may use it.
#pragma once

#include "common/base/error.h"
#include "transport/placement.h"

typedef struct World World;

// Starts MPI. Every rank must call it, once.
World *world_open(Error *error);

typedef enum {
    ENDING_TOGETHER,
    ENDING_ALONE,    // without waiting for the others
    ENDING_BY_FORCE, // with them, since a frozen rank would keep the launcher waiting for ever
} WorldEnding;

// Frees it. MPI ends only when the process exits, because the first rank to end may take the
// others with it.
void world_close(World *world, WorldEnding ending);

int world_size(const World *world);
// By rank. Only rank 0 knows them.
const Placement *world_places(const World *world);

void world_send(World *world, int rank, const Message *message);
// Sends a heartbeat, unless the rank has yet to take the one before.
void world_send_heartbeat(World *world, int rank);
// The message's texts are valid until the next call.
bool world_receive(World *world, int *rank, Message *message);

// How long to sleep between calls of world_receive, since MPI's own waiting spins. A reply is most
// likely soon after the last exchange, `quiet` seconds ago.
double world_pause(double quiet, double longest);
