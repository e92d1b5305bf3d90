#include "worker/worker.h"

#include "common/base/clock.h"
#include "common/os/process.h"
#include "common/os/signals.h"
#include "worker/supervisor.h"

#include <math.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Channel master;
    WorkerConfig worker_config;
    Supervisor *supervisor; // NULL until the setup arrives
    double next_heartbeat;
    struct pollfd polled[2 + SUPERVISOR_POLL_COUNT];
} WorkerProcess;

static bool handle_message(WorkerProcess *worker, const Message *message, Error *error) {
    if (worker->supervisor == NULL) {
        // Anything before the setup was meant for a worker that we replace.
        if (message->type != MESSAGE_SETUP) {
            return true;
        }
        if (!worker_config_read(&worker->worker_config, message, error)) {
            return false;
        }
        worker->supervisor = supervisor_create(&worker->worker_config, &worker->master);
    } else if (message->type == MESSAGE_TRIAL) {
        supervisor_start(worker->supervisor, message);
    } else if (message->type == MESSAGE_CANCEL) {
        supervisor_cancel(worker->supervisor, message->trial);
    } else if (message->type == MESSAGE_INTERRUPT) {
        supervisor_interrupt(worker->supervisor, message->trial, message->grace,
                             message->follows_signal);
    }
    return true;
}

// Returns whether the master's side has something for us.
static bool wait_for_events(WorkerProcess *worker) {
    struct pollfd *polled = worker->polled;
    polled[0] = (struct pollfd){.fd = worker->master.socket, .events = POLLIN};
    polled[1] = (struct pollfd){.fd = signals_descriptor(), .events = POLLIN};
    if (worker->supervisor == NULL) {
        process_poll(polled, 2, INFINITY);
    } else {
        double seconds = supervisor_prepare_poll(worker->supervisor, polled + 2);
        seconds = fmin(seconds, worker->next_heartbeat - clock_monotonic());
        process_poll(polled, COUNT_OF(worker->polled), seconds);
    }
    if (polled[1].revents != 0) {
        signals_acknowledge();
    }
    return polled[0].revents != 0;
}

static bool serve(WorkerProcess *worker, Error *error) {
    channel_send(&worker->master, &(Message){.type = MESSAGE_HELLO});
    // After a signal to stop, a running trial still has its time to save.
    while (signals_request() != REQUEST_STOP ||
           (worker->supervisor != NULL && supervisor_is_busy(worker->supervisor))) {
        if (wait_for_events(worker) && !channel_read(&worker->master)) {
            break;
        }
        Message message;
        while (inbox_take(&worker->master.inbox, &message)) {
            if (!handle_message(worker, &message, error)) {
                return false;
            }
        }
        if (worker->supervisor == NULL) {
            continue;
        }
        supervisor_advance(worker->supervisor, worker->polled + 2);
        if (clock_monotonic() >= worker->next_heartbeat) {
            channel_send(&worker->master, &(Message){.type = MESSAGE_HEARTBEAT});
            worker->next_heartbeat = clock_monotonic() + HEARTBEAT_SECONDS;
        }
    }
    return true;
}

bool worker_run(Error *error) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        return error_usage(error, "only a search starts this command");
    }
    // Without "wfhps" in its name it survives `killall -9 wfhps` for long enough to clear up.
    prctl(PR_SET_NAME, "trial-keeper");
    signals_watch();
    WorkerProcess worker = {.master = {.socket = STDIN_FILENO}};
    bool succeeded = serve(&worker, error);
    if (worker.supervisor != NULL) {
        supervisor_free(worker.supervisor);
        experiment_free(worker.worker_config.experiment);
    }
    channel_close(&worker.master);
    return succeeded;
}
