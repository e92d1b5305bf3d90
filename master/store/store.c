// Opens, commits and closes a store.
#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/results/results_private.h"
#include "master/store/lock.h"
#include "master/store/other_masters.h"
#include "master/store/store_private.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// How long events other than results may wait for a commit.
static const double COMMIT_SECONDS = 0.25;

enum { FIRST_RESERVATION = 32, LARGEST_RESERVATION = 1 << 16 };

static double seconds_since_boot(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double store_now(const Store *store) {
    // Fifteen digits print quickly.
    return floor((store->boot_time + seconds_since_boot()) * 1e5) / 1e5;
}

static RunId make_run_id(void) {
    double parts[] = {clock_wall(), clock_monotonic(), getpid()};
    RunId id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64,
             hash_text(hash_bytes(0, parts, sizeof parts), lock_host().text));
    return id;
}

static void add_run_events(Store *store, const DataSummary *data) {
    cJSON *event = event_stamp(store, store_add_event(store, "run"));
    cJSON_AddStringToObject(event, "host", lock_host().text);
    cJSON_AddNumberToObject(event, "process", getpid());
    event_add_text(event, "boot", lock_boot().text);
    event_add_text(event, "version", WFHPS_VERSION);
    event_add_text(event, "arguments", store->experiment->arguments);
    char *saved = experiment_save(store->experiment);
    event_add_text(event, "experiment", saved);
    free(saved);
    event_add_json(event, "identity", experiment_identity(store->experiment));
    cJSON_AddStringToObject(event, "data", data->description);
    char fingerprint[17];
    snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, data->fingerprint);
    event_add_text(event, "fingerprint", fingerprint);
    event_add_json(event, "baseline", metrics_to_json(&data->baseline));

    if (store->progress.outdates_failures) {
        store_add_event(store, "outdate");
    }
}

// The writer empties the spool, so whatever the tables will lack is copied first.
static bool keep_unusable_results(const Store *store, const SpoolFindings *findings, Error *error) {
    char *spool = spool_path(store->path);
    char *trouble = spool_describe_findings(findings, spool);
    char *copy = trouble ? spool_keep_copy(spool, error) : NULL;
    if (copy) {
        log_warning("%s. A copy is kept as %s", trouble, copy);
    }
    bool ok = copy || !trouble;
    free(copy);
    free(trouble);
    free(spool);
    return ok;
}

static bool begin_new(Store *store, Error *error) {
    writer_start(store->writer,
                 &(WriterStart){.run_id = store->run_id.text, .previous_run_id = ""});
    SpoolFindings findings = {.stray_results = spool_count_results(store->path)};
    return keep_unusable_results(store, &findings, error);
}

static bool continue_after(Store *store, Results *results, Error *error) {
    writer_start(store->writer, &(WriterStart){
                                    .store_id = results->store_id,
                                    .batch = llrint(database_number(results->database,
                                                                    "SELECT batch FROM _store")),
                                    .spool_end = results->spool.end,
                                    .run_id = store->run_id.text,
                                    .previous_run_id = results->run.id,
                                });
    store->earlier_runs = results->run.number;
    return database_check(results->database, error) &&
           keep_unusable_results(store, &results->spool, error);
}

static bool resume(Store *store, const DataSummary *data, History *history, Error *error) {
    Results *results = results_open_to_write(store->path, error);
    bool ok = results &&
              resume_load(results, store->experiment, data, history, &store->progress, error) &&
              continue_after(store, results, error);
    results_close(results);
    return ok;
}

static Store *store_make(const char *path) {
    Store *store = memory_new(1, sizeof *store);
    store->path = text_copy(path);
    store->lock = -1;
    store->boot_time = clock_wall() - seconds_since_boot();
    store->events = cJSON_CreateArray();
    store->running = cJSON_CreateArray();
    store->reserve_ahead = FIRST_RESERVATION;
    return store;
}

static void store_free(Store *store) {
    writer_close(store->writer);
    lock_release(store->lock);
    cJSON_Delete(store->events);
    cJSON_Delete(store->running);
    resume_free(&store->progress);
    experiment_free(store->own_experiment);
    free(store->path);
    free(store);
}

static bool start_run(Store *store, const DataSummary *data, History *history, Error *error) {
    LockOutcome outcome = lock_take(store->path, LOCK_AS_MASTER, &store->lock, error);
    if (outcome != LOCK_TAKEN) {
        return outcome == LOCK_HELD_BY_MASTER && other_master_refuse(store->path, error);
    }
    if (!other_master_wait_out(store->path, error)) {
        return false;
    }
    FormatAge age;
    store->writer = writer_open(store->path, store->lock, &age, error);
    if (!store->writer ||
        !(age == FORMAT_EMPTY ? begin_new(store, error) : resume(store, data, history, error))) {
        return false;
    }
    add_run_events(store, data);
    store_reserve_numbers(store);
    if (!store_commit(store, error)) {
        return false;
    }
    lock_mark_run_begun(store->lock);
    return true;
}

Store *store_open(const char *path, const Experiment *experiment, const DataSummary *data,
                  History *history, Error *error) {
    Store *store = store_make(path);
    store->experiment = experiment;
    store->run_id = make_run_id();
    store->progress = resume_nothing(experiment);
    if (!start_run(store, data, history, error)) {
        store_free(store);
        return NULL;
    }
    return store;
}

static bool start_idle(Store *store, LockRole role, bool *has_master, Error *error) {
    LockOutcome outcome = lock_take(store->path, role, &store->lock, error);
    if (outcome == LOCK_FAILED) {
        return false;
    }
    *has_master = outcome == LOCK_HELD_BY_MASTER ? !other_master_refuse(store->path, error)
                                                 : !other_master_wait_out(store->path, error);
    FormatAge age;
    store->writer = *has_master ? NULL : writer_open(store->path, store->lock, &age, error);
    Results *results = store->writer ? results_open_to_write(store->path, error) : NULL;
    if (!results) {
        return false;
    }
    store->experiment = store->own_experiment = results->experiment;
    results->experiment = NULL;
    store->progress = resume_nothing(store->experiment);
    store->progress.created_format = results->created_format;
    snprintf(store->run_id.text, sizeof store->run_id.text, "%s", results->run.id);
    resume_requests(results, &store->progress.requests);
    bool ok = continue_after(store, results, error);
    results_close(results);
    return ok;
}

Store *store_open_idle(const char *path, bool briefly, bool *has_master, Error *error) {
    Store *store = store_make(path);
    bool is_held = false;
    if (!start_idle(store, briefly ? LOCK_BRIEFLY : LOCK_AT_LENGTH, &is_held, error)) {
        store_free(store);
        store = NULL;
    }
    if (has_master) {
        *has_master = is_held;
    }
    return store;
}

void store_write(Store *store) {
    double now = seconds_since_boot();
    Error overtaken;
    if (store->last_write > 0 && now - store->last_write > LOCK_SILENCE_SECONDS / 2.0 &&
        !other_master_check_none_since(store->path, store->run_id.text, &overtaken)) {
        writer_fail(store->writer, &overtaken);
    }
    writer_append(store->writer, store->events, store->own_experiment ? NAN : store_now(store),
                  &store->progress.tally);
    store->events = cJSON_CreateArray();
    store->last_write = now;
    store->is_unsynced = true;
}

Results *store_read(Store *store, Error *error) {
    // In a run, the heartbeat also tells how long the running trials have taken.
    if (!store->own_experiment) {
        store_write(store);
    }
    return results_open_to_write(store->path, error);
}

static void begin_commit(Store *store) {
    store_write(store);
    store->is_urgent = store->is_unsynced = false;
    store->last_commit = clock_monotonic();
}

static bool commit(Store *store, bool eagerly, Error *error) {
    begin_commit(store);
    store->broken = !writer_flush(store->writer, eagerly, error);
    return !store->broken;
}

bool store_commit(Store *store, Error *error) {
    return commit(store, false, error);
}

bool store_commit_in_background(Store *store, Error *error) {
    begin_commit(store);
    store->broken = !writer_flush_in_background(store->writer, error);
    return !store->broken;
}

double store_commit_delay(const Store *store) {
    if (store->is_urgent || writer_progress(store->writer).failed) {
        return 0;
    }
    bool waiting = store->events->child || store->is_unsynced;
    double interval = waiting ? COMMIT_SECONDS : LOCK_HEARTBEAT_SECONDS;
    return fmax(0, store->last_commit + interval - clock_monotonic());
}

StoreMark store_mark(const Store *store) {
    return writer_progress(store->writer).written + (store->events->child != NULL);
}

bool store_is_durable(const Store *store, StoreMark mark) {
    return writer_progress(store->writer).synced >= mark;
}

static bool wait_for_reader(Store *store, double max_wait, Error *error) {
    const struct timespec pause = {.tv_nsec = 200000000};
    double start = clock_monotonic();
    bool announced = false;
    while (writer_progress(store->writer).is_behind) {
        double waited = clock_monotonic() - start;
        if (waited > 1 && !announced) {
            log_note("waiting up to %s for a reader to let go of %s",
                     clock_format_duration(max_wait).text, store->path);
            announced = true;
        }
        if (waited >= max_wait || nanosleep(&pause, NULL) != 0) {
            log_warning("a reader holds %s, so its latest results are in %s-spool. wfhps reads "
                        "both; run the same search again to fold them in for other programs",
                        store->path, store->path);
            return true;
        }
        if (!(clock_monotonic() - store->last_commit < LOCK_HEARTBEAT_SECONDS
                  ? writer_flush(store->writer, true, error)
                  : commit(store, true, error))) {
            return false;
        }
    }
    return true;
}

bool store_close(Store *store, const char *reason, double max_wait, Error *error) {
    if (!store->own_experiment) {
        event_add_text(event_stamp(store, store_add_event(store, "stop")), "reason", reason);
    }
    // The caller has had the error of a broken store.
    bool ok =
        store->broken || (commit(store, true, error) && wait_for_reader(store, max_wait, error));
    store_free(store);
    return ok;
}

int store_run_number(const Store *store) {
    return store->earlier_runs + 1;
}

int store_created_format(const Store *store) {
    return store->progress.created_format;
}

int store_budget(const Store *store) {
    return store->progress.budget;
}

UnfinishedTrial store_unfinished_trial(const Store *store, int number) {
    for (int i = 0; i < store->progress.unfinished_count; i++) {
        if (store->progress.unfinished[i].number == number) {
            return store->progress.unfinished[i];
        }
    }
    return (UnfinishedTrial){0};
}

int store_last_number(const Store *store) {
    return store->progress.last_number;
}

void store_reserve_numbers(Store *store) {
    int last = store->progress.last_number;
    // Enough for each worker to start a few trials while the next reservation is synced.
    store->reserve_ahead = (int)fmax(store->reserve_ahead, 4 * cJSON_GetArraySize(store->running));
    store->reserved = last + (int)fmin(store->reserve_ahead, INT_MAX - last);
    store_add_event_about(store, "reserve", "last", store->reserved);
    store->reservation = store_mark(store);
}

// A trial starts before its start is synced, so a power cut may leave no trace of it. The next
// master then skips the numbers that were reserved.
int store_take_number(Store *store) {
    int number = ++store->progress.last_number;
    if (number > store->safely_reserved && !store_is_durable(store, store->reservation)) {
        store_write(store);
        Error left_for_the_next_commit;
        writer_flush(store->writer, false, &left_for_the_next_commit);
        store->reserve_ahead = (int)fmin(4 * store->reserve_ahead, LARGEST_RESERVATION);
    }
    if (store_is_durable(store, store->reservation)) {
        store->safely_reserved = store->reserved;
        if (store->reserved - number < store->reserve_ahead / 2) {
            store_reserve_numbers(store);
        }
    }
    return number;
}

const StoreTally *store_tally(Store *store) {
    store->committed = writer_progress(store->writer).synced_tally;
    return &store->committed;
}

const StoreTally *store_visible_tally(Store *store) {
    store->visible = writer_progress(store->writer).visible_tally;
    return &store->visible;
}

bool store_read_curves(const Store *store, const char *metric, CurveVisitor *visit, void *context,
                       Error *error) {
    Results *results = results_open(store->path, error);
    bool ok = results && results_each_step(results, metric, visit, context, error);
    results_close(results);
    return ok;
}
