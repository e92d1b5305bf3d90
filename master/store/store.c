#include "master/store/store.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/results/results_private.h"
#include "master/results/resume.h"
#include "master/store/lock.h"
#include "master/store/tally.h"
#include "master/store/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct Store {
    char *path;
    const Experiment *experiment;
    int lock; // its descriptor
    StoreWriter *writer;
    bool broken; // a commit failed

    cJSON *events; // since the last commit
    bool has_results;
    double last_commit;
    StoreMark commits;
    int earlier_runs;

    Resumption progress; // kept up to date with each event
    StoreTally committed, visible;
};

static cJSON *add_event(Store *store, const char *kind) {
    cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(event, "event", kind);
    cJSON_AddItemToArray(store->events, event);
    return event;
}

// `subject` is "trial" or "worker".
static cJSON *add_event_about(Store *store, const char *kind, const char *subject, int number) {
    cJSON *event = add_event(store, kind);
    cJSON_AddNumberToObject(event, subject, number);
    return event;
}

static cJSON *stamp(cJSON *event) {
    // Fifteen digits print quickly.
    cJSON_AddNumberToObject(event, "at", floor(clock_wall() * 1e5) / 1e5);
    return event;
}

static void add_text(cJSON *event, const char *key, const char *text) {
    if (text && text[0]) {
        cJSON_AddStringToObject(event, key, text);
    }
}

// Takes ownership of `value`.
static void add_as_text(cJSON *event, const char *key, cJSON *value) {
    char *text = json_print(value);
    add_text(event, key, text);
    free(text);
    cJSON_Delete(value);
}

static void add_run_events(Store *store, const DataSummary *data) {
    cJSON *event = stamp(add_event(store, "run"));
    cJSON_AddStringToObject(event, "host", lock_host().text);
    cJSON_AddNumberToObject(event, "process", getpid());
    add_text(event, "version", WFHPS_VERSION);
    add_text(event, "arguments", store->experiment->arguments);
    char *saved = experiment_save(store->experiment);
    add_text(event, "experiment", saved);
    free(saved);
    add_as_text(event, "identity", experiment_identity(store->experiment));
    cJSON_AddStringToObject(event, "data", data->description);
    char fingerprint[17];
    snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, data->fingerprint);
    add_text(event, "fingerprint", fingerprint);
    add_as_text(event, "baseline", metrics_to_json(&data->baseline));

    if (store->progress.outdates_failures) {
        add_event(store, "outdate");
    }
}

static bool read_latest_run(const char *path, StoredRun *run, Error *error) {
    Results *results = results_open(path, error);
    if (results) {
        *run = *results_latest_run(results);
    }
    results_close(results);
    return results;
}

static bool refuse_second_master(const char *path, Error *error) {
    StoredRun run;
    if (!read_latest_run(path, &run, error)) {
        return error_fail(error, "%s is in use by another search, which is just starting", path);
    }
    return error_fail(error,
                      "%s is in use by another search: process %d on %s, last heard from %s ago. "
                      "Add this job to it with --join, or choose another store with --store",
                      path, run.process, run.host,
                      clock_format_duration(fmax(0, clock_wall() - run.heartbeat)).text);
}

// Some file systems keep locks within each host, so a master elsewhere that recorded no stop counts
// as dead only once it has been silent for a while.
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
            return refuse_second_master(path, error);
        }
    }
    return true;
}

// Comes before opening the store for writing, which would roll back that master's commit.
static bool check_other_hosts(const char *path, Error *error) {
    StoredRun run;
    Error new_or_faulty; // the writer will tell which
    return !read_latest_run(path, &run, &new_or_faulty) || run.state != RUN_LIVE ||
           text_equal(run.host, lock_host().text) || wait_for_heartbeat_timeout(path, &run, error);
}

static bool resume(Store *store, const DataSummary *data, History *history, Error *error) {
    Results *results = results_open(store->path, error);
    bool ok =
        results && resume_load(results, store->experiment, data, history, &store->progress, error);
    if (ok) {
        char *id = database_text(results->database, "SELECT id FROM _store");
        double batch = database_number(results->database, "SELECT batch FROM _store");
        writer_continue(store->writer, id ? id : "", llrint(batch));
        free(id);
        store->earlier_runs = results_latest_run(results)->number;
    }
    results_close(results);
    return ok;
}

static void store_free(Store *store) {
    writer_close(store->writer);
    if (store->lock >= 0) {
        close(store->lock);
    }
    cJSON_Delete(store->events);
    resume_free(&store->progress);
    free(store->path);
    free(store);
}

static bool start_run(Store *store, const DataSummary *data, History *history, Error *error) {
    LockOutcome outcome = lock_take(store->path, &store->lock, error);
    if (outcome != LOCK_TAKEN) {
        return outcome == LOCK_HELD_BY_ANOTHER && refuse_second_master(store->path, error);
    }
    if (!check_other_hosts(store->path, error)) {
        return false;
    }
    FormatAge age;
    store->writer = writer_open(store->path, &age, error);
    if (!store->writer || (age != FORMAT_EMPTY && !resume(store, data, history, error))) {
        return false;
    }
    add_run_events(store, data);
    return store_commit(store, error);
}

Store *store_open(const char *path, const Experiment *experiment, const DataSummary *data,
                  History *history, Error *error) {
    Store *store = memory_new(1, sizeof *store);
    store->path = text_copy(path);
    store->experiment = experiment;
    store->events = cJSON_CreateArray();
    store->progress = resume_nothing(experiment);
    if (!start_run(store, data, history, error)) {
        store_free(store);
        return NULL;
    }
    return store;
}

static bool commit(Store *store, bool eagerly, Error *error) {
    if (store->broken) {
        return error_fail(error, "%s could not be written", store->path);
    }
    store->broken = !writer_commit(store->writer, store->events, eagerly, error);
    store->events = cJSON_CreateArray();
    store->has_results = false;
    store->last_commit = clock_monotonic();
    if (!store->broken) {
        store->commits++;
        store->committed = store->progress.tally;
        if (!writer_is_behind(store->writer) || writer_is_blocked(store->writer)) {
            store->visible = store->committed;
        }
    }
    return !store->broken;
}

bool store_commit(Store *store, Error *error) {
    return commit(store, false, error);
}

StoreMark store_mark(const Store *store) {
    return store->commits + (store->events->child != NULL);
}

bool store_is_durable(const Store *store, StoreMark mark) {
    return store->commits >= mark;
}

int store_run_number(const Store *store) {
    return store->earlier_runs + 1;
}

double store_commit_delay(const Store *store) {
    if (store->has_results) {
        return 0;
    }
    bool waiting = store->events->child || writer_is_behind(store->writer);
    double due = waiting ? writer_next_transaction(store->writer)
                         : store->last_commit + LOCK_HEARTBEAT_SECONDS;
    return fmax(0, due - clock_monotonic());
}

static bool wait_for_reader(Store *store, double max_wait, Error *error) {
    const struct timespec pause = {.tv_nsec = 200000000};
    double start = clock_monotonic();
    bool announced = false;
    while (writer_is_behind(store->writer)) {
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
        if (!commit(store, true, error)) {
            return false;
        }
    }
    return true;
}

bool store_close(Store *store, const char *reason, double max_wait, Error *error) {
    add_text(stamp(add_event(store, "stop")), "reason", reason);
    // The caller has had the error of a broken store.
    bool ok =
        store->broken || (commit(store, true, error) && wait_for_reader(store, max_wait, error));
    store_free(store);
    return ok;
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

int store_take_number(Store *store) {
    return ++store->progress.last_number;
}

void store_worker_joined(Store *store, int worker, const char *host) {
    cJSON_AddStringToObject(stamp(add_event_about(store, "join", "worker", worker)), "host", host);
}

void store_worker_left(Store *store, int worker) {
    stamp(add_event_about(store, "leave", "worker", worker));
}

void store_trial_started(Store *store, int number, int worker, const double *config,
                         double earlier_seconds) {
    cJSON *event = stamp(add_event_about(store, "attempt", "trial", number));
    if (earlier_seconds > 0) {
        cJSON_AddNumberToObject(event, "seconds", earlier_seconds);
    }
    cJSON_AddNumberToObject(event, "worker", worker);
    add_as_text(event, "parameters", space_to_json(&store->experiment->space, config));
}

static void add_copy_as_text(cJSON *event, const char *key, const cJSON *value) {
    if (value) {
        add_as_text(event, key, cJSON_Duplicate(value, true));
    }
}

void store_space_learned(Store *store, const cJSON *space) {
    add_copy_as_text(add_event(store, "space"), "space", space);
}

void store_trial_learned(Store *store, int number, const cJSON *parameters, const cJSON *proposal,
                         const cJSON *suggestions) {
    cJSON *event = add_event_about(store, "learn", "trial", number);
    add_copy_as_text(event, "parameters", parameters);
    add_copy_as_text(event, "proposal", proposal);
    add_copy_as_text(event, "suggestions", suggestions);
}

void store_trial_adopted(Store *store, int number, int worker) {
    cJSON_AddNumberToObject(add_event_about(store, "adopt", "trial", number), "worker", worker);
}

void store_trial_rewind(Store *store, int number, int step, double earlier_seconds) {
    cJSON *event = add_event_about(store, "rewind", "trial", number);
    cJSON_AddNumberToObject(event, "step", step);
    cJSON_AddNumberToObject(event, "seconds", earlier_seconds);
}

void store_trial_attributes(Store *store, int number, const cJSON *attributes) {
    const cJSON *attribute;
    cJSON_ArrayForEach(attribute, attributes) {
        cJSON *event = add_event_about(store, "attribute", "trial", number);
        cJSON_AddStringToObject(event, "name", attribute->string);
        if (cJSON_IsString(attribute)) {
            cJSON_AddStringToObject(event, "value", attribute->valuestring);
        } else if (!cJSON_IsNull(attribute)) {
            add_as_text(event, "value", cJSON_Duplicate(attribute, true));
            cJSON_AddTrueToObject(event, "is_json");
        }
    }
}

void store_trial_step(Store *store, int number, int step, const Metrics *metrics) {
    cJSON *event = add_event_about(store, "step", "trial", number);
    cJSON_AddNumberToObject(event, "step", step);
    cJSON_AddItemToObject(event, "metrics", metrics_to_json(metrics));
}

static cJSON *add_end(Store *store, const char *kind, int number, const AttemptEnd *end) {
    cJSON *event = stamp(add_event_about(store, kind, "trial", number));
    add_text(event, "reason", end->reason);
    add_text(event, "log", end->log);
    if (end->seconds > 0) {
        cJSON_AddNumberToObject(event, "busy", end->seconds);
    }
    if (end->worker_lost) {
        cJSON_AddTrueToObject(event, "worker_lost");
    }
    return event;
}

void store_trial_finished(Store *store, int number, TrialState state, const Metrics *metrics,
                          const AttemptEnd *end) {
    cJSON *event = add_end(store, "finish", number, end);
    add_text(event, "state", trial_state_names[state]);
    cJSON_AddItemToObject(event, "metrics", metrics_to_json(metrics));

    const Goals *goals = &store->experiment->goals;
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
    goals_outcomes(goals, metrics, outcomes);
    tally_add(&store->progress.tally, goals, number, state, outcomes);
    store->has_results = true;
}

void store_trial_interrupted(Store *store, int number, const AttemptEnd *end) {
    add_end(store, "interrupt", number, end);
}

const StoreTally *store_tally(const Store *store) {
    return &store->committed;
}

const StoreTally *store_visible_tally(const Store *store) {
    return &store->visible;
}

bool store_read_curves(const Store *store, const char *metric, CurveVisitor *visit, void *context,
                       Error *error) {
    Results *results = results_open(store->path, error);
    bool ok = results && results_each_step(results, metric, visit, context, error);
    results_close(results);
    return ok;
}
