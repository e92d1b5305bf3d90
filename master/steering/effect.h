// Works out what an order changes, and notes that in the store. It is the same whether a master
// carries the order out or, when there is none, its sender does.
#pragma once

#include "master/steering/order.h"

typedef struct {
    int number;
    bool guides;       // the search learns from it afterwards
    cJSON *parameters; // to run again
    // Of one to stop: its last report with its "seconds", and the part of those that its latest
    // attempt took.
    Metrics *result;
    double attempt_seconds;
} AffectedTrial;

typedef struct {
    Error answer; // its kind is ERROR_NONE unless the order is refused, and so changes nothing
    cJSON *added; // the parameters that `add` gives
    int budget;
    AffectedTrial *trials; // by number
    int trial_count;
} OrderEffect;

OrderEffect effect_work_out(const Order *order, Results *results);
void effect_free(OrderEffect *effect);

// Notes the order, its answer and its effect. Finishing the trials that it stops is left to the
// caller, before the store is next written.
void effect_store(const OrderEffect *effect, const Order *order, Store *store);
