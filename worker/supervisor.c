#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/os/process.h"
#include "common/os/signals.h"
#include "worker/awake_clock.h"
#include "worker/supervisor_state.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

// Between asking a program to stop and killing it, when it has nothing to save.
#define TERMINATE_SECONDS 1.0
#define CLOSING_SECONDS 0.3
// What makes the master interrupt may be a signal to the whole job, which should stay the only one.
#define JOB_SIGNAL_SECONDS 0.1
// A persistent program has this long, or trial_time if that is longer, to read a trial.
#define STARTUP_SECONDS 60.0

enum { POLLED_OUTPUT, POLLED_ERRORS, POLLED_INPUT, POLLED_REPORTS };

Supervisor *supervisor_create(const WorkerConfig *worker_config, Channel *master) {
    awake_clock_start();
    Supervisor *supervisor = memory_new(1, sizeof *supervisor);
    supervisor->experiment = worker_config->experiment;
    supervisor->master = master;
    supervisor->program = program_make(worker_config);
    supervisor->output = output_reader_create(&supervisor->experiment->goals,
                                              supervisor->program.settings.persistent,
                                              supervisor_listener(supervisor, FROM_OUTPUT));
    return supervisor;
}

bool supervisor_is_busy(const Supervisor *supervisor) {
    return supervisor->attempt.phase != PHASE_IDLE;
}

// A signal that has reached us has reached the program too, unless that would have killed it.
static void terminate_once(Program *program) {
    if (signals_request() == REQUEST_STOP && job_signal_is_caught_by(program->process)) {
        program->was_terminated = true;
    }
    program_ask_to_save(program);
}

void supervisor_free(Supervisor *supervisor) {
    Program *program = &supervisor->program;
    RunningAttempt *attempt = &supervisor->attempt;
    // An idle program learns from the end of its input that there are no more trials.
    if (supervisor_is_busy(supervisor)) {
        terminate_once(program);
    }
    program_close_input(program);
    attempt->phase = PHASE_IDLE;
    double deadline = clock_monotonic() + CLOSING_SECONDS;
    while (program->process != 0 && !program_has_exited(program) && clock_monotonic() < deadline) {
        if (!supervisor_read_streams(supervisor)) {
            clock_sleep(0.002);
        }
    }
    program_kill(program);
    supervisor_read_all(supervisor);
    output_reader_finish(supervisor->output);
    program_free(program);
    trial_files_free(&supervisor->files);
    output_reader_free(supervisor->output);
    attempt_reports_free(&attempt->reports);
    cJSON_Delete(attempt->parameters);
    free(attempt->checkpoint_folder);
    free(supervisor);
}

static bool is_stopping(const RunningAttempt *attempt) {
    return isfinite(attempt->kill_time);
}

static void terminate(Supervisor *supervisor) {
    program_terminate(&supervisor->program);
    supervisor->attempt.kill_time = awake_clock_now() + TERMINATE_SECONDS;
}

static void launch(Supervisor *supervisor) {
    RunningAttempt *attempt = &supervisor->attempt;
    Program *program = &supervisor->program;
    if (program->process != 0 && program_has_exited(program)) {
        program_kill(program);
        program_close_streams(program);
    }
    attempt->started = awake_clock_now();
    attempt->next_tick = attempt->started + AWAKE_CLOCK_PERIOD;
    attempt->reused = program->process != 0;
    ReportFile *reports = supervisor->files.reports;
    if (reports != NULL && !attempt->reused) {
        report_file_read(reports, true);
        report_file_clear(reports);
    }
    const char *report_path = reports ? report_file_path(reports) : NULL;
    if (!attempt->reused &&
        !program_start(program, &attempt->trial, report_path, &attempt->reports.failure)) {
        supervisor_send_result(supervisor);
        return;
    }
    bool is_known_to_read = !program->settings.persistent || (attempt->reused && !program->command);
    attempt->phase = is_known_to_read ? PHASE_RUNNING : PHASE_OFFERED;
    if (program->settings.persistent) {
        program_offer(program, &attempt->trial);
    }
}

static bool prepare_files(Supervisor *supervisor, const Message *request) {
    RunningAttempt *attempt = &supervisor->attempt;
    TrialFiles *files = &supervisor->files;
    Error *failure = &attempt->reports.failure;
    Error cause;
    bool prepared = trial_files_begin(files, supervisor->program.command ? request->folder : NULL,
                                      request->earlier.count > 0,
                                      supervisor_listener(supervisor, FROM_FILE), &cause) &&
                    (!command_uses(&supervisor->program.settings, "trial.config") ||
                     trial_files_write_config(files, attempt->parameters, &cause));
    if (!prepared) {
        *failure = cause;
    }
    attempt->trial.dir = files->folder;
    attempt->trial.config = files->config_path;
    if (files->temporary != NULL) {
        attempt_reports_warn(&attempt->reports,
                             "its host cannot write beside the store, so trials' "
                             "folders there are in TMPDIR and are not continued");
    }
    return prepared;
}

static void prepare_built_in(Supervisor *supervisor, const Message *request) {
    const Experiment *experiment = supervisor->experiment;
    RunningAttempt *attempt = &supervisor->attempt;
    if (experiment->type->saves_checkpoints && request->folder != NULL) {
        attempt->trial.dir = attempt->checkpoint_folder = text_copy(request->folder);
    }
    // A retry after search.trial_time could not go on for a single step.
    double limit = experiment->search.trial_time;
    if (request->earlier.has_steps && (limit == 0 || request->earlier.seconds < limit)) {
        attempt->trial.earlier_steps = request->earlier.last_step;
    }
}

void supervisor_start(Supervisor *supervisor, const Message *request) {
    RunningAttempt *attempt = &supervisor->attempt;
    cJSON *parameters = memory_check(json_restore(request->text));
    *attempt = (RunningAttempt){
        .trial = {.number = request->trial,
                  .seed = trial_seed(supervisor->experiment->seed, request->trial),
                  .parameters = parameters},
        .parameters = parameters,
        .started = awake_clock_now(),
        .ended = INFINITY,
        .settle_time = INFINITY,
        .terminate_time = INFINITY,
        .kill_time = INFINITY,
    };
    attempt_reports_begin(&attempt->reports, supervisor->experiment, request->earlier);
    if (!prepare_files(supervisor, request)) {
        supervisor_send_result(supervisor);
        return;
    }
    if (supervisor->program.command == NULL) {
        prepare_built_in(supervisor, request);
    }
    launch(supervisor);
}

void supervisor_cancel(Supervisor *supervisor, int trial) {
    RunningAttempt *attempt = &supervisor->attempt;
    if (!supervisor_is_busy(supervisor) || attempt->trial.number != trial) {
        return;
    }
    attempt->cancelled = true;
    if (attempt->phase == PHASE_HELD || is_stopping(attempt)) {
        return;
    }
    if (supervisor->program.settings.persistent && attempt->phase == PHASE_RUNNING) {
        program_interrupt(&supervisor->program);
        attempt->kill_time = awake_clock_now() + supervisor->program.settings.stop_time;
    } else {
        terminate(supervisor);
    }
}

void supervisor_interrupt(Supervisor *supervisor, int trial, double grace, bool follows_signal) {
    RunningAttempt *attempt = &supervisor->attempt;
    if (!supervisor_is_busy(supervisor) || attempt->trial.number != trial) {
        return;
    }
    if (attempt->phase == PHASE_HELD) {
        attempt->interrupted |= signals_request() == REQUEST_STOP ||
                                job_signal_is_suspected(&supervisor->habits, &attempt->ending);
        return;
    }
    double now = awake_clock_now();
    // A program that has not read its trial has nothing to save.
    grace = attempt->phase == PHASE_OFFERED ? 0 : grace;
    if (!is_stopping(attempt)) {
        // A pause follows a report, and so does the saving that SIGTERM would cut short.
        job_signal_inspect(&supervisor->habits, supervisor->program.process);
        bool waits = follows_signal || !supervisor->habits.catches_sigterm;
        attempt->interrupted = true;
        attempt->terminate_time = now + (waits ? fmin(JOB_SIGNAL_SECONDS, grace / 10) : 0);
    }
    attempt->kill_time = fmin(attempt->kill_time, now + grace);
}

static void explain_status(AttemptReports *reports, int status) {
    if (WIFSIGNALED(status)) {
        attempt_reports_fail(reports, "crashed with signal %d (%s)%s", WTERMSIG(status),
                             strsignal(WTERMSIG(status)),
                             WTERMSIG(status) == SIGKILL ? ", perhaps out of memory" : "");
    } else if (WEXITSTATUS(status) != 0) {
        attempt_reports_fail(reports, "exited with status %d", WEXITSTATUS(status));
    }
}

// `status` is 0 for a persistent program that has answered.
static void end_attempt(Supervisor *supervisor, int status) {
    RunningAttempt *attempt = &supervisor->attempt;
    AttemptReports *reports = &attempt->reports;
    attempt->ended = fmin(attempt->ended, awake_clock_now());
    explain_status(reports, status);
    if (!attempt->interrupted) {
        char *log = trial_log_text(&supervisor->files.log);
        attempt_reports_conclude(reports, log);
        free(log);
    }
    attempt->ending = (ProgramEnding){
        .died_of_sigterm = WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM
                                               : WEXITSTATUS(status) == 128 + SIGTERM,
        .failed = reports->failure.kind != ERROR_NONE,
        .last_step = reports->last_step,
        .seconds = attempt->ended - attempt->started,
    };
    bool is_explained = attempt->interrupted || attempt->cancelled || attempt->timed_out;
    attempt->phase = PHASE_HELD;
    attempt->release_time =
        attempt->ended +
        (is_explained ? 0 : job_signal_delay(&supervisor->habits, &attempt->ending));
}

static void finish_program(Supervisor *supervisor) {
    RunningAttempt *attempt = &supervisor->attempt;
    Program *program = &supervisor->program;
    bool never_began =
        attempt->reused && (attempt->phase == PHASE_OFFERED || program_has_unread_request(program));
    int status = program_kill(program);
    supervisor_read_all(supervisor);
    output_reader_finish(supervisor->output);
    program_close_streams(program);
    if (never_began && !is_stopping(attempt)) {
        attempt->phase = PHASE_OFFERED;
        launch(supervisor);
    } else {
        end_attempt(supervisor,
                    program->settings.persistent && attempt->reports.has_ended ? 0 : status);
    }
}

// A persistent program has ended its trial.
static void take_answer(Supervisor *supervisor) {
    RunningAttempt *attempt = &supervisor->attempt;
    Program *program = &supervisor->program;
    attempt->ended = awake_clock_now();
    if (program->command != NULL) {
        supervisor_read_all(supervisor);
    }
    // An error, such as one on a GPU, may have left the process unable to train.
    if (program->command != NULL && attempt->reports.failure.kind != ERROR_NONE) {
        program_close_input(program);
        attempt->kill_time = attempt->ended + CLOSING_SECONDS;
    } else {
        end_attempt(supervisor, 0);
    }
}

// The program has read the first byte of its trial.
static void begin_request(Supervisor *supervisor) {
    if (supervisor->program.command != NULL) {
        supervisor_read_all(supervisor);
        output_reader_finish(supervisor->output);
    }
    if (supervisor->files.reports != NULL) {
        report_file_read(supervisor->files.reports, true);
        report_file_clear(supervisor->files.reports);
    }
    supervisor->attempt.phase = PHASE_RUNNING;
    supervisor->attempt.started = awake_clock_now();
}

// When the attempt runs out of search.trial_time.
static double time_limit(const Supervisor *supervisor, double *limit) {
    const RunningAttempt *attempt = &supervisor->attempt;
    *limit = supervisor->experiment->search.trial_time;
    if (*limit == 0 || is_stopping(attempt)) {
        return INFINITY;
    }
    // A built-in model shows with its first step whether it has gone on or started again.
    bool has_gone_on = attempt->trial.earlier_steps > 0 && attempt->reports.step_count > 0 &&
                       attempt->reports.continues;
    if (attempt->phase == PHASE_OFFERED) {
        *limit = fmax(*limit, STARTUP_SECONDS);
    } else if (has_gone_on || experiment_resumes(supervisor->experiment)) {
        return attempt->started + *limit - attempt->reports.earlier.seconds;
    }
    return attempt->started + *limit;
}

double supervisor_prepare_poll(const Supervisor *supervisor, struct pollfd *polled) {
    const RunningAttempt *attempt = &supervisor->attempt;
    const Program *program = &supervisor->program;
    for (int i = 0; i < SUPERVISOR_POLL_COUNT; i++) {
        polled[i] = (struct pollfd){.fd = -1, .events = i == POLLED_INPUT ? POLLOUT : POLLIN};
    }
    if (attempt->phase == PHASE_IDLE || attempt->phase == PHASE_HELD) {
        return attempt->phase == PHASE_HELD ? attempt->release_time - awake_clock_now() : INFINITY;
    }
    polled[POLLED_OUTPUT].fd = program->output;
    polled[POLLED_ERRORS].fd = program->errors;
    if (program->request != NULL || (attempt->phase == PHASE_OFFERED && !program->was_terminated)) {
        polled[POLLED_INPUT].fd = program->input;
    }
    if (supervisor->files.reports != NULL) {
        polled[POLLED_REPORTS].fd = report_file_descriptor(supervisor->files.reports);
    }
    double limit;
    double due = fmin(fmin(attempt->next_tick, time_limit(supervisor, &limit)),
                      fmin(attempt->terminate_time, attempt->kill_time));
    return (is_stopping(attempt) ? due : fmin(due, attempt->settle_time)) - awake_clock_now();
}

static void tick(Supervisor *supervisor, double now) {
    RunningAttempt *attempt = &supervisor->attempt;
    attempt->next_tick = now + AWAKE_CLOCK_PERIOD;
    if (supervisor->program.command == NULL) {
        return;
    }
    output_reader_tick(supervisor->output);
    trial_log_flush(&supervisor->files.log);
    // Handlers are installed early, if at all.
    if (attempt->tick_count++ < 16 || attempt->tick_count % 8 == 0) {
        job_signal_inspect(&supervisor->habits, supervisor->program.process);
    }
}

static void exchange(Supervisor *supervisor, const struct pollfd *polled, double now) {
    RunningAttempt *attempt = &supervisor->attempt;
    Program *program = &supervisor->program;
    if (polled[POLLED_INPUT].revents & POLLERR) {
        // It has closed its input, so it can take no trial.
        program_close_input(program);
        program_terminate(program);
    } else if (polled[POLLED_INPUT].revents != 0 && !program_has_unread_request(program)) {
        if (attempt->phase == PHASE_OFFERED) {
            begin_request(supervisor);
        }
        program_send_request(program);
    }
    if (polled[POLLED_OUTPUT].revents != 0 || polled[POLLED_ERRORS].revents != 0) {
        supervisor_read_streams(supervisor);
    }
    bool is_due = now >= attempt->next_tick;
    if (supervisor->files.reports != NULL && (is_due || polled[POLLED_REPORTS].revents != 0)) {
        report_file_read(supervisor->files.reports, false);
    }
    if (is_due) {
        tick(supervisor, now);
    }
}

static void advance_program(Supervisor *supervisor, double now) {
    RunningAttempt *attempt = &supervisor->attempt;
    Program *program = &supervisor->program;
    if (now >= attempt->terminate_time) {
        attempt->terminate_time = INFINITY;
        terminate_once(program);
        program_close_input(program);
    }
    bool is_leaving = program->was_terminated || program->input < 0 || attempt->interrupted;
    bool is_settled = !isfinite(attempt->settle_time) || now >= attempt->settle_time;
    double limit;
    // A wrapper script dies at once, while the program that it started is still saving.
    bool has_ended =
        program_has_exited(program) && !(attempt->interrupted && program_group_is_alive(program));
    if (has_ended || now >= attempt->kill_time) {
        finish_program(supervisor);
    } else if (attempt->reports.has_ended && is_settled && !is_leaving) {
        take_answer(supervisor);
    } else if (now >= attempt->settle_time && !is_stopping(attempt)) {
        attempt_reports_conclude(&attempt->reports, "");
        attempt->timed_out = true;
        terminate(supervisor);
    } else if (now >= time_limit(supervisor, &limit)) {
        attempt_reports_fail(&attempt->reports, "timed out after %s (search.trial_time)",
                             clock_format_duration(limit).text);
        attempt->timed_out = true;
        terminate(supervisor);
    }
}

void supervisor_advance(Supervisor *supervisor, const struct pollfd *polled) {
    RunningAttempt *attempt = &supervisor->attempt;
    if (signals_request() == REQUEST_STOP) {
        supervisor_interrupt(supervisor, attempt->trial.number,
                             supervisor->experiment->search.grace, true);
    }
    if (attempt->phase == PHASE_OFFERED || attempt->phase == PHASE_RUNNING) {
        exchange(supervisor, polled, awake_clock_now());
        advance_program(supervisor, awake_clock_now());
    }
    if (attempt->phase != PHASE_HELD) {
        return;
    }
    attempt->interrupted |= signals_request() == REQUEST_STOP && !is_stopping(attempt);
    if (attempt->interrupted || awake_clock_now() >= attempt->release_time) {
        if (!attempt->interrupted && !attempt->cancelled) {
            job_signal_learn(&supervisor->habits, &attempt->ending);
        }
        supervisor_send_result(supervisor);
    }
}
