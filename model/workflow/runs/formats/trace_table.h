// Reads a CSV trace: a table with a row for each job, in any order.
#pragma once

#include "model/workflow/runs/job_match.h"
#include "model/workflow/runs/trace.h"

enum { TRACE_MAX_BYTES = 1 << 30 };

// Besides the measurements, a trace may give each job's label, its JobState, and the run that it is
// a copy of, with a fault injected.
extern const char trace_label_column[], trace_state_column[], trace_origin_column[];

// A run's rows, in its file's order.
typedef struct {
    NameList names;
    double *values; // [row][column]
    uint8_t *labels, *states;
    size_t capacity;
    bool has_labels;
} TraceRows;

// Adds a finished, normal job, and returns the room for its values. Start from zeroed rows.
double *trace_rows_add(TraceRows *rows, const char *name, int column_count);
void trace_rows_free(TraceRows *rows);

// Also sets the trace's `lacks`, `started` and `origin`. Every error starts with the path.
bool trace_table_read(Trace *trace, const char *path, TraceRows *rows, Error *error);

// The default columns in the file's header; none if it cannot be read.
FieldSet trace_table_fields(const char *path);
