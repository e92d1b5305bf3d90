#include "master/report/status.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/table/query.h"
#include "master/report/summary.h"
#include "master/results/results_private.h"
#include "master/study/pausing.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { FAILURE_KINDS = 5, RUNNING_SHOWN = 16 };

typedef struct {
    int trials[TRIAL_FAILED + 1]; // by state
    int finished, queued, excluded;
    int budget;          // 0 for none
    int retries;         // outside it
    int workers;         // of the latest run
    double use;          // the share of their time spent on trials
    double seconds_left; // NaN if unknown
    int best_trial;      // by the first objective; 0 for none
    double best;
    bool may_pause;
} SearchStatus;

static void count_trials(Results *results, SearchStatus *status) {
    sqlite3_stmt *rows =
        database_prepare(results->database, "SELECT state, count(*) FROM _trials GROUP BY 1", NULL);
    while (database_step(results->database, rows)) {
        TrialState state = results_read_state(results, rows, 0);
        status->trials[state] += sqlite3_column_int(rows, 1);
        status->finished += trial_is_finished(state) ? sqlite3_column_int(rows, 1) : 0;
    }
}

#define OF_THIS_RUN " WHERE run = (SELECT max(run) FROM _runs)"

// At this run's pace so far, and within its time limit.
static double estimate_seconds_left(Results *results, const SearchStatus *status) {
    const SearchSettings *search = &results->experiment->search;
    double elapsed = results->run.heartbeat - results->run.started;
    double done =
        database_number(results->database, "SELECT count(finished) FROM _trials" OF_THIS_RUN);
    double to_do = (double)status->budget + status->retries - status->finished;
    double by_trials = status->budget && done > 0 ? to_do * elapsed / done : NAN;
    double left = fmin(by_trials, search->time > 0 ? search->time - elapsed : NAN);
    return left < 0 ? 0 : left;
}

static int count_rows(Database *database, const char *source) {
    char *sql = text_format("SELECT count(*) FROM %s", source);
    int count = (int)fmax(database_number(database, sql), 0);
    free(sql);
    return count;
}

static bool read_status(Results *results, SearchStatus *status, Error *error) {
    Database *database = results->database;
    *status = (SearchStatus){.seconds_left = NAN, .best = NAN};
    count_trials(results, status);
    status->may_pause = pausing_is_possible(results->experiment);
    status->budget = results_budget(results);
    status->retries = results_retry_count(results);
    status->queued = count_rows(database, "requests WHERE trial ISNULL");
    status->excluded = count_rows(database, "exclusions");
    double workers =
        database_number(database, "SELECT count(DISTINCT worker) FROM _worker_periods" OF_THIS_RUN);
    status->workers = (int)fmax(workers, 0);
    status->use =
        database_number(database, "SELECT total(busy) FROM _attempts" OF_THIS_RUN) /
        database_number(database, "SELECT sum(coalesce(departed, heartbeat) - joined) FROM "
                                  "_worker_periods JOIN _runs USING (run)" OF_THIS_RUN);
    if (results->run.state == RUN_LIVE && !results->run.drain_ordered) {
        status->seconds_left = estimate_seconds_left(results, status);
    }
    double best = database_number(database, "SELECT trial FROM best");
    StoredTrial trial;
    if (best > 0) {
        if (!results_trial(results, (int)best, &trial, error)) {
            return false;
        }
        status->best_trial = trial.number;
        status->best = metrics_get(&trial.metrics, results->experiment->goals.objectives[0].metric);
        stored_trial_free(&trial);
    }
    return database_check(database, error);
}

static Rows *open_rows(FILE *out, RowFormat format) {
    static const char *const columns[] = {
        "name",        "state",      "reason",       "host",   "process", "heartbeat",  "running",
        "interrupted", "complete",   "pruned",       "failed", "budget",  "best_trial", "best",
        "workers",     "worker_use", "seconds_left", "queued", "excluded"};
    return rows_open(out, format, columns, COUNT_OF(columns));
}

static void print_row(Rows *rows, const Results *results, const SearchStatus *status) {
    const StoredRun *run = &results->run;
    int budget = status->budget;
    rows_text(rows, results->experiment->name);
    rows_text(rows, run_state_names[run->state]);
    rows_text(rows, run->reason[0] ? run->reason : NULL);
    rows_text(rows, run->host);
    rows_integer(rows, run->process);
    rows_text(rows, clock_format_time(run->heartbeat).text);
    for (int state = 0; state < COUNT_OF(status->trials); state++) {
        rows_integer(rows, status->trials[state]);
    }
    rows_number(rows, budget ? (double)budget : NAN);
    rows_number(rows, status->best_trial ? (double)status->best_trial : NAN);
    rows_number(rows, status->best);
    rows_integer(rows, status->workers);
    rows_number(rows, status->use);
    rows_number(rows, status->seconds_left);
    rows_integer(rows, status->queued);
    rows_integer(rows, status->excluded);
    rows_flush(rows);
}

static char *describe_run(const StoredRun *run) {
    ClockText ago = clock_format_duration(fmax(0, clock_wall() - run->heartbeat));
    switch (run->state) {
    case RUN_LIVE:
        return text_format("live: process %d on %s, running for %s%s", run->process, run->host,
                           clock_format_duration(fmax(0, clock_wall() - run->started)).text,
                           run->drain_ordered ? ", draining" : "");
    case RUN_SILENT:
        return text_format(
            "silent: process %d on %s holds the store, but was last heard from %s ago",
            run->process, run->host, ago.text);
    case RUN_STOPPED:
        return text_format("stopped %s ago (reason: %s)", ago.text, run->reason);
    default:
        return text_format("dead: process %d on %s was last heard from %s ago. Run the same search "
                           "again to resume",
                           run->process, run->host, ago.text);
    }
}

static void print_line(FILE *out, const char *label, const char *text) {
    char *printable = text_printable(text);
    fprintf(out, "%-9s%s\n", label, printable);
    free(printable);
}

static void print_progress(FILE *out, const SearchStatus *status) {
    fprintf(out, "Trials   %d", status->finished);
    if (status->budget) {
        fprintf(out, " of %ld", (long)status->budget + status->retries);
    }
    fprintf(out, " finished (%d complete, %d pruned, %d failed), %d running",
            status->trials[TRIAL_COMPLETE], status->trials[TRIAL_PRUNED],
            status->trials[TRIAL_FAILED], status->trials[TRIAL_RUNNING]);
    if (status->trials[TRIAL_INTERRUPTED]) {
        fprintf(out, ", %d %s", status->trials[TRIAL_INTERRUPTED],
                status->may_pause ? "paused or interrupted" : "interrupted");
    }
    if (status->queued) {
        fprintf(out, ", %d queued", status->queued);
    }
    if (status->excluded) {
        fprintf(out, ", %d excluded", status->excluded);
    }
    if (!isnan(status->seconds_left)) {
        fprintf(out, "; about %s left", clock_format_duration(status->seconds_left).text);
    }
    fprintf(out, "\nWorkers  %d", status->workers);
    if (isfinite(status->use)) {
        fprintf(out, ", busy %.0f%% of the time", 100 * fmin(status->use, 1));
    }
    fputc('\n', out);
}

// The oldest first, since a trial that hangs is among them.
static void print_running(FILE *out, Results *results, int count) {
    const char *objective = results->experiment->goals.objectives[0].metric;
    const char *const columns[] = {"trial", "worker", "host", "for", "step", objective};
    fputs("\nRunning\n", out);
    sqlite3_stmt *row = database_prepare(
        results->database,
        "SELECT trial, worker, (SELECT host FROM _worker_periods p WHERE p.run = t.run AND "
        "p.worker = t.worker ORDER BY period DESC), heartbeat - t.started, "
        "(SELECT max(step) FROM _steps s WHERE s.trial = t.trial) "
        "FROM _trials t JOIN _runs USING (run) WHERE state = 'running' ORDER BY 4 DESC, 1 LIMIT ?",
        NULL);
    sqlite3_bind_int(row, 1, RUNNING_SHOWN);
    Rows *rows = rows_open(out, ROWS_TABLE, columns, COUNT_OF(columns));
    while (database_step(results->database, row)) {
        Metrics report;
        results_last_report(results, sqlite3_column_int(row, 0), &report);
        double seconds = column_number(row, 3) + fmax(0, clock_wall() - results->run.heartbeat);
        for (int column = 0; column < 3; column++) {
            query_print_cell(rows, row, column);
        }
        rows_text(rows, clock_format_duration(seconds).text);
        query_print_cell(rows, row, 4);
        rows_number(rows, metrics_get(&report, objective));
    }
    rows_close(rows);
    if (count > RUNNING_SHOWN) {
        fprintf(out, "and %d more\n", count - RUNNING_SHOWN);
    }
}

static void print_failure(void *rows, const FailureKind *kind) {
    rows_integer(rows, kind->count);
    rows_integer(rows, kind->latest);
    rows_text(rows, kind->reason);
}

static bool print_page(FILE *out, Results *results, const SearchStatus *status, Error *error) {
    char *state = describe_run(&results->run);
    print_line(out, "Search", results->experiment->name);
    print_line(out, "State", state);
    free(state);
    print_progress(out, status);
    if (status->trials[TRIAL_RUNNING]) {
        print_running(out, results, status->trials[TRIAL_RUNNING]);
    }
    if (status->best_trial) {
        fputs(results->experiment->goals.objective_count > 1 ? "\nFront\n" : "\nBest\n", out);
        if (!summary_print(results, out, ROWS_TABLE, error)) {
            return false;
        }
    }
    if (!status->trials[TRIAL_FAILED]) {
        return true;
    }
    fputs("\nCommonest failures\n", out);
    static const char *const columns[] = {"trials", "latest", "reason"};
    Rows *rows = rows_open(out, ROWS_TABLE, columns, COUNT_OF(columns));
    bool ok = results_each_failure_kind(results, FAILURE_KINDS, print_failure, rows, error);
    rows_close(rows);
    return ok;
}

// A page unless there are `rows`.
static bool print_once(Results *results, FILE *out, Rows *rows, Error *error) {
    SearchStatus status;
    if (!read_status(results, &status, error)) {
        return false;
    }
    if (!rows) {
        return print_page(out, results, &status, error);
    }
    print_row(rows, results, &status);
    return true;
}

bool status_print(Results *results, FILE *out, RowFormat format, Error *error) {
    Rows *rows = format == ROWS_TABLE ? NULL : open_rows(out, format);
    bool ok = print_once(results, out, rows, error);
    if (rows) {
        rows_close(rows);
    }
    return ok;
}

bool status_watch(const char *path, double interval, FILE *out, RowFormat format, Error *error) {
    Rows *rows = format == ROWS_TABLE ? NULL : open_rows(out, format);
    bool ok;
    for (int shown = 0;; shown++) {
        Results *results = results_open(path, error);
        if (results && !rows && isatty(fileno(out))) {
            fputs("\033[H\033[J", out);
        } else if (results && !rows && shown > 0) {
            fputc('\n', out);
        }
        ok = results && print_once(results, out, rows, error);
        bool goes_on = ok && results_has_master(results);
        results_close(results);
        if (fflush(out) != 0 || !goes_on) {
            break;
        }
        clock_sleep(interval);
    }
    if (rows) {
        rows_close(rows);
    }
    return ok;
}
