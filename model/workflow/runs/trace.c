#include "model/workflow/runs/trace.h"

#include "common/base/text.h"
#include "model/workflow/runs/job_match.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char trace_label_column[] = "anomaly_type";

// Far above any count of bytes or nanoseconds, and its square still fits a double with ease.
static const double largest_value = 1e30;

// A file's rows, in its own order.
typedef struct {
    Table *table;
    int positions[COLUMNS_MAX]; // of the wanted columns in the table
    int job_column, label_column;
    int folder_label;
    NameList names;
    double *values;
    uint8_t *labels;
    size_t value_capacity, label_capacity;
} TraceRows;

void trace_free(Trace *trace) {
    free(trace->values);
    free(trace->labels);
    free(trace->rows);
}

static Table *open_table(const char *path, const Columns *columns, Error *error) {
    // The last column rather than the first, because "type" might also be a word in a title.
    const char *const names[] = {field_names[FIELD_RUNTIME], field_names[FIELD_EXECUTE_START],
                                 columns->names[columns->count - 1], NULL};
    return table_open(path, &(TableOptions){.header_names = names, .max_bytes = TRACE_MAX_BYTES},
                      error);
}

static bool find_columns(TraceRows *reading, const Columns *columns, Error *error) {
    NameList missing = {0};
    for (int i = 0; i < columns->count; i++) {
        reading->positions[i] = table_find(reading->table, columns->names[i]);
        if (reading->positions[i] < 0) {
            name_list_add(&missing, columns->names[i]);
        }
    }
    if (missing.count > 0) {
        char *names = name_list_describe(&missing);
        table_set_error(reading->table, error, "the header lacks the column%s %s",
                        missing.count == 1 ? "" : "s", names);
        free(names);
        free(missing.text);
    }
    return missing.count == 0;
}

static bool add_label(Trace *trace, const Label *label, int *position, Error *error) {
    *position = label_set_add(trace->label_set, label);
    return *position >= 0 || error_usage(error, "more than the limit of %d labels", LABELS_MAX);
}

static bool find_labels(TraceRows *reading, Trace *trace, const char *path, Error *error) {
    reading->label_column = trace->label_set ? table_find(reading->table, trace_label_column) : -1;
    if (!trace->label_set || reading->label_column >= 0) {
        return true;
    }
    Label label;
    // Runs that are said to be normal may well lie in a folder such as "june_2024".
    if (!label_of_folder(path, &label) ||
        (trace->unlabelled_is_normal && !label_is_usual(&label))) {
        return trace->unlabelled_is_normal ||
               error_usage(error,
                           "%s: no label: expected the column %s, or a folder named \"normal\" or "
                           "for a fault and its level, such as \"cpu_2\"",
                           path, trace_label_column);
    }
    return add_label(trace, &label, &reading->folder_label, error) ||
           error_context(error, "%s", path);
}

// Pegasus's tools leave it first and unnamed, but people move and name it.
static int find_job_column(const Table *table, const Trace *trace) {
    static const char *const usual[] = {"", "job", "job_name", "job_id", "name", "Unnamed: 0"};
    int best = 0;
    int best_score = 0;
    for (int column = 0; column < table_column_count(table) && best_score < 3; column++) {
        bool is_usual = false;
        bool holds_job = false;
        for (int i = 0; i < COUNT_OF(usual); i++) {
            is_usual = is_usual || table_same_name(table_column_name(table, column), usual[i]);
        }
        for (int i = 0; i < trace->dag_count; i++) {
            holds_job = holds_job || dag_find(trace->dags[i], table_text(table, column)) >= 0;
        }
        int score = 2 * holds_job + (is_usual && !table_is_missing(table, column));
        if (score > best_score) {
            best = column;
            best_score = score;
        }
    }
    return best;
}

static bool read_type(const Table *table, int column, double *value, Error *error) {
    const char *text = table_text(table, column);
    for (int type = 0; type < JOB_TYPE_COUNT; type++) {
        if (strcasecmp(text, job_type_names[type]) == 0) {
            *value = type;
            return true;
        }
    }
    *value = NAN;
    return table_is_missing(table, column) ||
           table_fail(table, error, "type is \"%.80s\": expected auxiliary, compute or transfer",
                      text);
}

// A spreadsheet saves a time as it shows it, which in a narrow column is "1.59E+09".
static bool was_rounded(const char *text) {
    return strstr(text, "E+") && strlen(text) <= strlen("1.59176E+09");
}

static bool read_value(Table *table, int column, ColumnKind kind, double *value, Error *error) {
    if (kind == COLUMN_TYPE) {
        return read_type(table, column, value, error);
    }
    const char *text = table_text(table, column);
    if (!table_number(table, column, value, error)) {
        *value = strcasecmp(text, "true") == 0;
        return kind == COLUMN_NUMBER && (*value == 1 || strcasecmp(text, "false") == 0);
    }
    if (fabs(*value) > largest_value) {
        return table_fail(table, error, "%s is %.80s, beyond the limit of %g",
                          table_column_name(table, column), text, largest_value);
    }
    return kind != COLUMN_TIME || !was_rounded(text) ||
           table_fail(table, error,
                      "%s is %s, a time that has been rounded: save it with all its digits",
                      table_column_name(table, column), text);
}

static bool read_label(const TraceRows *reading, Trace *trace, uint8_t *result, Error *error) {
    const Table *table = reading->table;
    int position = reading->folder_label;
    Label label;
    if (reading->label_column >= 0 && !table_is_missing(table, reading->label_column) &&
        !(label_parse(table_text(table, reading->label_column), &label, error) &&
          add_label(trace, &label, &position, error))) {
        return table_fail(table, error, "%s", error->message);
    }
    *result = (uint8_t)position;
    return true;
}

static bool read_row(TraceRows *reading, Trace *trace, Error *error) {
    const Columns *columns = trace->columns;
    size_t row = reading->names.count;
    if (row == DAG_MAX_JOBS) {
        return table_fail(reading->table, error, "more than the limit of %d jobs", DAG_MAX_JOBS);
    }
    if (row == 0) {
        reading->job_column = find_job_column(reading->table, trace);
    }
    const char *name = table_text(reading->table, reading->job_column);
    if (strlen(name) > DAG_MAX_NAME_BYTES) {
        return table_fail(reading->table, error, "the job's name is over the limit of %d bytes",
                          DAG_MAX_NAME_BYTES);
    }
    name_list_add(&reading->names, name);
    reading->values = memory_reserve(reading->values, &reading->value_capacity, row + 1,
                                     columns->count * sizeof(double));
    reading->labels = memory_reserve(reading->labels, &reading->label_capacity, row + 1, 1);
    double *values = reading->values + row * columns->count;
    for (int i = 0; i < columns->count; i++) {
        if (!read_value(reading->table, reading->positions[i], columns->kinds[i], &values[i],
                        error)) {
            return false;
        }
    }
    return read_label(reading, trace, &reading->labels[row], error);
}

static bool read_rows(TraceRows *reading, Trace *trace, Error *error) {
    TableStep step;
    while ((step = table_next(reading->table, error)) == TABLE_ROW) {
        if (!read_row(reading, trace, error)) {
            return false;
        }
    }
    return step == TABLE_END;
}

static bool arrange_by_job(const TraceRows *reading, Trace *trace, Error *error) {
    int count = reading->names.count;
    size_t width = trace->columns->count;
    if (count == 0) {
        return error_usage(error, "%s: the file has no rows", table_name(reading->table));
    }
    if ((size_t)count > trace->capacity) {
        trace->capacity = count;
        trace->values = memory_resize(trace->values, count, width * sizeof(double));
        trace->labels = memory_resize(trace->labels, count, 1);
        trace->rows = memory_resize(trace->rows, count, sizeof(int));
    }
    trace->dag = job_match(&reading->names, trace->dags, trace->dag_count, trace->rows, error);
    if (trace->dag < 0) {
        return error_context(error, "%s", table_name(reading->table));
    }
    for (int job = 0; job < count; job++) {
        int row = trace->rows[job];
        memcpy(trace->values + job * width, reading->values + row * width, width * sizeof(double));
        trace->labels[job] = reading->labels[row];
    }
    return true;
}

bool trace_read(Trace *trace, const char *path, Error *error) {
    TraceRows reading = {.table = open_table(path, trace->columns, error)};
    bool read = reading.table && find_columns(&reading, trace->columns, error) &&
                find_labels(&reading, trace, path, error) && read_rows(&reading, trace, error) &&
                arrange_by_job(&reading, trace, error);
    table_close(reading.table);
    free(reading.names.text);
    free(reading.values);
    free(reading.labels);
    return read;
}
