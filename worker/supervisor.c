#include "worker/supervisor.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/utf8.h"
#include "common/os/process.h"
#include "common/os/signals.h"
#include "worker/program.h"
#include "worker/protocol.h"
#include "worker/trial_log.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// Between asking a program to stop and killing it.
#define TERMINATE_SECONDS 1.0
#define INTERRUPT_SECONDS 5.0
#define CLOSING_SECONDS 0.3
// A persistent program has this long, or trial_time if that is longer, to read its first trial.
#define STARTUP_SECONDS 60.0
#define STARTUP_POLL_SECONDS 0.005

// Of a longer curve every second step is passed on, then every third, and so on.
enum { STEPS_PER_STRIDE = 2000 };

typedef struct {
    int trial; // 0 when there is none
    cJSON *parameters;
    double started;
    bool starting_up; // a new persistent program has yet to read the trial, which is not timed
    bool reused;      // the program has served a trial before
    bool answered;    // a persistent program has printed the result
    bool interrupted;
    double kill_time; // infinite until it is asked to stop
    long step_count;
    Metrics metrics;
    bool has_reported;
    Error failure;   // the first cause, if `kind` is set
    Error malformed; // likewise, if the last report was
} RunningAttempt;

struct Supervisor {
    const WorkerConfig *worker_config;
    Channel *master;
    bool persistent;
    Program program;
    RunningAttempt attempt;
    TrialLog log;
    char line[2 * PROTOCOL_MAX_LINE];
    size_t line_length;
};

Supervisor *supervisor_create(const WorkerConfig *worker_config, Channel *master) {
    Supervisor *supervisor = memory_new(1, sizeof *supervisor);
    supervisor->worker_config = worker_config;
    supervisor->master = master;
    supervisor->persistent = program_is_persistent(worker_config->experiment);
    supervisor->program = PROGRAM_NONE;
    return supervisor;
}

void supervisor_free(Supervisor *supervisor) {
    Program *program = &supervisor->program;
    if (program->process != 0) {
        // An idle program learns from the end of its input that there are no more trials.
        if (supervisor->attempt.trial != 0) {
            program_terminate(program);
        }
        program_close_input(program);
        process_await(program->process, CLOSING_SECONDS);
        program_kill(program);
    }
    program_close_streams(program);
    cJSON_Delete(supervisor->attempt.parameters);
    free(supervisor);
}

static void fail(RunningAttempt *attempt, const char *reason) {
    if (attempt->failure.kind == ERROR_NONE) {
        error_set(&attempt->failure, ERROR_FAILURE, "%s", reason);
    }
}

static bool is_stopping(const RunningAttempt *attempt) {
    return isfinite(attempt->kill_time);
}

static void terminate(Supervisor *supervisor) {
    program_terminate(&supervisor->program);
    supervisor->attempt.kill_time = clock_monotonic() + TERMINATE_SECONDS;
}

static void send_metrics(Supervisor *supervisor, Message *message) {
    const RunningAttempt *attempt = &supervisor->attempt;
    message->trial = attempt->trial;
    message->metrics = attempt->metrics;
    for (int i = 0; i < message->metrics.count; i++) {
        char *name = message->metrics.items[i].name;
        utf8_repair(name, strlen(name));
    }
    metrics_set(&message->metrics, "seconds", clock_monotonic() - attempt->started);
    channel_send(supervisor->master, message);
}

static void take_report(Supervisor *supervisor, const Report *report) {
    RunningAttempt *attempt = &supervisor->attempt;
    attempt->malformed.kind = ERROR_NONE;
    attempt->has_reported = true;
    if (report->failure[0] != '\0') {
        fail(attempt, report->failure);
    }
    // An empty report lets the last step stand as the result.
    if (report->metrics.count > 0) {
        attempt->metrics = report->metrics;
    }
    if (report->step == NO_STEP) {
        attempt->answered = supervisor->persistent;
        return;
    }
    long stride = 1 + attempt->step_count / STEPS_PER_STRIDE;
    if (attempt->step_count++ % stride == 0 && (!is_stopping(attempt) || attempt->interrupted)) {
        send_metrics(supervisor, &(Message){.type = MESSAGE_STEP, .step = report->step});
    }
}

static void take_malformed_report(Supervisor *supervisor, const Error *fault) {
    RunningAttempt *attempt = &supervisor->attempt;
    attempt->malformed = *fault;
    // It may have been the result, after which the program would wait for us for ever.
    if (supervisor->persistent && supervisor->program.process != 0 && !is_stopping(attempt)) {
        fail(attempt, fault->message);
        terminate(supervisor);
    }
}

// Takes the first `length` bytes of the line.
static void take_line(Supervisor *supervisor, size_t length) {
    RunningAttempt *attempt = &supervisor->attempt;
    Report report;
    Error fault;
    LineKind kind = protocol_parse_line(supervisor->line, length, &report, &fault);
    // What a persistent program prints between two trials belongs to neither.
    if (kind != LINE_LOG &&
        (attempt->answered || program_has_unread_request(&supervisor->program))) {
        kind = LINE_LOG;
    }
    if (kind == LINE_REPORT) {
        take_report(supervisor, &report);
    } else {
        trial_log_add(&supervisor->log, supervisor->line, length);
    }
    if (kind == LINE_MALFORMED) {
        take_malformed_report(supervisor, &fault);
    }
    supervisor->line_length -= length;
    memmove(supervisor->line, supervisor->line + length, supervisor->line_length);
}

static void take_output(Supervisor *supervisor, const char *bytes, size_t size) {
    while (size > 0) {
        size_t room = sizeof supervisor->line - supervisor->line_length;
        size_t count = size < room ? size : room;
        const char *line_break = memchr(bytes, '\n', count);
        count = line_break ? (size_t)(line_break + 1 - bytes) : count;
        memcpy(supervisor->line + supervisor->line_length, bytes, count);
        supervisor->line_length += count;
        if (line_break != NULL) {
            take_line(supervisor, supervisor->line_length);
        } else if (count == room) {
            // The second half may hold the start of a report, after a long progress bar.
            take_line(supervisor, PROTOCOL_MAX_LINE);
        }
        bytes += count;
        size -= count;
    }
}

// False if there was nothing to read.
static bool read_stream(Supervisor *supervisor, int *stream) {
    char bytes[65536];
    ssize_t count = *stream >= 0 ? read(*stream, bytes, sizeof bytes) : -1;
    if (count == 0) {
        close(*stream);
        *stream = -1;
    } else if (count > 0 && stream == &supervisor->program.output) {
        take_output(supervisor, bytes, count);
    } else if (count > 0) {
        trial_log_add(&supervisor->log, bytes, count);
    }
    return count > 0;
}

static bool read_streams(Supervisor *supervisor) {
    bool had_output = read_stream(supervisor, &supervisor->program.output);
    return read_stream(supervisor, &supervisor->program.errors) || had_output;
}

static void send_result(Supervisor *supervisor) {
    RunningAttempt *attempt = &supervisor->attempt;
    if (attempt->malformed.kind != ERROR_NONE) {
        fail(attempt, attempt->malformed.message);
    }
    if (!attempt->has_reported) {
        fail(attempt, "no result: its standard output has no line such as wfhps: {\"loss\": 0.5}");
    }
    utf8_repair(attempt->failure.message, strlen(attempt->failure.message));
    char *log = trial_log_text(&supervisor->log);
    Message result = {
        .type = MESSAGE_RESULT,
        .text = log,
        .interrupted = attempt->interrupted,
        .failure = attempt->failure.kind != ERROR_NONE && !attempt->interrupted
                       ? attempt->failure.message
                       : NULL,
    };
    // When a whole job is told to stop, how its trials end is no fault of theirs.
    if (signals_request() != REQUEST_STOP) {
        send_metrics(supervisor, &result);
    }
    free(log);
    cJSON_Delete(attempt->parameters);
    *attempt = (RunningAttempt){0};
}

static void launch(Supervisor *supervisor) {
    RunningAttempt *attempt = &supervisor->attempt;
    Program *program = &supervisor->program;
    attempt->started = clock_monotonic();
    attempt->reused = program->process != 0;
    attempt->starting_up = supervisor->persistent && !attempt->reused;
    if (!attempt->reused && !program_start(program, supervisor->worker_config, attempt->trial,
                                           attempt->parameters, &attempt->failure)) {
        send_result(supervisor);
    } else if (supervisor->persistent) {
        program_request(program, supervisor->worker_config, attempt->trial, attempt->parameters);
    }
}

void supervisor_start(Supervisor *supervisor, int trial, const char *parameters) {
    supervisor->attempt = (RunningAttempt){
        .trial = trial,
        .parameters = memory_check(json_restore(parameters)),
        .kill_time = INFINITY,
    };
    supervisor->log.size = 0;
    launch(supervisor);
}

void supervisor_cancel(Supervisor *supervisor, int trial) {
    RunningAttempt *attempt = &supervisor->attempt;
    if (attempt->trial != trial || is_stopping(attempt)) {
        return;
    }
    if (supervisor->persistent) {
        program_interrupt(&supervisor->program);
        attempt->kill_time = clock_monotonic() + INTERRUPT_SECONDS;
    } else {
        terminate(supervisor);
    }
}

void supervisor_interrupt(Supervisor *supervisor, int trial, double grace) {
    RunningAttempt *attempt = &supervisor->attempt;
    if (attempt->trial != trial) {
        return;
    }
    if (!is_stopping(attempt)) {
        attempt->interrupted = true;
        program_terminate(&supervisor->program);
    }
    attempt->kill_time = fmin(attempt->kill_time, clock_monotonic() + grace);
}

static void explain_status(RunningAttempt *attempt, int status) {
    char reason[128];
    if (WIFSIGNALED(status)) {
        snprintf(reason, sizeof reason, "crashed with signal %d (%s)%s", WTERMSIG(status),
                 strsignal(WTERMSIG(status)),
                 WTERMSIG(status) == SIGKILL ? ", perhaps out of memory" : "");
        fail(attempt, reason);
    } else if (WEXITSTATUS(status) != 0) {
        snprintf(reason, sizeof reason, "exited with status %d", WEXITSTATUS(status));
        fail(attempt, reason);
    }
}

// A batch system signals every process of a job, and may reach the program before it reaches us.
static void await_own_signal(const RunningAttempt *attempt, int status) {
    bool terminated =
        WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM : WEXITSTATUS(status) == 128 + SIGTERM;
    if (terminated && !is_stopping(attempt) && signals_request() != REQUEST_STOP) {
        clock_sleep(0.25);
    }
}

static void finish_program(Supervisor *supervisor) {
    RunningAttempt *attempt = &supervisor->attempt;
    int status = program_kill(&supervisor->program);
    while (read_streams(supervisor)) {
    }
    take_line(supervisor, supervisor->line_length);
    bool never_began = attempt->reused && program_has_unread_request(&supervisor->program);
    program_close_streams(&supervisor->program);
    if (never_began && !is_stopping(attempt)) {
        launch(supervisor);
        return;
    }
    if (!attempt->answered) {
        await_own_signal(attempt, status);
        explain_status(attempt, status);
    }
    send_result(supervisor);
}

static double time_limit(const Supervisor *supervisor) {
    double limit = supervisor->worker_config->experiment->search.trial_time;
    if (limit == 0) {
        return INFINITY;
    }
    return supervisor->attempt.starting_up ? fmax(limit, STARTUP_SECONDS) : limit;
}

double supervisor_prepare_poll(const Supervisor *supervisor, struct pollfd *polled) {
    const RunningAttempt *attempt = &supervisor->attempt;
    bool running = attempt->trial != 0;
    polled[0] = (struct pollfd){.fd = running ? supervisor->program.output : -1, .events = POLLIN};
    polled[1] = (struct pollfd){.fd = running ? supervisor->program.errors : -1, .events = POLLIN};
    if (!running) {
        return INFINITY;
    }
    if (attempt->starting_up) {
        return STARTUP_POLL_SECONDS;
    }
    double due =
        is_stopping(attempt) ? attempt->kill_time : attempt->started + time_limit(supervisor);
    return due - clock_monotonic();
}

void supervisor_advance(Supervisor *supervisor) {
    RunningAttempt *attempt = &supervisor->attempt;
    if (attempt->trial == 0) {
        return;
    }
    double now = clock_monotonic();
    if (attempt->starting_up && !program_has_unread_request(&supervisor->program)) {
        attempt->starting_up = false;
        attempt->started = fmax(attempt->started, now - STARTUP_POLL_SECONDS);
    }
    read_streams(supervisor);
    if (process_await(supervisor->program.process, 0) || now >= attempt->kill_time) {
        finish_program(supervisor);
    } else if (attempt->answered) {
        send_result(supervisor);
    } else if (!is_stopping(attempt) && now >= attempt->started + time_limit(supervisor)) {
        char reason[128];
        snprintf(reason, sizeof reason, "timed out after %s (search.trial_time)",
                 clock_format_duration(time_limit(supervisor)).text);
        fail(attempt, reason);
        terminate(supervisor);
    }
}
