// Which JSON objects a program reports and which it only logs, going by their keys. Start from {0}.
#pragma once

#include "worker/protocol.h"

#include <stdint.h>

enum { REPORT_SHAPE_COUNT = 64 };

typedef struct {
    uint64_t keys;
    long marked; // how often such an object came right after a marker
    long logged; // and how often where no report was due
} ReportShape;

typedef struct {
    ReportShape items[REPORT_SHAPE_COUNT];
} ReportShapes;

// A hash of its metrics' names, and of whether it has a step.
uint64_t report_shape_keys(const Report *report);
// In a full table, a new shape takes the place of the one that was marked least.
ReportShape *report_shape_find(ReportShapes *shapes, uint64_t keys);
// Where processes interleave, a few objects are counted on the wrong side, so neither may hold.
bool report_shape_is_report(const ReportShape *shape);
bool report_shape_is_log(const ReportShape *shape);
