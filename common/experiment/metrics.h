// Named numbers that a trial reports. A plain value: copy it freely, and start from {0}.
#pragma once

#include "common/base/memory.h"

#include <cJSON.h>
#include <stdbool.h>

enum { METRICS_MAX = 64, METRIC_NAME_SIZE = 96 };

typedef struct {
    char name[METRIC_NAME_SIZE];
    double value;
} Metric;

typedef struct {
    int count;
    Metric items[METRICS_MAX];
} Metrics;

// Adds or replaces. False, changing nothing, if the name is too long or there is no room.
bool metrics_set(Metrics *metrics, const char *name, double value);
// NaN if absent.
double metrics_get(const Metrics *metrics, const char *name);
bool metrics_has(const Metrics *metrics, const char *name);

// The caller deletes the object.
ALLOCATES cJSON *metrics_to_json(const Metrics *metrics);
// Takes the members that are numbers, and null as NaN.
void metrics_from_json(Metrics *metrics, const cJSON *object);
