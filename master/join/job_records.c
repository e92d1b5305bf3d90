#include "master/join/job_records.h"

#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/record_file.h"
#include "common/base/text.h"
#include "transport/build_id.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// By PoolEventType.
static const char *const event_kinds[] = {"joined", "lost", "step", "result", NULL};

cJSON *job_record(const char *kind) {
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "kind", kind);
    return record;
}

cJSON *job_record_about(const char *kind, int worker) {
    cJSON *record = job_record(kind);
    cJSON_AddNumberToObject(record, "worker", worker);
    return record;
}

static void add_text(cJSON *record, const char *key, const char *text) {
    if (text != NULL) {
        cJSON_AddStringToObject(record, key, text);
    }
}

static const char *text_or_null(const cJSON *record, const char *key) {
    return cJSON_GetStringValue(json_get(record, key));
}

cJSON *job_record_from_event(const PoolEvent *event) {
    cJSON *record = job_record_about(event_kinds[event->type], event->worker);
    if (event->type == POOL_JOINED || event->type == POOL_LOST) {
        add_text(record, "host", event->host);
    } else {
        cJSON_AddItemToObject(record, "metrics", metrics_to_json(&event->metrics));
        add_text(record, "notes", event->notes);
    }
    if (event->type == POOL_STEP) {
        cJSON_AddNumberToObject(record, "step", event->step);
    }
    if (event->type == POOL_LOST || event->type == POOL_RESULT) {
        add_text(record, "failure", event->failure);
        cJSON_AddBoolToObject(record, "interrupted", event->interrupted);
    }
    if (event->type == POOL_RESULT) {
        add_text(record, "log", event->log);
        add_text(record, "attributes", event->attributes);
        add_text(record, "warning", event->warning);
        cJSON_AddBoolToObject(record, "has_folder", event->has_folder);
    }
    return record;
}

cJSON *job_record_from_request(const char *kind, int worker, const TrialRequest *request) {
    cJSON *record = job_record_about(kind, worker);
    cJSON_AddNumberToObject(record, "trial", request->trial);
    // As text, so that each value arrives as it was written.
    char *parameters = json_print(request->parameters);
    add_text(record, "parameters", parameters);
    free(parameters);
    add_text(record, "folder", request->folder);
    const EarlierAttempts *earlier = &request->earlier;
    cJSON_AddNumberToObject(record, "attempts", earlier->count);
    cJSON_AddNumberToObject(record, "seconds", earlier->seconds);
    if (earlier->has_steps) {
        cJSON_AddNumberToObject(record, "first_step", earlier->first_step);
        cJSON_AddNumberToObject(record, "last_step", earlier->last_step);
    }
    return record;
}

bool job_record_is(const cJSON *record, const char *kind) {
    return text_equal(job_record_text(record, "kind"), kind);
}

double job_record_number(const cJSON *record, const char *key) {
    const cJSON *number = json_get(record, key);
    return cJSON_IsNumber(number) ? number->valuedouble : 0;
}

const char *job_record_text(const cJSON *record, const char *key) {
    const char *text = text_or_null(record, key);
    return text ? text : "";
}

static EarlierAttempts earlier_attempts(const cJSON *record) {
    return (EarlierAttempts){
        .count = (int)job_record_number(record, "attempts"),
        .has_steps = json_get(record, "first_step") != NULL,
        .first_step = (int)job_record_number(record, "first_step"),
        .last_step = (int)job_record_number(record, "last_step"),
        .seconds = job_record_number(record, "seconds"),
    };
}

void job_record_to_event(const cJSON *record, JobEvent *event) {
    int type = text_find(event_kinds, job_record_text(record, "kind"));
    *event = (JobEvent){
        .kind = job_record_is(record, "started") ? JOB_STARTED : JOB_CANCELLED,
        .event =
            {
                .worker = (int)job_record_number(record, "worker"),
                .host = job_record_text(record, "host"),
                .step = (int)job_record_number(record, "step"),
                .failure = text_or_null(record, "failure"),
                .log = text_or_null(record, "log"),
                .attributes = text_or_null(record, "attributes"),
                .notes = text_or_null(record, "notes"),
                .warning = text_or_null(record, "warning"),
                .has_folder = cJSON_IsTrue(json_get(record, "has_folder")),
                .interrupted = cJSON_IsTrue(json_get(record, "interrupted")),
            },
        .trial = (int)job_record_number(record, "trial"),
        .parameters = job_record_text(record, "parameters"),
        .earlier = earlier_attempts(record),
    };
    if (type >= 0) {
        event->kind = JOB_POOL_EVENT;
        event->event.type = (PoolEventType)type;
        metrics_from_json(&event->event.metrics, json_get(record, "metrics"));
    }
}

void job_record_submit(const cJSON *record, Pool *pool) {
    cJSON *parameters = cJSON_CreateRaw(job_record_text(record, "parameters"));
    TrialRequest request = {
        .trial = (int)job_record_number(record, "trial"),
        .parameters = parameters,
        .folder = text_or_null(record, "folder"),
        .earlier = earlier_attempts(record),
    };
    pool->submit(pool, (int)job_record_number(record, "worker"), &request);
    cJSON_Delete(parameters);
}

bool job_record_write(int descriptor, cJSON *record, Error *error) {
    bool written = record_append(descriptor, record, error);
    cJSON_Delete(record);
    // An NFS client keeps what is written for up to half a minute, or until a descriptor is closed.
    return written && (close(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) == 0 ||
                       error_fail(error, "cannot write a record: %s", strerror(errno)));
}

WorkersName job_workers_name(int first_number, int count) {
    WorkersName name;
    if (count == 1) {
        snprintf(name.text, sizeof name.text, "worker %d", first_number);
    } else {
        snprintf(name.text, sizeof name.text, "workers %d to %d", first_number,
                 first_number + count - 1);
    }
    return name;
}

static void add_hash(cJSON *terms, const char *name, uint64_t hash) {
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, hash);
    json_set(terms, name, cJSON_CreateString(text));
}

static void add_value(cJSON *terms, const cJSON *value) {
    if (value != NULL) {
        char *text = json_print(value);
        add_hash(terms, value->string, hash_text(0, text));
        free(text);
    }
}

cJSON *job_terms(const Experiment *experiment, const DataSummary *data) {
    static const char *const sections[] = {"space", "rules", "objectives", "constraints"};
    cJSON *terms = cJSON_CreateObject();
    add_hash(terms, "build of wfhps", build_id());
    add_hash(terms, "data", data->fingerprint);
    cJSON *identity = experiment_identity(experiment);
    for (const cJSON *setting = identity->child; setting != NULL; setting = setting->next) {
        add_value(terms, setting);
    }
    cJSON_Delete(identity);
    for (int i = 0; i < COUNT_OF(sections); i++) {
        add_value(terms, json_get(experiment->json, sections[i]));
    }
    return terms;
}

static const char *first_unmatched(const cJSON *terms, const cJSON *others) {
    const cJSON *term;
    cJSON_ArrayForEach(term, terms) {
        const cJSON *other = json_get(others, term->string);
        if (other == NULL || !json_equal(term, other)) {
            return term->string;
        }
    }
    return NULL;
}

const char *job_terms_difference(const cJSON *ours, const cJSON *theirs) {
    const char *name = first_unmatched(ours, theirs);
    return name ? name : first_unmatched(theirs, ours);
}
