// Notes what orders change, and keeps the configurations that they have queued.
#include "common/base/json.h"
#include "master/store/store_private.h"

#include <string.h>

void store_order_answered(Store *store, const char *id, const char *command, const Error *answer) {
    cJSON *event = event_stamp(store, store_add_event(store, "order"));
    cJSON_AddStringToObject(event, "id", id);
    cJSON_AddStringToObject(event, "command", command);
    cJSON_AddNumberToObject(event, "status", answer->kind);
    cJSON_AddStringToObject(event, "answer", answer->message);
    store->is_urgent = true;
}

void store_extend(Store *store, int trials) {
    store_add_event_about(store, "extend", "trials", trials);
    store->progress.budget = trials;
}

void store_drain(Store *store) {
    store_add_event(store, "drain");
    store->is_draining = store->is_urgent = true;
}

bool store_is_draining(const Store *store) {
    return store->is_draining;
}

void store_trial_excluded(Store *store, int number, bool excluded) {
    cJSON_AddBoolToObject(store_add_event_about(store, "exclude", "trial", number), "excluded",
                          excluded);
}

bool store_recount_best(Store *store, Error *error) {
    Results *results = store_read(store, error);
    bool ok = results && resume_recount_best(results, &store->progress.tally, error);
    results_close(results);
    return ok;
}

void store_request(Store *store, const cJSON *parameters, int retry_of) {
    RequestQueue *requests = &store->progress.requests;
    cJSON *event = store_add_event_about(store, "request", "request", ++requests->last_id);
    event_add_json(event, "parameters", cJSON_Duplicate(parameters, true));
    if (retry_of) {
        cJSON_AddNumberToObject(event, "retry_of", retry_of);
    }
    request_queue_add(
        requests, (ConfigRequest){requests->last_id, retry_of, cJSON_Duplicate(parameters, true)});
}

const ConfigRequest *store_next_request(const Store *store) {
    const RequestQueue *requests = &store->progress.requests;
    return requests->count > 0 ? &requests->waiting[0] : NULL;
}

void store_request_taken(Store *store, int number) {
    RequestQueue *requests = &store->progress.requests;
    ConfigRequest *first = &requests->waiting[0];
    cJSON_AddNumberToObject(store_add_event_about(store, "take", "request", first->id), "trial",
                            number);
    requests->retries_started += first->retry_of && number;
    cJSON_Delete(first->parameters);
    memmove(first, first + 1, --requests->count * sizeof *first);
}

int store_retries_started(const Store *store) {
    return store->progress.requests.retries_started;
}
