#include "master/pool/process_pool.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/os/signals.h"
#include "transport/launcher.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// mpirun aborts a job whose rank has died, and tells nobody which. It is the one that does not
// answer within this share of the time between the others' SIGTERM and their SIGKILL.
#define ROLL_CALL_SHARE 0.4

typedef enum {
    WORKER_EXPECTED, // has not said hello yet
    WORKER_PRESENT,  // the scheduler counts on it
    WORKER_LOST,     // the scheduler has given up on it and its trial
} PoolWorkerState;

typedef struct {
    PoolWorkerState state;
    int trial; // whose result it owes, or 0
    double last_heard;
    double answer_due;    // after the job was told to stop, on the monotonic clock; or 0
    bool was_interrupted; // by its last message
} PoolWorker;

typedef struct {
    Pool pool;
    Transport *transport;
    const SearchSettings *settings;
    char *saved_experiment;
    uint64_t fingerprint;
    PoolWorker *workers;
    // Silence is measured on a clock that stands still while the master is not listening.
    double listening_time;
    double last_listened;
    double next_silence_check;
    int restarted; // the worker whose JOINED is due, or -1
    Message message;
    char warnings[4096]; // those given so far; any beyond this many bytes are dropped
} ProcessPool;

static double process_pool_now(Pool *pool) {
    (void)pool;
    return clock_monotonic();
}

static void process_pool_submit(Pool *pool, int worker, const TrialRequest *request) {
    ProcessPool *processes = (ProcessPool *)pool;
    char *text = json_print(request->parameters);
    processes->workers[worker].trial = request->trial;
    Message message = {
        .type = MESSAGE_TRIAL,
        .trial = request->trial,
        .earlier = request->earlier,
        .text = text,
        .folder = request->folder,
    };
    processes->transport->send(processes->transport, worker, &message);
    free(text);
}

static void process_pool_cancel(Pool *pool, int worker) {
    ProcessPool *processes = (ProcessPool *)pool;
    Message cancel = {.type = MESSAGE_CANCEL, .trial = processes->workers[worker].trial};
    if (cancel.trial != 0) {
        processes->transport->send(processes->transport, worker, &cancel);
    }
}

static void process_pool_interrupt(Pool *pool, int worker, double grace) {
    ProcessPool *processes = (ProcessPool *)pool;
    Message interrupt = {.type = MESSAGE_INTERRUPT,
                         .trial = processes->workers[worker].trial,
                         .grace = grace,
                         .follows_signal = signals_request() == REQUEST_STOP};
    if (interrupt.trial != 0) {
        if (interrupt.follows_signal && launcher_is_parent()) {
            processes->workers[worker].answer_due =
                clock_monotonic() + ROLL_CALL_SHARE * launcher_kill_delay();
        }
        processes->transport->send(processes->transport, worker, &interrupt);
    }
}

static void send_setup(ProcessPool *processes, int worker) {
    Transport *transport = processes->transport;
    Message setup = {
        .type = MESSAGE_SETUP,
        .cpu_share = placement_cpu_share(transport->places, transport->worker_count, worker),
        .gpu_position = placement_gpu_position(transport->places, worker),
        .master_timeout = 2 * processes->settings->heartbeat_timeout,
        .grace = processes->settings->grace,
        .fingerprint = processes->fingerprint,
        .text = processes->saved_experiment,
    };
    if (processes->settings->threads > 0) {
        setup.cpu_share.threads = processes->settings->threads;
    }
    transport->send(transport, worker, &setup);
}

static bool announce(ProcessPool *processes, int worker, const char *why_lost, PoolEvent *event) {
    processes->workers[worker].state = why_lost ? WORKER_LOST : WORKER_PRESENT;
    event->type = why_lost ? POOL_LOST : POOL_JOINED;
    event->worker = worker;
    event->host = processes->transport->places[worker].host;
    event->failure = why_lost;
    event->interrupted = processes->workers[worker].was_interrupted;
    return true;
}

static bool take_hello(ProcessPool *processes, int worker, PoolEvent *event) {
    send_setup(processes, worker);
    processes->workers[worker].trial = 0;
    if (processes->workers[worker].state != WORKER_PRESENT) {
        return announce(processes, worker, NULL, event);
    }
    processes->restarted = worker;
    return announce(processes, worker, "died, and has been started again", event);
}

// The lines that no trial has given before, or NULL.
static const char *take_new_warnings(ProcessPool *processes, const char *lines) {
    char *given = processes->warnings;
    size_t start = strlen(given), end = start;
    while (lines != NULL && *lines != '\0') {
        size_t length = strcspn(lines, "\n");
        if (memmem(given, end, lines, length) == NULL &&
            end + length + 1 < sizeof processes->warnings) {
            end += sprintf(given + end, "\n%.*s", (int)length, lines);
        }
        lines += length + (lines[length] == '\n');
    }
    return end > start ? given + start + 1 : NULL;
}

static bool take_message(ProcessPool *processes, int worker, PoolEvent *event) {
    const Message *message = &processes->message;
    PoolWorker *known = &processes->workers[worker];
    known->last_heard = processes->listening_time;
    known->answer_due = 0;
    if (message->type == MESSAGE_HELLO) {
        return take_hello(processes, worker, event);
    }
    known->was_interrupted = message->interrupted || message->type == MESSAGE_GONE;
    if (message->type == MESSAGE_GONE) {
        return known->state != WORKER_LOST &&
               announce(processes, worker, "was told to stop by a signal", event);
    }
    bool is_about_trial = message->type != MESSAGE_HEARTBEAT && message->trial == known->trial;
    if (is_about_trial && message->type == MESSAGE_RESULT) {
        known->trial = 0;
    }
    if (known->state == WORKER_LOST) {
        // Its trial has gone to another worker, so a late result only shows that it is free.
        return known->trial == 0 && announce(processes, worker, NULL, event);
    }
    if (!is_about_trial) {
        return false;
    }
    event->type = message->type == MESSAGE_RESULT ? POOL_RESULT : POOL_STEP;
    event->worker = worker;
    event->step = message->step;
    event->metrics = message->metrics;
    event->failure = message->failure;
    event->log = message->text;
    event->attributes = message->attributes;
    event->notes = message->notes;
    event->warning = take_new_warnings(processes, message->warning);
    event->has_folder = message->has_folder;
    event->interrupted = message->interrupted;
    return true;
}

static bool find_silent_worker(ProcessPool *processes, PoolEvent *event) {
    if (processes->listening_time < processes->next_silence_check &&
        signals_request() != REQUEST_STOP) {
        return false;
    }
    double too_old = processes->listening_time - processes->settings->heartbeat_timeout;
    for (int worker = 0; worker < processes->pool.worker_count; worker++) {
        const PoolWorker *known = &processes->workers[worker];
        if (known->state != WORKER_LOST && known->answer_due > 0 &&
            clock_monotonic() > known->answer_due) {
            return announce(processes, worker, "has died, so the launcher is ending the job",
                            event);
        }
        if (known->state != WORKER_LOST && known->last_heard < too_old) {
            process_pool_cancel(&processes->pool, worker);
            return announce(processes, worker, "has stopped answering", event);
        }
    }
    processes->next_silence_check = processes->listening_time + HEARTBEAT_SECONDS / 4;
    return false;
}

static bool process_pool_wait(Pool *pool, double seconds, PoolEvent *event) {
    ProcessPool *processes = (ProcessPool *)pool;
    Transport *transport = processes->transport;
    int worker = processes->restarted;
    if (worker >= 0) {
        processes->restarted = -1;
        return announce(processes, worker, NULL, event);
    }
    for (seconds = fmin(seconds, HEARTBEAT_SECONDS / 4);; seconds = 0) {
        bool received = transport->receive(transport, seconds, &worker, &processes->message);
        double now = clock_monotonic();
        processes->listening_time += fmin(now - processes->last_listened, HEARTBEAT_SECONDS / 2);
        processes->last_listened = now;
        if (received && take_message(processes, worker, event)) {
            return true;
        }
        // Nobody is judged silent while messages are waiting to be read.
        if (!received) {
            return find_silent_worker(processes, event);
        }
    }
}

static void process_pool_close(Pool *pool) {
    ProcessPool *processes = (ProcessPool *)pool;
    processes->transport->close(processes->transport);
    free(processes->workers);
    free(processes->saved_experiment);
    free(processes);
}

Pool *process_pool_create(Transport *transport, const Experiment *experiment,
                          const DataSummary *data) {
    ProcessPool *processes = memory_new(1, sizeof *processes);
    processes->pool = (Pool){
        .worker_count = transport->worker_count,
        .now = process_pool_now,
        .submit = process_pool_submit,
        .cancel = process_pool_cancel,
        .interrupt = process_pool_interrupt,
        .wait = process_pool_wait,
        .close = process_pool_close,
    };
    processes->transport = transport;
    processes->settings = &experiment->search;
    processes->saved_experiment = experiment_save(experiment);
    processes->fingerprint = data->fingerprint;
    processes->workers = memory_new(transport->worker_count, sizeof *processes->workers);
    processes->last_listened = clock_monotonic();
    processes->restarted = -1;
    return &processes->pool;
}
