// Applies batches of events to the tables. It is the only code that changes them, whether the
// events come straight from the master or out of the spool.
//
// A batch is {"store": ID, "run": ID, "after": ID, "batch": NUMBER, "at": TIME, "events": [...]},
// and an event is an object whose "event" names its kind. "run" and "after", which format 1 lacks,
// name the run that wrote it and the one before. A batch without "at" is no heartbeat. The spool
// holds them, so they are part of the store's format.
#pragma once

#include "master/store/fields.h"

#include <stdint.h>

#define REASON_MASTER_DIED "the master died"

typedef struct EventApplier EventApplier;

// Every call needs a write transaction. If one is rolled back, the applier is of no further use.
// Opening upgrades the format.
EventApplier *event_applier_open(Database *database, Error *error);
void event_applier_close(EventApplier *applier);

const char *event_applier_store_id(const EventApplier *applier);
// The number of the last batch applied.
int64_t event_applier_batch(const EventApplier *applier);

typedef enum {
    BATCH_HELD,  // by the tables already
    BATCH_NEW,   // it goes on from them, though some before it may be missing
    BATCH_STRAY, // of another store, or of a copy of this one that has gone its own way
} BatchPlace;

BatchPlace event_applier_place(EventApplier *applier, const cJSON *batch);
// Only for a new one.
bool event_apply_batch(EventApplier *applier, const cJSON *batch, Error *error);

// An SQL expression over a running row of _trials: the trial's seconds, if its attempt ends at :at
// (by default, its master's last heartbeat) and no worker says how long it took.
ALLOCATES char *applier_untimed_seconds_sql(const Fields *fields);
