#include "transport/mpi/world.h"

#include "common/base/clock.h"

#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

enum {
    // Below every network's eager limit, so a sender that dies cannot leave a piece half received.
    PIECE_SIZE = 2048,
    TAG = 1,
    FINALIZE_SECONDS = 20,
};

typedef struct {
    Inbox inbox;
    MPI_Request heartbeat;
} PeerRank;

struct World {
    int size;
    PeerRank *peers;
    Placement *places;
    int last_sender;
    MPI_Request receive;
    char piece[PIECE_SIZE];
    // The pieces on their way out.
    MPI_Request *sends;
    char **send_bytes;
    int send_count;
    size_t send_capacity, bytes_capacity;
};

// MPI may read a heartbeat's bytes until the process ends.
static char *heartbeat_bytes;
static size_t heartbeat_size;

static void expect_piece(World *world) {
    MPI_Irecv(world->piece, PIECE_SIZE, MPI_BYTE, MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD,
              &world->receive);
}

World *world_open(Error *error) {
    int threading;
    int size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size == 1) {
        MPI_Finalize();
        error_set(error, ERROR_FAILURE,
                  "the ranks cannot see each other: start them with the mpirun of the MPI that "
                  "wfhps was built with, or with srun --mpi=pmix");
        return NULL;
    }
    World *world = memory_new(1, sizeof *world);
    world->size = size;
    world->peers = memory_new(size, sizeof *world->peers);
    for (int rank = 0; rank < size; rank++) {
        world->peers[rank].heartbeat = MPI_REQUEST_NULL;
    }
    world->places = memory_new(size, sizeof *world->places);
    Placement here = placement_here();
    MPI_Gather(&here, sizeof here, MPI_BYTE, world->places, sizeof here, MPI_BYTE, 0,
               MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    heartbeat_bytes = message_encode(&(Message){.type = MESSAGE_HEARTBEAT}, &heartbeat_size);
    expect_piece(world);
    return world;
}

int world_size(const World *world) {
    return world->size;
}

const Placement *world_places(const World *world) {
    return world->places;
}

static void release_sent_pieces(World *world) {
    if (world->send_count == 0) {
        return;
    }
    int done_count;
    int *done = memory_new(world->send_count, sizeof *done);
    MPI_Testsome(world->send_count, world->sends, &done_count, done, MPI_STATUSES_IGNORE);
    free(done);
    int kept = 0;
    for (int i = 0; i < world->send_count; i++) {
        if (world->sends[i] == MPI_REQUEST_NULL) {
            free(world->send_bytes[i]);
        } else {
            world->sends[kept] = world->sends[i];
            world->send_bytes[kept++] = world->send_bytes[i];
        }
    }
    world->send_count = kept;
}

static void send_piece(World *world, int rank, const char *bytes, size_t size) {
    int slot = world->send_count++;
    world->sends =
        memory_reserve(world->sends, &world->send_capacity, slot + 1, sizeof(MPI_Request));
    world->send_bytes =
        memory_reserve(world->send_bytes, &world->bytes_capacity, slot + 1, sizeof(char *));
    world->send_bytes[slot] = memory_copy(bytes, size, 1);
    world->sends[slot] = MPI_REQUEST_NULL;
    MPI_Isend(world->send_bytes[slot], (int)size, MPI_BYTE, rank, TAG, MPI_COMM_WORLD,
              &world->sends[slot]);
}

void world_send(World *world, int rank, const Message *message) {
    size_t size;
    char *bytes = message_encode(message, &size);
    for (size_t sent = 0; sent < size; sent += PIECE_SIZE) {
        send_piece(world, rank, bytes + sent, size - sent < PIECE_SIZE ? size - sent : PIECE_SIZE);
    }
    free(bytes);
}

void world_send_heartbeat(World *world, int rank) {
    MPI_Request *heartbeat = &world->peers[rank].heartbeat;
    int taken = 0;
    MPI_Test(heartbeat, &taken, MPI_STATUS_IGNORE);
    if (taken) {
        MPI_Issend(heartbeat_bytes, (int)heartbeat_size, MPI_BYTE, rank, TAG, MPI_COMM_WORLD,
                   heartbeat);
    }
}

static bool receive_piece(World *world) {
    int arrived = 0;
    MPI_Status status;
    int outcome = MPI_Test(&world->receive, &arrived, &status);
    bool received = outcome == MPI_SUCCESS && arrived;
    if (received) {
        int size;
        MPI_Get_count(&status, MPI_BYTE, &size);
        world->last_sender = status.MPI_SOURCE;
        inbox_add(&world->peers[world->last_sender].inbox, world->piece, size);
    }
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
    // Under Open MPI 5's --with-ft ulfm, nothing is received until a rank's death is acknowledged.
    if (outcome != MPI_SUCCESS) {
        MPIX_Comm_failure_ack(MPI_COMM_WORLD);
    }
#endif
    if (world->receive == MPI_REQUEST_NULL) {
        expect_piece(world);
    }
    return received;
}

bool world_receive(World *world, int *rank, Message *message) {
    release_sent_pieces(world);
    // A piece never holds parts of two messages.
    while (receive_piece(world)) {
        if (inbox_take(&world->peers[world->last_sender].inbox, message)) {
            *rank = world->last_sender;
            return true;
        }
    }
    return false;
}

double world_pause(double quiet, double longest) {
    return fmin(fmax(quiet / 8, 100e-6), longest);
}

static volatile sig_atomic_t exit_status;
static WorldEnding chosen_ending;

static void give_up_finalizing(int signal_number) {
    (void)signal_number;
    _exit(exit_status);
}

static void finalize(int status, void *unused) {
    (void)unused;
    fflush(NULL);
    // Either call may wait for a rank that has died since we last heard.
    exit_status = status;
    signal(SIGALRM, give_up_finalizing);
    alarm(FINALIZE_SECONDS);
    if (chosen_ending == ENDING_TOGETHER) {
        MPI_Finalize();
    } else if (chosen_ending == ENDING_BY_FORCE) {
        MPI_Abort(MPI_COMM_WORLD, status);
    }
    _exit(status);
}

void world_close(World *world, WorldEnding ending) {
    double deadline = clock_monotonic() + 0.5;
    while (world->send_count > 0 && clock_monotonic() < deadline) {
        release_sent_pieces(world);
        clock_sleep(0.001);
    }
    MPI_Cancel(&world->receive);
    MPI_Request_free(&world->receive);
    chosen_ending = ending;
    on_exit(finalize, NULL);

    // Pieces that are still on their way remain MPI's.
    for (int rank = 0; rank < world->size; rank++) {
        inbox_free(&world->peers[rank].inbox);
    }
    free(world->sends);
    free(world->send_bytes);
    free(world->places);
    free(world->peers);
    free(world);
}
