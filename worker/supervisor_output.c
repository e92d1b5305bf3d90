// From what a trial's program writes to what the master is told.
#include "common/base/json.h"
#include "common/base/utf8.h"
#include "worker/awake_clock.h"
#include "worker/supervisor_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// How long the real report may take to follow what another process printed in its place.
#define CONTEST_SECONDS 0.1
#define CORRECTION_SECONDS 1.0

// A process that floods a stream must not keep the worker from its other work.
enum { READS_PER_TURN = 64, TURNS_TO_READ_ALL = 64 };

double supervisor_seconds(const Supervisor *supervisor) {
    const RunningAttempt *attempt = &supervisor->attempt;
    double earlier = attempt->reports.continues ? attempt->reports.earlier.seconds : 0;
    return earlier + fmin(awake_clock_now(), attempt->ended) - attempt->started;
}

static void send_metrics(Supervisor *supervisor, Message *message, const Metrics *metrics) {
    message->trial = supervisor->attempt.trial.number;
    message->metrics = *metrics;
    for (int i = 0; i < message->metrics.count; i++) {
        char *name = message->metrics.items[i].name;
        utf8_repair(name, strlen(name));
    }
    metrics_set(&message->metrics, "seconds", supervisor_seconds(supervisor));
    channel_send(supervisor->master, message);
}

static char *repaired(char *text) {
    utf8_repair(text, strlen(text));
    return text;
}

// With the notes, so that no step is stored without the parameters that led to it.
static void send_step(Supervisor *supervisor, const Report *report) {
    AttemptReports *reports = &supervisor->attempt.reports;
    char *notes = reports->has_unsent_notes ? repaired(json_print(reports->notes)) : NULL;
    reports->has_unsent_notes = false;
    send_metrics(supervisor, &(Message){.type = MESSAGE_STEP, .step = report->step, .notes = notes},
                 &report->metrics);
    free(notes);
}

static bool is_settling(const RunningAttempt *attempt) {
    return isfinite(attempt->settle_time);
}

static bool has_answered(const Supervisor *supervisor) {
    return supervisor->program.settings.persistent && supervisor->attempt.reports.has_ended;
}

// What a persistent program reports between two trials belongs to neither.
static bool is_stray(const Supervisor *supervisor, const Report *report, ReportSource source) {
    const RunningAttempt *attempt = &supervisor->attempt;
    const AttemptReports *reports = &attempt->reports;
    if (attempt->phase != PHASE_RUNNING || !has_answered(supervisor)) {
        return attempt->phase != PHASE_RUNNING;
    }
    // It may have been written before the answer, and read after it.
    if (source != reports->ending_source) {
        return report->step == NO_STEP && source == FROM_OUTPUT;
    }
    const char *objective = goals_outcome_metric(&supervisor->experiment->goals, 0);
    bool is_whole = reports->result_step == NO_STEP && objective != NULL &&
                    metrics_has(&reports->metrics, objective);
    return is_whole || !is_settling(attempt);
}

static void take_report(Supervisor *supervisor, const Report *report, ReportSource source,
                        bool contestable) {
    RunningAttempt *attempt = &supervisor->attempt;
    AttemptReports *reports = &attempt->reports;
    if (is_stray(supervisor, report, source)) {
        if (report->metrics.count > 0) {
            attempt_reports_warn(reports, "a report between two trials was ignored; a persistent "
                                          "program's first report without \"step\" ends its trial");
        }
        return;
    }
    reports->has_ended &= source != reports->ending_source;
    bool is_step = attempt_reports_add(reports, report, source);
    attempt->settle_time =
        contestable && has_answered(supervisor) ? awake_clock_now() + CONTEST_SECONDS : INFINITY;
    bool is_stopping = isfinite(attempt->kill_time) && !attempt->interrupted;
    if (is_step && !is_stopping) {
        send_step(supervisor, report);
    }
}

static void take_fault(Supervisor *supervisor, const Error *fault, ReportSource source,
                       bool may_be_last) {
    RunningAttempt *attempt = &supervisor->attempt;
    if (attempt->phase != PHASE_RUNNING || (has_answered(supervisor) && !is_settling(attempt))) {
        return;
    }
    attempt->reports.faults[source] = *fault;
    // It may have been the result, after which the program would wait for us for ever.
    if (supervisor->program.settings.persistent && may_be_last && !is_settling(attempt)) {
        attempt->settle_time = awake_clock_now() + CORRECTION_SECONDS;
    }
}

static void take_printed_report(void *supervisor, const Report *report, bool contestable) {
    take_report(supervisor, report, FROM_OUTPUT, contestable);
}

static void take_filed_report(void *supervisor, const Report *report, bool contestable) {
    take_report(supervisor, report, FROM_FILE, contestable);
}

static void take_printed_fault(void *supervisor, const Error *fault, bool may_be_last) {
    take_fault(supervisor, fault, FROM_OUTPUT, may_be_last);
}

static void take_filed_fault(void *supervisor, const Error *fault, bool may_be_last) {
    take_fault(supervisor, fault, FROM_FILE, may_be_last);
}

static void take_log(void *context, const char *bytes, size_t size) {
    Supervisor *supervisor = context;
    trial_log_add(&supervisor->files.log, bytes, size);
}

ReportListener supervisor_listener(Supervisor *supervisor, ReportSource source) {
    return source == FROM_FILE
               ? (ReportListener){supervisor, take_filed_report, take_filed_fault, take_log}
               : (ReportListener){supervisor, take_printed_report, take_printed_fault, take_log};
}

// False if there was nothing to read.
static bool read_stream(Supervisor *supervisor, int *stream) {
    char bytes[65536];
    ssize_t count = *stream >= 0 ? read(*stream, bytes, sizeof bytes) : -1;
    if (count == 0) {
        close(*stream);
        *stream = -1;
    } else if (count > 0 && stream == &supervisor->program.output) {
        output_reader_add(supervisor->output, bytes, count);
    } else if (count > 0) {
        take_log(supervisor, bytes, count);
    }
    return count > 0;
}

bool supervisor_read_streams(Supervisor *supervisor) {
    int reads = 0;
    while (reads < READS_PER_TURN && read_stream(supervisor, &supervisor->program.output)) {
        reads++;
    }
    return read_stream(supervisor, &supervisor->program.errors) || reads == READS_PER_TURN;
}

void supervisor_read_all(Supervisor *supervisor) {
    for (int turn = 0; turn < TURNS_TO_READ_ALL && supervisor_read_streams(supervisor); turn++) {
    }
    if (supervisor->files.reports != NULL) {
        report_file_read(supervisor->files.reports, supervisor->program.process == 0);
    }
}

void supervisor_send_result(Supervisor *supervisor) {
    RunningAttempt *attempt = &supervisor->attempt;
    AttemptReports *reports = &attempt->reports;
    bool failed = reports->failure.kind != ERROR_NONE && !attempt->interrupted;
    char *log = trial_log_text(&supervisor->files.log);
    char *attributes = reports->attributes ? repaired(json_print(reports->attributes)) : NULL;
    char *notes = reports->notes ? repaired(json_print(reports->notes)) : NULL;
    Message result = {
        .type = MESSAGE_RESULT,
        .interrupted = attempt->interrupted,
        .has_folder = trial_files_end(&supervisor->files, attempt->interrupted),
        .text = log,
        .failure = failed ? repaired(reports->failure.message) : NULL,
        .attributes = attributes,
        .notes = notes,
        .warning = reports->warnings[0] != '\0' ? repaired(reports->warnings) : NULL,
    };
    send_metrics(supervisor, &result, &reports->metrics);
    free(notes);
    free(attributes);
    free(log);
    attempt_reports_free(reports);
    cJSON_Delete(attempt->parameters);
    attempt->parameters = NULL;
    free(attempt->checkpoint_folder);
    attempt->checkpoint_folder = NULL;
    attempt->phase = PHASE_IDLE;
}
