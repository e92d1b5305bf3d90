// Workers that are children of this process.
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/os/process.h"
#include "common/os/signals.h"
#include "transport/channel.h"
#include "transport/transport.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// Enough for a worker to end its trial, and within the second that mpirun allows.
#define CLOSING_SECONDS 0.6

typedef struct {
    Channel channel;
    bool has_sent;
} LocalWorker;

typedef struct {
    Transport transport;
    LocalWorker *workers;
    pid_t *processes;      // 0 where there is none
    struct pollfd *polled; // one for each worker, then one for signals
    int next;              // the first worker not yet heard since the last poll
} LocalTransport;

static bool start_worker(LocalTransport *local, int worker, Error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return error_fail(error, "cannot start worker %d: %s", worker + 1, strerror(errno));
    }
    ProcessPlan plan = {
        .program = PROCESS_OWN_PROGRAM,
        .arguments = (const char *const[]){"wfhps", "worker", NULL},
        .descriptors = {ends[1], -1, STDERR_FILENO, -1},
    };
    pid_t process = process_start(&plan, error);
    close(ends[1]);
    if (process < 0) {
        close(ends[0]);
        return error_context(error, "worker %d", worker + 1);
    }
    local->workers[worker] = (LocalWorker){.channel = {.socket = ends[0]}};
    local->processes[worker] = process;
    local->polled[worker] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    return true;
}

static void replace_worker(LocalTransport *local, int worker) {
    channel_close(&local->workers[worker].channel);
    local->polled[worker] = (struct pollfd){.fd = -1};
    process_await(local->processes[worker], CLOSING_SECONDS);
    local->processes[worker] = 0;
    process_kill_descendants(local->processes, local->transport.worker_count);

    // One that died before it spoke would only do so again.
    Error error;
    if (local->workers[worker].has_sent && signals_request() != REQUEST_STOP &&
        !start_worker(local, worker, &error)) {
        log_warning("%s", error.message);
    }
}

static void local_send(Transport *transport, int worker, const Message *message) {
    channel_send(&((LocalTransport *)transport)->workers[worker].channel, message);
}

// Goes through the workers that the last poll found ready. Each is read once, and then heard out,
// so that a talkative one starves no other.
static bool take_ready(LocalTransport *local, int *worker, Message *message) {
    for (; local->next < local->transport.worker_count; local->next++) {
        LocalWorker *ready = &local->workers[local->next];
        if (local->polled[local->next].revents != 0) {
            local->polled[local->next].revents = 0;
            if (!channel_read(&ready->channel)) {
                replace_worker(local, local->next);
                if (signals_request() == REQUEST_STOP) {
                    *worker = local->next;
                    *message = (Message){.type = MESSAGE_GONE};
                    return true;
                }
            }
        }
        if (inbox_take(&ready->channel.inbox, message)) {
            ready->has_sent = true;
            *worker = local->next;
            return true;
        }
    }
    return false;
}

static bool local_receive(Transport *transport, double seconds, int *worker, Message *message) {
    LocalTransport *local = (LocalTransport *)transport;
    if (take_ready(local, worker, message)) {
        return true;
    }
    process_poll(local->polled, transport->worker_count + 1, seconds);
    if (local->polled[transport->worker_count].revents != 0) {
        signals_acknowledge();
    }
    local->next = 0;
    return take_ready(local, worker, message);
}

static void local_close(Transport *transport) {
    LocalTransport *local = (LocalTransport *)transport;
    for (int worker = 0; worker < transport->worker_count; worker++) {
        if (local->processes[worker] != 0) {
            channel_close(&local->workers[worker].channel);
        }
    }
    double deadline = clock_monotonic() + CLOSING_SECONDS;
    for (int worker = 0; worker < transport->worker_count; worker++) {
        if (local->processes[worker] != 0) {
            process_await(local->processes[worker], deadline - clock_monotonic());
        }
    }
    process_kill_descendants(NULL, 0);
    free(local->polled);
    free(local->processes);
    free(local->workers);
    free(transport->places);
    free(local);
}

Transport *transport_open_local(int worker_count, Error *error) {
    signals_watch();
    LocalTransport *local = memory_new(1, sizeof *local);
    local->transport = (Transport){
        .worker_count = worker_count,
        .places = memory_new(worker_count, sizeof(Placement)),
        .send = local_send,
        .receive = local_receive,
        .close = local_close,
    };
    local->workers = memory_new(worker_count, sizeof *local->workers);
    local->processes = memory_new(worker_count, sizeof *local->processes);
    local->polled = memory_new(worker_count + 1, sizeof *local->polled);
    local->polled[worker_count] = (struct pollfd){.fd = signals_descriptor(), .events = POLLIN};
    for (int worker = 0; worker < worker_count; worker++) {
        local->transport.places[worker] = placement_here();
        if (!start_worker(local, worker, error)) {
            local_close(&local->transport);
            return NULL;
        }
    }
    return &local->transport;
}
