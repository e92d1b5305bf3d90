#include "model/workflow/runs/columns.h"

#include "common/base/log.h"
#include "common/base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const field_names[] = {
    [FIELD_TYPE] = "type",
    [FIELD_IS_CLUSTERED] = "is_clustered",
    [FIELD_READY] = "ready",
    [FIELD_PRE_SCRIPT_START] = "pre_script_start",
    [FIELD_PRE_SCRIPT_END] = "pre_script_end",
    [FIELD_SUBMIT] = "submit",
    [FIELD_EXECUTE_START] = "execute_start",
    [FIELD_EXECUTE_END] = "execute_end",
    [FIELD_POST_SCRIPT_START] = "post_script_start",
    [FIELD_POST_SCRIPT_END] = "post_script_end",
    [FIELD_WMS_DELAY] = "wms_delay",
    [FIELD_PRE_SCRIPT_DELAY] = "pre_script_delay",
    [FIELD_QUEUE_DELAY] = "queue_delay",
    [FIELD_RUNTIME] = "runtime",
    [FIELD_POST_SCRIPT_DELAY] = "post_script_delay",
    [FIELD_STAGE_IN_DELAY] = "stage_in_delay",
    [FIELD_STAGE_IN_BYTES] = "stage_in_bytes",
    [FIELD_STAGE_OUT_DELAY] = "stage_out_delay",
    [FIELD_STAGE_OUT_BYTES] = "stage_out_bytes",
    [FIELD_CPU_TIME] = "kickstart_executables_cpu_time",
    [FIELD_COUNT] = NULL,
};

const char *const job_type_names[] = {"auxiliary", "compute", "transfer", NULL};

// The one spelling of all those that table_same_name takes for the same.
static char *canonical_name(const char *name) {
    char *canonical = text_copy(name + strspn(name, " "));
    size_t length = 0;
    for (const char *c = canonical; *c; c++) {
        if (!strchr(" -_", *c)) {
            canonical[length++] = (char)tolower((unsigned char)*c);
        } else if (length == 0 || canonical[length - 1] != '_') {
            canonical[length++] = '_';
        }
    }
    canonical[length] = '\0';
    return canonical;
}

static ColumnKind kind_of(const char *name) {
    static const char *const times[] = {"ready", "submit", "time", "start", "end", NULL};
    if (text_equal(name, field_names[FIELD_TYPE])) {
        return COLUMN_TYPE;
    }
    if (text_equal(name, field_names[FIELD_CPU_TIME])) {
        return COLUMN_CPU_TIME;
    }
    bool is_time = text_find(times, name) >= 0 || text_ends_with(name, "_start") ||
                   text_ends_with(name, "_end") || text_ends_with(name, "timestamp") ||
                   text_ends_with(name, "start_time") || text_ends_with(name, "end_time");
    return is_time ? COLUMN_TIME : COLUMN_NUMBER;
}

static const char *find_leak(const char *name) {
    if (strstr(name, "anomal") || text_equal(name, "label")) {
        return "it is the label";
    }
    return strstr(name, "hostname") ? "faults are injected by host, so it gives the label away"
                                    : NULL;
}

static bool add_column(Columns *columns, const char *written, Error *error) {
    char *name = canonical_name(written);
    const char *leak = find_leak(name);
    bool is_new = text_find((const char *const *)columns->names, name) < 0;
    if (leak || name[0] == '\0' || (is_new && columns->count == COLUMNS_MAX)) {
        if (leak) {
            error_set(error, ERROR_USAGE, "\"%s\" cannot be a feature: %s", written, leak);
        } else {
            error_set(error, ERROR_USAGE, "expected at most %d names, none empty", COLUMNS_MAX);
        }
        free(name);
        return false;
    }
    if (!is_new) {
        free(name);
        return true;
    }
    ColumnKind kind = kind_of(name);
    columns->kinds[columns->count] = kind;
    columns->names[columns->count++] = name;
    for (int i = 0; i < (kind == COLUMN_TYPE ? JOB_TYPE_COUNT : 1); i++) {
        columns->feature_names[columns->feature_count++] =
            kind == COLUMN_TYPE ? text_format("type_%s", job_type_names[i]) : text_copy(name);
    }
    return true;
}

static bool add_defaults(Columns *columns, FieldSet defaults, Error *error) {
    for (int field = 0; field < FIELD_COUNT; field++) {
        if (defaults & FIELD_BIT(field) && !add_column(columns, field_names[field], error)) {
            return false;
        }
    }
    return true;
}

static bool add_named(Columns *columns, const cJSON *names, FieldSet defaults, Error *error) {
    if (!cJSON_IsArray(names) || !names->child) {
        return error_usage(error, "expected a list of one or more column names");
    }
    for (const cJSON *name = names->child; name; name = name->next) {
        if (!cJSON_IsString(name)) {
            return error_usage(error, "expected a list of column names");
        }
        if (text_equal(name->valuestring, "default")
                ? !add_defaults(columns, defaults, error)
                : !add_column(columns, name->valuestring, error)) {
            return false;
        }
    }
    return true;
}

Columns *columns_from_json(const cJSON *names, Error *error) {
    return columns_from_available(names, FIELDS_ALL, error);
}

Columns *columns_from_available(const cJSON *names, FieldSet defaults, Error *error) {
    Columns *columns = memory_new(1, sizeof *columns);
    columns->names = memory_new(COLUMNS_MAX + 1, sizeof(char *));
    columns->kinds = memory_new(COLUMNS_MAX, sizeof *columns->kinds);
    columns->feature_names = memory_new(COLUMNS_MAX + JOB_TYPE_COUNT, sizeof(char *));
    if (names ? !add_named(columns, names, defaults, error)
              : !add_defaults(columns, defaults, error)) {
        columns_free(columns);
        return NULL;
    }
    return columns;
}

void columns_free(Columns *columns) {
    if (!columns) {
        return;
    }
    for (int i = 0; i < columns->count; i++) {
        free(columns->names[i]);
    }
    for (int i = 0; i < columns->feature_count; i++) {
        free(columns->feature_names[i]);
    }
    free(columns->names);
    free(columns->kinds);
    free(columns->feature_names);
    free(columns);
}

cJSON *columns_to_json(const Columns *columns) {
    return memory_check(
        cJSON_CreateStringArray((const char *const *)columns->names, columns->count));
}

char *columns_describe(const Columns *columns, const bool *marked) {
    int left = 0;
    for (int column = 0; column < columns->count; column++) {
        left += !marked || marked[column];
    }
    if (left == 0) {
        return NULL;
    }
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    for (int column = 0; column < columns->count; column++) {
        if (!marked || marked[column]) {
            left--;
            fprintf(out, "%s%s", columns->names[column],
                    left > 1    ? ", "
                    : left == 1 ? " and "
                                : "");
        }
    }
    fclose(out);
    return text;
}

void columns_note_narrowing(const Columns *columns, int asked) {
    if (columns->count < asked) {
        char *names = columns_describe(columns, NULL);
        log_note("Using the %d columns that the runs have: %s.", columns->count, names);
        free(names);
    }
}

static double earliest_time(const Columns *columns, const double *values, int job_count) {
    double earliest = INFINITY;
    for (int job = 0; job < job_count; job++) {
        for (int column = 0; column < columns->count; column++, values++) {
            if (columns->kinds[column] == COLUMN_TIME && *values < earliest) {
                earliest = *values;
            }
        }
    }
    return earliest;
}

void columns_make_features(const Columns *columns, const double *values, int job_count,
                           float *features) {
    double earliest = earliest_time(columns, values, job_count);
    for (int job = 0; job < job_count; job++) {
        for (int column = 0; column < columns->count; column++) {
            double value = *values++;
            ColumnKind kind = columns->kinds[column];
            if (kind == COLUMN_TYPE) {
                for (int type = 0; type < JOB_TYPE_COUNT; type++) {
                    *features++ = value == type;
                }
            } else if (isnan(value) || (kind == COLUMN_CPU_TIME && value < 0)) {
                *features++ = 0;
            } else {
                *features++ = (float)(kind == COLUMN_TIME ? value - earliest : value);
            }
        }
    }
}
