// Workers behind the other ranks of an MPI job: worker N is behind rank N + 1.
#include "transport/mpi/ranks.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/os/signals.h"
#include "transport/mpi/world.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define LONGEST_PAUSE 0.005
#define QUIT_SECONDS 4.0

typedef struct {
    Transport transport;
    World *world;
    double last_exchange;
    // A thread sends the heartbeats, so that workers stay while the master waits for a slow disk.
    pthread_t heartbeat_thread;
    pthread_mutex_t lock; // of `world` and `closing`
    pthread_cond_t closed;
    bool closing;
} RankTransport;

static void *send_heartbeats(void *context) {
    RankTransport *ranks = context;
    pthread_mutex_lock(&ranks->lock);
    while (!ranks->closing) {
        for (int rank = 1; rank < world_size(ranks->world); rank++) {
            world_send_heartbeat(ranks->world, rank);
        }
        struct timespec next;
        clock_gettime(CLOCK_MONOTONIC, &next);
        next.tv_sec += (time_t)HEARTBEAT_SECONDS;
        pthread_cond_timedwait(&ranks->closed, &ranks->lock, &next);
    }
    pthread_mutex_unlock(&ranks->lock);
    return NULL;
}

static void ranks_send(Transport *transport, int worker, const Message *message) {
    RankTransport *ranks = (RankTransport *)transport;
    pthread_mutex_lock(&ranks->lock);
    world_send(ranks->world, worker + 1, message);
    pthread_mutex_unlock(&ranks->lock);
    ranks->last_exchange = clock_monotonic();
}

static bool ranks_receive(Transport *transport, double seconds, int *worker, Message *message) {
    RankTransport *ranks = (RankTransport *)transport;
    SignalRequest request = signals_request();
    double deadline = clock_monotonic() + seconds;
    while (true) {
        int rank;
        pthread_mutex_lock(&ranks->lock);
        bool received = world_receive(ranks->world, &rank, message);
        pthread_mutex_unlock(&ranks->lock);
        double now = clock_monotonic();
        if (received) {
            *worker = rank - 1;
            return true;
        }
        if (now >= deadline || signals_request() != request) {
            return false;
        }
        clock_sleep(fmin(deadline - now, world_pause(now - ranks->last_exchange, LONGEST_PAUSE)));
    }
}

// False if one of them does not answer.
static bool ask_workers_to_quit(Transport *transport) {
    for (int worker = 0; worker < transport->worker_count; worker++) {
        ranks_send(transport, worker, &(Message){.type = MESSAGE_QUIT});
    }
    int remaining = transport->worker_count;
    double deadline = clock_monotonic() + QUIT_SECONDS;
    while (remaining > 0 && clock_monotonic() < deadline) {
        int worker;
        Message message;
        if (ranks_receive(transport, deadline - clock_monotonic(), &worker, &message) &&
            message.type == MESSAGE_QUIT) {
            remaining--;
        }
    }
    return remaining == 0;
}

static void ranks_close(Transport *transport) {
    RankTransport *ranks = (RankTransport *)transport;
    pthread_mutex_lock(&ranks->lock);
    ranks->closing = true;
    pthread_cond_signal(&ranks->closed);
    pthread_mutex_unlock(&ranks->lock);
    pthread_join(ranks->heartbeat_thread, NULL);

    bool all_answered = ask_workers_to_quit(transport);
    if (!all_answered) {
        log_warning("some ranks do not answer, so the job will end with MPI_Abort");
    }
    world_close(ranks->world, all_answered ? ENDING_TOGETHER : ENDING_BY_FORCE);
    free(transport->places);
    free(ranks);
}

Transport *transport_open_ranks(Error *error) {
    signals_watch();
    World *world = world_open(error);
    if (world == NULL) {
        return NULL;
    }
    int worker_count = world_size(world) - 1;
    RankTransport *ranks = memory_new(1, sizeof *ranks);
    ranks->transport = (Transport){
        .worker_count = worker_count,
        .places = memory_copy(world_places(world) + 1, worker_count, sizeof(Placement)),
        .send = ranks_send,
        .receive = ranks_receive,
        .close = ranks_close,
    };
    ranks->world = world;
    pthread_mutex_init(&ranks->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&ranks->closed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    if (pthread_create(&ranks->heartbeat_thread, NULL, send_heartbeats, ranks) != 0) {
        error_set(error, ERROR_FAILURE, "cannot start a thread for heartbeats");
        world_close(world, ENDING_BY_FORCE);
        free(ranks->transport.places);
        free(ranks);
        return NULL;
    }
    return &ranks->transport;
}
