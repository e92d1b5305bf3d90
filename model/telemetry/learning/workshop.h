// Runs lessons on background threads, first come first served. One thread calls these functions.
#pragma once

#include "model/telemetry/learning/lesson.h"

typedef struct Workshop Workshop;
typedef struct Assignment Assignment;

// With no threads, or where the system grants none, lessons run when they are collected.
ALLOCATES Workshop *workshop_create(int threads);
// Every assignment must have been collected or cancelled.
void workshop_destroy(Workshop *workshop);

// The lesson belongs to the workshop until it is collected or cancelled.
ALLOCATES Assignment *workshop_submit(Workshop *workshop, Lesson *lesson);
// Whether collecting would have to wait for another thread.
bool workshop_is_busy(Workshop *workshop, const Assignment *assignment);

// Both free the assignment. The first waits for what lesson_profile gives.
Profile *workshop_collect(Workshop *workshop, Assignment *assignment);
void workshop_cancel(Workshop *workshop, Assignment *assignment);
