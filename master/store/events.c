// Notes what happens to workers and trials, as events for the next batch.
#include "common/base/json.h"
#include "master/store/store_private.h"
#include "master/store/tally.h"

#include <stdlib.h>

cJSON *store_add_event(Store *store, const char *kind) {
    cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(event, "event", kind);
    cJSON_AddItemToArray(store->events, event);
    return event;
}

cJSON *store_add_event_about(Store *store, const char *kind, const char *subject, int number) {
    cJSON *event = store_add_event(store, kind);
    cJSON_AddNumberToObject(event, subject, number);
    return event;
}

cJSON *event_stamp(const Store *store, cJSON *event) {
    cJSON_AddNumberToObject(event, "at", store_now(store));
    return event;
}

void event_add_text(cJSON *event, const char *key, const char *text) {
    if (text && text[0]) {
        cJSON_AddStringToObject(event, key, text);
    }
}

void event_add_json(cJSON *event, const char *key, cJSON *value) {
    char *text = json_print(value);
    event_add_text(event, key, text);
    free(text);
    cJSON_Delete(value);
}

void store_worker_joined(Store *store, int worker, const char *host) {
    cJSON_AddStringToObject(
        event_stamp(store, store_add_event_about(store, "join", "worker", worker)), "host", host);
}

void store_worker_left(Store *store, int worker) {
    event_stamp(store, store_add_event_about(store, "leave", "worker", worker));
}

void store_workers_released(Store *store) {
    event_stamp(store, store_add_event(store, "release"));
}

void store_trial_started(Store *store, int number, int worker, const double *config,
                         double earlier_seconds) {
    cJSON *event = event_stamp(store, store_add_event_about(store, "attempt", "trial", number));
    if (earlier_seconds > 0) {
        cJSON_AddNumberToObject(event, "seconds", earlier_seconds);
    }
    cJSON_AddNumberToObject(event, "worker", worker);
    event_add_json(event, "parameters", space_to_json(&store->experiment->space, config));
    cJSON_AddItemToArray(store->running, cJSON_Duplicate(event, true));
    // The program may name a checkpoint by the number, which must then stay this configuration's.
    // In a learned space, that is known only with the proposal.
    if (store->experiment->space.count > 0) {
        store_write(store);
    }
}

static cJSON *find_running(const Store *store, int number) {
    cJSON *attempt = store->running->child;
    while (attempt && json_get(attempt, "trial")->valueint != number) {
        attempt = attempt->next;
    }
    return attempt;
}

static void add_copy(cJSON *event, const char *key, const cJSON *value) {
    if (value) {
        event_add_json(event, key, cJSON_Duplicate(value, true));
    }
}

void store_space_learned(Store *store, const cJSON *space) {
    add_copy(store_add_event(store, "space"), "space", space);
}

void store_trial_learned(Store *store, int number, const cJSON *parameters, const cJSON *proposal,
                         const cJSON *suggestions) {
    cJSON *event = store_add_event_about(store, "learn", "trial", number);
    add_copy(event, "parameters", parameters);
    add_copy(event, "proposal", proposal);
    add_copy(event, "suggestions", suggestions);
    cJSON *attempt = find_running(store, number);
    if (attempt && parameters) {
        json_set(attempt, "parameters", cJSON_Duplicate(json_get(event, "parameters"), true));
    }
    if (proposal) {
        store_write(store);
    }
}

void store_trial_adopted(Store *store, int number, int worker) {
    cJSON_AddNumberToObject(store_add_event_about(store, "adopt", "trial", number), "worker",
                            worker);
}

void store_trial_rewind(Store *store, int number, int step, double earlier_seconds) {
    cJSON *event = store_add_event_about(store, "rewind", "trial", number);
    cJSON_AddNumberToObject(event, "step", step);
    cJSON_AddNumberToObject(event, "seconds", earlier_seconds);
}

void store_trial_attributes(Store *store, int number, const cJSON *attributes) {
    const cJSON *attribute;
    cJSON_ArrayForEach(attribute, attributes) {
        cJSON *event = store_add_event_about(store, "attribute", "trial", number);
        cJSON_AddStringToObject(event, "name", attribute->string);
        if (cJSON_IsString(attribute)) {
            cJSON_AddStringToObject(event, "value", attribute->valuestring);
        } else if (!cJSON_IsNull(attribute)) {
            event_add_json(event, "value", cJSON_Duplicate(attribute, true));
            cJSON_AddTrueToObject(event, "is_json");
        }
    }
}

void store_trial_step(Store *store, int number, int step, const Metrics *metrics) {
    cJSON *event = store_add_event_about(store, "step", "trial", number);
    cJSON_AddNumberToObject(event, "step", step);
    cJSON_AddItemToObject(event, "metrics", metrics_to_json(metrics));
}

static cJSON *add_end(Store *store, const char *kind, int number, const AttemptEnd *end) {
    cJSON *event = event_stamp(store, store_add_event_about(store, kind, "trial", number));
    // With this, a result is of use even if the line of the spool that began it is damaged.
    cJSON_AddItemToObject(event, "attempt",
                          cJSON_DetachItemViaPointer(store->running, find_running(store, number)));
    event_add_text(event, "reason", end->reason);
    event_add_text(event, "log", end->log);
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
    event_add_text(event, "state", trial_state_names[state]);
    cJSON_AddItemToObject(event, "metrics", metrics_to_json(metrics));

    const Goals *goals = &store->experiment->goals;
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
    goals_outcomes(goals, metrics, outcomes);
    tally_add(&store->progress.tally, goals, number, state, outcomes);
    store->is_urgent = true;
}

void store_trial_interrupted(Store *store, int number, const AttemptEnd *end) {
    add_end(store, "interrupt", number, end);
    store->is_urgent = true;
}

void store_trial_confirmed(Store *store, int number, int repeat, uint32_t seed, TrialState state,
                           const Metrics *metrics, const char *failure) {
    cJSON *event = store_add_event_about(store, "confirm", "trial", number);
    cJSON_AddNumberToObject(event, "repeat", repeat);
    cJSON_AddNumberToObject(event, "seed", seed);
    event_add_text(event, "state", trial_state_names[state]);
    event_add_text(event, "error", failure);
    cJSON_AddNumberToObject(event, "seconds", metrics_get(metrics, "seconds"));
    cJSON *others = metrics_to_json(metrics);
    cJSON_DeleteItemFromObjectCaseSensitive(others, "seconds");
    cJSON_AddItemToObject(event, "metrics", others);
    store->is_urgent = true;
}

void store_trial_log(Store *store, int number, const char *log) {
    event_add_text(store_add_event_about(store, "log", "trial", number), "log", log);
}
