#include "master/report/status.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "master/report/summary.h"
#include "master/results/results_private.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { FAILURE_KINDS = 5 };

typedef struct {
    int trials[TRIAL_FAILED + 1]; // by state
    int finished;
    int workers;         // of the latest run
    double use;          // the share of their time spent on trials
    double seconds_left; // NaN if unknown
    int best_trial;      // by the first objective; 0 for none
    double best;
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
static double estimate_seconds_left(Results *results, int finished) {
    const SearchSettings *search = &results->experiment->search;
    double elapsed = results->run.heartbeat - results->run.started;
    double done =
        database_number(results->database, "SELECT count(finished) FROM _trials" OF_THIS_RUN);
    double by_trials =
        search->trials && done > 0 ? (search->trials - finished) * elapsed / done : NAN;
    double left = fmin(by_trials, search->time > 0 ? search->time - elapsed : NAN);
    return left < 0 ? 0 : left;
}

static bool read_status(Results *results, SearchStatus *status, Error *error) {
    Database *database = results->database;
    *status = (SearchStatus){.seconds_left = NAN, .best = NAN};
    count_trials(results, status);
    double workers =
        database_number(database, "SELECT count(DISTINCT worker) FROM _worker_periods" OF_THIS_RUN);
    status->workers = (int)fmax(workers, 0);
    status->use =
        database_number(database, "SELECT total(busy) FROM _attempts" OF_THIS_RUN) /
        database_number(database, "SELECT sum(coalesce(departed, heartbeat) - joined) FROM "
                                  "_worker_periods JOIN _runs USING (run)" OF_THIS_RUN);
    if (results->run.state == RUN_LIVE) {
        status->seconds_left = estimate_seconds_left(results, status->finished);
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
        "name",       "state",       "reason",   "host",       "process",     "heartbeat",
        "running",    "interrupted", "complete", "pruned",     "failed",      "budget",
        "best_trial", "best",        "workers",  "worker_use", "seconds_left"};
    return rows_open(out, format, columns, COUNT_OF(columns));
}

static void print_row(Rows *rows, const Results *results, const SearchStatus *status) {
    const StoredRun *run = &results->run;
    int budget = results->experiment->search.trials;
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
    rows_flush(rows);
}

static char *describe_run(const StoredRun *run) {
    ClockText ago = clock_format_duration(fmax(0, clock_wall() - run->heartbeat));
    switch (run->state) {
    case RUN_LIVE:
        return text_format("live: process %d on %s, running for %s", run->process, run->host,
                           clock_format_duration(fmax(0, clock_wall() - run->started)).text);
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

static void print_progress(FILE *out, const Results *results, const SearchStatus *status) {
    fprintf(out, "Trials   %d", status->finished);
    if (results->experiment->search.trials) {
        fprintf(out, " of %d", results->experiment->search.trials);
    }
    fprintf(out, " finished (%d complete, %d pruned, %d failed), %d running",
            status->trials[TRIAL_COMPLETE], status->trials[TRIAL_PRUNED],
            status->trials[TRIAL_FAILED], status->trials[TRIAL_RUNNING]);
    if (status->trials[TRIAL_INTERRUPTED]) {
        fprintf(out, ", %d interrupted", status->trials[TRIAL_INTERRUPTED]);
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
    print_progress(out, results, status);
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
