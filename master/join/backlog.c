#include "master/join/backlog.h"

#include <stdlib.h>

static bool is_presence(const cJSON *record) {
    return job_record_is(record, "joined") || job_record_is(record, "lost");
}

void backlog_trim(cJSON *backlog, int worker_count, double stored) {
    // For each worker, the last stored event after which it ran nothing, and that of its presence.
    struct {
        double idle, presence;
    } *last = memory_new(worker_count, sizeof *last);
    for (const cJSON *record = backlog->child; record != NULL; record = record->next) {
        int worker = (int)job_record_number(record, "worker");
        double number = job_record_number(record, "n");
        if (number <= stored && is_presence(record)) {
            last[worker].idle = last[worker].presence = number;
        } else if (number <= stored && job_record_is(record, "result")) {
            last[worker].idle = number;
        }
    }
    for (cJSON *record = backlog->child, *next; record != NULL; record = next) {
        next = record->next;
        int worker = (int)job_record_number(record, "worker");
        double number = job_record_number(record, "n");
        if (number <= last[worker].idle && number != last[worker].presence) {
            cJSON_Delete(cJSON_DetachItemViaPointer(backlog, record));
        }
    }
    free(last);
}

bool backlog_has_result(const cJSON *backlog) {
    // A loss stays when it is stored, but not the start before it.
    bool has_started = false;
    for (const cJSON *record = backlog->child; record != NULL; record = record->next) {
        has_started |= job_record_is(record, "started");
        if (job_record_is(record, "result") || (has_started && job_record_is(record, "lost"))) {
            return true;
        }
    }
    return false;
}
