// The inside of an EventApplier, for the files that apply each kind of event.
#pragma once

#include "common/experiment/experiment.h"
#include "master/store/event_apply.h"
#include "master/store/front.h"

struct EventApplier {
    Database *database;
    char *store_id;
    int64_t batch;
    char run_id[32];        // of that batch
    Experiment *experiment; // of the latest run; NULL before the first
    Fields fields;
    char *writes[FIELD_KINDS]; // the SQL that writes each kind's fields, made when first needed
    StoredFront front;
    bool front_outdated, views_outdated;
    bool warned_of_limit;
};

#define THIS_RUN "(SELECT max(run) FROM _runs)"

// Runs one statement, whose :names are members of `values`.
void applier_execute(EventApplier *applier, const char *sql, const cJSON *values);
void applier_add_field(EventApplier *applier, FieldKind kind, const char *name, const char *type);

// trial_events.c. False if `name` is no event of a trial.
bool applier_apply_trial_event(EventApplier *applier, const char *name, const cJSON *event);
// Trials that still run ended when their master was last heard from.
void applier_interrupt_running(EventApplier *applier, const cJSON *event);

// learned_events.c.
void applier_learn_space(EventApplier *applier, const cJSON *event);
void applier_learn_trial(EventApplier *applier, const cJSON *event);
