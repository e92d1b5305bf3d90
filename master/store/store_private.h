// The inside of a Store, for the files that note its events.
#pragma once

#include "master/results/resume.h"
#include "master/store/writer.h"

typedef struct {
    char text[32];
} RunId;

struct Store {
    char *path;
    const Experiment *experiment;
    Experiment *own_experiment; // only of an idle store
    int lock;                   // its descriptor
    StoreWriter *writer;
    RunId run_id;
    int earlier_runs;
    bool is_draining;
    double boot_time; // on the wall clock as it stood when the store was opened
    bool broken;      // the caller has had the error of a failed commit

    cJSON *events;    // that are not yet written
    bool is_urgent;   // something since the last commit, such as a result, should be synced now
    bool is_unsynced; // something was written since the last commit
    double last_commit, last_write; // the second counts time that the host spent asleep
    cJSON *running;                 // the event that began each running attempt

    Resumption progress; // kept up to date with each event
    // The highest trial number that a reservation on disk covers, and the next reservation.
    int safely_reserved, reserved, reserve_ahead;
    StoreMark reservation;
    StoreTally committed, visible;
};

// Each returns the event, for more members.
cJSON *store_add_event(Store *store, const char *kind);
// `subject` is a member such as "trial" or "worker".
cJSON *store_add_event_about(Store *store, const char *kind, const char *subject, int number);
cJSON *event_stamp(const Store *store, cJSON *event);
// Seconds since the Unix epoch, on a clock that never steps within a run.
double store_now(const Store *store);

// Nothing for a text that is NULL or empty.
void event_add_text(cJSON *event, const char *key, const char *text);
// Takes ownership of `value`.
void event_add_json(cJSON *event, const char *key, cJSON *value);

// Makes the events so far survive a kill, without waiting for the disk.
void store_write(Store *store);
// Notes that trial numbers some way ahead may be used.
void store_reserve_numbers(Store *store);
