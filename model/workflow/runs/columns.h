// The columns of a trace that a model sees, and the features that they become: one for each
// column, except `type`, which becomes type_auxiliary, type_compute and type_transfer.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <cJSON.h>
#include <stdint.h>

enum { COLUMNS_MAX = 256 };

// Far above any count of bytes or nanoseconds, and its square still fits a double with ease.
#define COLUMN_MAX_VALUE 1e30

// The default columns.
typedef enum {
    FIELD_TYPE,
    FIELD_IS_CLUSTERED,
    FIELD_READY,
    FIELD_PRE_SCRIPT_START,
    FIELD_PRE_SCRIPT_END,
    FIELD_SUBMIT,
    FIELD_EXECUTE_START,
    FIELD_EXECUTE_END,
    FIELD_POST_SCRIPT_START,
    FIELD_POST_SCRIPT_END,
    FIELD_WMS_DELAY,
    FIELD_PRE_SCRIPT_DELAY,
    FIELD_QUEUE_DELAY,
    FIELD_RUNTIME,
    FIELD_POST_SCRIPT_DELAY,
    FIELD_STAGE_IN_DELAY,
    FIELD_STAGE_IN_BYTES,
    FIELD_STAGE_OUT_DELAY,
    FIELD_STAGE_OUT_BYTES,
    FIELD_CPU_TIME,
    FIELD_COUNT,
} TraceField;

typedef uint32_t FieldSet;

#define FIELD_BIT(field) (1U << (field))

enum {
    FIELDS_ALL = FIELD_BIT(FIELD_COUNT) - 1,
    FIELDS_STAGING = FIELD_BIT(FIELD_STAGE_IN_DELAY) | FIELD_BIT(FIELD_STAGE_IN_BYTES) |
                     FIELD_BIT(FIELD_STAGE_OUT_DELAY) | FIELD_BIT(FIELD_STAGE_OUT_BYTES),
};

// One row of a trace, by TraceField. NaN where the job has no such phase.
typedef struct {
    double fields[FIELD_COUNT];
} JobRecord;

typedef enum { JOB_AUXILIARY, JOB_COMPUTE, JOB_TRANSFER, JOB_TYPE_COUNT } JobType;

// By TraceField and by JobType, NULL-terminated.
extern const char *const field_names[];
extern const char *const job_type_names[];

typedef enum {
    COLUMN_TYPE,     // three features, one of which is 1
    COLUMN_TIME,     // seconds since the earliest such time in the run
    COLUMN_CPU_TIME, // where -1 stands for unknown
    COLUMN_NUMBER,
} ColumnKind;

typedef struct {
    int count;
    char **names; // NULL-terminated
    ColumnKind *kinds;
    int feature_count;
    char **feature_names; // NULL-terminated
    // Whether derived features do without the staging delays where those are absent.
    bool staging_is_optional;
} Columns;

// From an array of names, in which "default" stands for the 20 columns that give the usual 22
// features. NULL means those alone. Refuses columns that give the label away, with a usage error.
Columns *columns_from_json(const cJSON *names, Error *error);
// The same, where "default" stands for only these.
Columns *columns_from_available(const cJSON *names, FieldSet defaults, Error *error);
void columns_free(Columns *columns);

// What columns_from_json turns back into the same columns. The caller deletes it.
ALLOCATES cJSON *columns_to_json(const Columns *columns);

// "a, b and c", of the columns that are marked, or with NULL of all. NULL if there are none. The
// caller frees the text.
char *columns_describe(const Columns *columns, const bool *marked);

// Tells the user which they are, if they are fewer than were asked for.
void columns_note_narrowing(const Columns *columns, int asked);

// Turns one run's values, [job][column] with NaN for an empty cell and a JobType for `type`, into
// its features, [job][feature].
void columns_make_features(const Columns *columns, const double *values, int job_count,
                           float *features);
