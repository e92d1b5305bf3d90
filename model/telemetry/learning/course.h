// The first lessons of all the nodes in a history, in step and on several threads.
#pragma once

#include "model/telemetry/alerts/monitor.h"

typedef struct Course Course;

// `history` has a Series for each node of the catalog. NULL if none has enough rows.
Course *course_create(const Series *history, const TelemetrySettings *settings,
                      const Catalog *catalog, uint64_t seed, int threads, Error *error);
void course_free(Course *course);

void course_advance(Course *course, int epochs);

// Gives a new monitor the profiles as trained so far. Fails if training has diverged.
bool course_teach(Course *course, Monitor *monitor, Error *error);
