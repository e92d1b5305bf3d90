#include "transport/mpi/world.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "transport/build_id.h"
#include "transport/mpi/library.h"
#include "transport/mpi/watchdog.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    // Below every network's eager limit, so a sender that dies cannot leave a piece half received.
    PIECE_SIZE = 2048,
    TAG = 1,
    FINALIZE_SECONDS = 20,
};

typedef struct {
    Inbox inbox;
    MPI_Request heartbeat;
    bool unreachable; // a piece was not sent, so what followed it would make no sense
} PeerRank;

// The first thing that each rank sends. Every build must keep this layout, so that rank 0 can name
// the ranks of any other.
typedef struct {
    char host[68];
    uint32_t build;
    char unused[128];
} RankIdentity;

typedef struct {
    MPI_Request request;
    int rank;
    char *bytes;
} OutgoingPiece;

struct World {
    int size;
    PeerRank *peers;
    Placement *places;
    int last_sender;
    MPI_Request receive;
    char piece[PIECE_SIZE];
    // The pieces on their way out.
    OutgoingPiece *sends;
    int send_count;
    size_t send_capacity;
};

// MPI may read a heartbeat's bytes until the process ends.
static char *heartbeat_bytes;
static size_t heartbeat_size;

static bool check(int code, const char *call, Error *error) {
    if (code == MPI_SUCCESS) {
        return true;
    }
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return error_fail(error, "%s failed: %s", call, text);
}

// The rank then hears no more from us, and each side's timeout takes its course.
static bool check_send(World *world, int rank, int code) {
    Error error;
    bool sent = check(code, "sending", &error);
    if (!sent && !world->peers[rank].unreachable) {
        log_warning("MPI rank %d is out of reach: %s", rank, error.message);
        world->peers[rank].unreachable = true;
    }
    return sent;
}

static bool expect_piece(World *world, Error *error) {
    int code = MPI_Irecv(world->piece, PIECE_SIZE, MPI_BYTE, MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD,
                         &world->receive);
    if (code != MPI_SUCCESS) {
        world->receive = MPI_REQUEST_NULL;
    }
    return check(code, "MPI_Irecv", error);
}

static bool gather(const void *own, void *all, int size, Error *error) {
    return check(MPI_Gather(own, size, MPI_BYTE, all, size, MPI_BYTE, 0, MPI_COMM_WORLD),
                 "MPI_Gather", error);
}

// Only rank 0 can tell. The others wait for its word, or for it to end the job.
static bool check_builds(const World *world, int own_rank, Error *error) {
    RankIdentity own = {.build = build_id()};
    gethostname(own.host, sizeof own.host - 1);
    RankIdentity *all = memory_new(world->size, sizeof *all);
    bool same = gather(&own, all, sizeof own, error);
    for (int rank = 1; same && own_rank == 0 && rank < world->size; rank++) {
        same = all[rank].build == own.build ||
               error_fail(error,
                          "rank %d on %.64s runs another build of wfhps than rank 0 on %s. Every "
                          "host needs the same program file",
                          rank, all[rank].host, own.host);
    }
    free(all);
    char go_on = 1;
    return same && check(MPI_Bcast(&go_on, 1, MPI_BYTE, 0, MPI_COMM_WORLD), "MPI_Bcast", error);
}

static bool connect_ranks(World *world, int thread_level, Error *error) {
    int rank;
    int size;
    if (!check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN),
               "MPI_Comm_set_errhandler", error) ||
        !check(MPI_Comm_rank(MPI_COMM_WORLD, &rank), "MPI_Comm_rank", error) ||
        !check(MPI_Comm_size(MPI_COMM_WORLD, &size), "MPI_Comm_size", error)) {
        return false;
    }
    if (size == 1) {
        return error_fail(error,
                          "the ranks cannot see each other: start them with the mpirun of the MPI "
                          "that wfhps was built with, or with srun --mpi=pmix");
    }
    // Rank 0 sends its heartbeats from a second thread.
    if (rank == 0 && thread_level < MPI_THREAD_SERIALIZED) {
        return error_fail(error, "this MPI does not offer the thread level MPI_THREAD_SERIALIZED, "
                                 "which wfhps needs");
    }
    world->size = size;
    world->peers = memory_new(size, sizeof *world->peers);
    for (int peer = 0; peer < size; peer++) {
        world->peers[peer].heartbeat = MPI_REQUEST_NULL;
    }
    world->places = memory_new(size, sizeof *world->places);
    Placement here = placement_here();
    return check_builds(world, rank, error) && gather(&here, world->places, sizeof here, error) &&
           expect_piece(world, error);
}

World *world_open(Error *error) {
    if (!library_load_mpi(error)) {
        return NULL;
    }
    startup_watchdog_start();
    int thread_level;
    int code = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &thread_level);
    if (code != MPI_SUCCESS) {
        startup_watchdog_stop();
        error_set(error, ERROR_FAILURE, "MPI did not start: MPI_Init_thread returned %d", code);
        return NULL;
    }
    World *world = memory_new(1, sizeof *world);
    world->receive = MPI_REQUEST_NULL;
    bool connected = connect_ranks(world, thread_level, error);
    startup_watchdog_stop();
    if (!connected) {
        world_close(world, ENDING_BY_FORCE);
        return NULL;
    }
    heartbeat_bytes = message_encode(&(Message){.type = MESSAGE_HEARTBEAT}, &heartbeat_size);
    return world;
}

int world_size(const World *world) {
    return world->size;
}

const Placement *world_places(const World *world) {
    return world->places;
}

static void release_sent_pieces(World *world) {
    int kept = 0;
    for (int i = 0; i < world->send_count; i++) {
        OutgoingPiece *piece = &world->sends[i];
        int done;
        check_send(world, piece->rank, MPI_Test(&piece->request, &done, MPI_STATUS_IGNORE));
        if (piece->request == MPI_REQUEST_NULL) {
            free(piece->bytes);
        } else {
            world->sends[kept++] = *piece;
        }
    }
    world->send_count = kept;
}

static void send_piece(World *world, int rank, const char *bytes, size_t size) {
    world->sends = memory_reserve(world->sends, &world->send_capacity, world->send_count + 1,
                                  sizeof(OutgoingPiece));
    OutgoingPiece *piece = &world->sends[world->send_count++];
    *piece = (OutgoingPiece){.rank = rank, .bytes = memory_copy(bytes, size, 1)};
    int code =
        MPI_Isend(piece->bytes, (int)size, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, &piece->request);
    if (!check_send(world, rank, code)) {
        piece->request = MPI_REQUEST_NULL;
    }
}

void world_send(World *world, int rank, const Message *message) {
    size_t size;
    char *bytes = message_encode(message, &size);
    for (size_t sent = 0; sent < size && !world->peers[rank].unreachable; sent += PIECE_SIZE) {
        send_piece(world, rank, bytes + sent, size - sent < PIECE_SIZE ? size - sent : PIECE_SIZE);
    }
    free(bytes);
}

void world_send_heartbeat(World *world, int rank) {
    MPI_Request *heartbeat = &world->peers[rank].heartbeat;
    int taken = 0;
    if (!world->peers[rank].unreachable &&
        check_send(world, rank, MPI_Test(heartbeat, &taken, MPI_STATUS_IGNORE)) && taken) {
        check_send(world, rank,
                   MPI_Issend(heartbeat_bytes, (int)heartbeat_size, MPI_BYTE, rank, TAG,
                              MPI_COMM_WORLD, heartbeat));
    }
}

static bool receive_piece(World *world) {
    int arrived = 0;
    MPI_Status status;
    bool is_expected = world->receive != MPI_REQUEST_NULL;
    int outcome = MPI_Test(&world->receive, &arrived, &status);
    int size = 0;
    bool received = outcome == MPI_SUCCESS && arrived && is_expected &&
                    MPI_Get_count(&status, MPI_BYTE, &size) == MPI_SUCCESS;
    if (received) {
        world->last_sender = status.MPI_SOURCE;
        inbox_add(&world->peers[world->last_sender].inbox, world->piece, size);
    }
    // Under Open MPI 5's --with-ft ulfm, nothing is received until a rank's death is acknowledged.
    if (outcome != MPI_SUCCESS && library_failure_acknowledger()) {
        library_failure_acknowledger()(MPI_COMM_WORLD);
    }
    if (world->receive == MPI_REQUEST_NULL) {
        // The next call tries again, and lasting silence ends the search with its own message.
        Error ignored;
        expect_piece(world, &ignored);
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
    if (world->receive != MPI_REQUEST_NULL) {
        MPI_Cancel(&world->receive);
        MPI_Request_free(&world->receive);
    }
    chosen_ending = ending;
    on_exit(finalize, NULL);

    // Pieces that are still on their way remain MPI's.
    for (int rank = 0; rank < world->size; rank++) {
        inbox_free(&world->peers[rank].inbox);
    }
    free(world->sends);
    free(world->places);
    free(world->peers);
    free(world);
}
