#include "master/store/other_masters.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/results/results.h"
#include "master/store/lock.h"

#include <math.h>

static bool read_latest_run(const char *path, StoredRun *run, Error *error) {
    Results *results = results_open(path, error);
    if (results) {
        *run = *results_latest_run(results);
    }
    results_close(results);
    return results;
}

bool other_master_refuse(const char *path, Error *error) {
    StoredRun run;
    if (!read_latest_run(path, &run, error)) {
        return error_fail(error, "%s is in use by another search, which is just starting", path);
    }
    return error_fail(error,
                      "%s is in use by another search: process %d on %s, %slast heard from %s ago. "
                      "Add this job to it with --join, or choose another store with --store",
                      path, run.process, run.host,
                      run.state == RUN_SILENT ? "which is suspended or stalled, " : "",
                      clock_format_duration(fmax(0, clock_wall() - run.heartbeat)).text);
}

static bool wait_for_heartbeat_timeout(const char *path, const StoredRun *run, Error *error) {
    double wait = LOCK_SILENCE_SECONDS - fmax(0, clock_wall() - run->heartbeat);
    log_note("%s was in use on %s moments ago; waiting %s to be sure that that search has ended",
             path, run->host, clock_format_duration(wait).text);
    for (double end = clock_monotonic() + wait; clock_monotonic() < end; clock_sleep(0.5)) {
        StoredRun latest;
        if (!read_latest_run(path, &latest, error)) {
            return false;
        }
        if (latest.state == RUN_STOPPED) {
            return true;
        }
        if (latest.heartbeat != run->heartbeat) {
            return other_master_refuse(path, error);
        }
    }
    return true;
}

bool other_master_wait_out(const char *path, Error *error) {
    StoredRun run;
    Error new_or_faulty; // the writer will tell which
    return !read_latest_run(path, &run, &new_or_faulty) || run.state != RUN_LIVE ||
           text_equal(run.host, lock_host().text) || wait_for_heartbeat_timeout(path, &run, error);
}

bool other_master_check_none_since(const char *path, const char *run_id, Error *error) {
    StoredRun run;
    Error for_the_writer_to_find;
    return !read_latest_run(path, &run, &for_the_writer_to_find) || text_equal(run.id, run_id) ||
           error_fail(error,
                      "%s: another master, process %d on %s, took over while this one was silent",
                      path, run.process, run.host);
}
