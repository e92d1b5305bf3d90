#include "model/workflow/runs/formats/trace_table.h"

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/table/table.h"
#include "model/workflow/runs/formats/run_format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

const char trace_label_column[] = "anomaly_type";
const char trace_state_column[] = "job_state";
const char trace_origin_column[] = "injected_into";

static const char *const exit_columns[] = {"kickstart_executables_exitcode", "kickstart_status"};

// Positions in the table, each -1 if it has no such column.
typedef struct {
    Table *table;
    int wanted[COLUMNS_MAX];
    int fields[FIELD_COUNT];
    int exits[COUNT_OF(exit_columns)];
    int job, label, state, origin;
} TraceLayout;

double *trace_rows_add(TraceRows *rows, const char *name, int column_count) {
    size_t row = rows->names.count;
    name_list_add(&rows->names, name);
    if (row == rows->capacity) {
        rows->values =
            memory_reserve(rows->values, &rows->capacity, row + 1, column_count * sizeof(double));
        rows->labels = memory_resize(rows->labels, rows->capacity, 1);
        rows->states = memory_resize(rows->states, rows->capacity, 1);
    }
    rows->labels[row] = 0;
    rows->states[row] = JOB_FINISHED;
    return rows->values + row * column_count;
}

void trace_rows_free(TraceRows *rows) {
    free(rows->names.text);
    free(rows->values);
    free(rows->labels);
    free(rows->states);
}

// `name` is one more by which to know the header, or NULL.
static Table *open_table(const char *path, const char *name, Error *error) {
    const char *const names[] = {field_names[FIELD_RUNTIME], field_names[FIELD_EXECUTE_START], name,
                                 NULL};
    return table_open(path, &(TableOptions){.header_names = names, .max_bytes = TRACE_MAX_BYTES},
                      error);
}

FieldSet trace_table_fields(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return 0; // a pipe can be read only once
    }
    Error ignored;
    Table *table = open_table(path, NULL, &ignored);
    FieldSet fields = 0;
    for (int field = 0; table && field < FIELD_COUNT; field++) {
        fields |= table_find(table, field_names[field]) >= 0 ? FIELD_BIT(field) : 0;
    }
    table_close(table);
    return fields;
}

// A trace that was made from Pegasus's own records has every default column but those of staging.
static bool lacks_only_staging(const TraceLayout *layout, const Trace *trace) {
    for (int field = 0; field < FIELD_COUNT; field++) {
        if ((layout->fields[field] < 0) != ((FIELDS_STAGING & FIELD_BIT(field)) != 0)) {
            return false;
        }
    }
    for (int column = 0; column < trace->columns->count; column++) {
        if (trace->lacks[column] && text_find(field_names, trace->columns->names[column]) < 0) {
            return false;
        }
    }
    return true;
}

static bool find_columns(TraceLayout *layout, Trace *trace, Error *error) {
    const Table *table = layout->table;
    NameList missing = {0};
    for (int i = 0; i < trace->columns->count; i++) {
        layout->wanted[i] = table_find(table, trace->columns->names[i]);
        trace->lacks[i] = layout->wanted[i] < 0;
        if (trace->lacks[i]) {
            name_list_add(&missing, trace->columns->names[i]);
        }
    }
    for (int field = 0; field < FIELD_COUNT; field++) {
        layout->fields[field] = table_find(table, field_names[field]);
    }
    for (int i = 0; i < COUNT_OF(exit_columns); i++) {
        layout->exits[i] = table_find(table, exit_columns[i]);
    }
    layout->label = trace->label_set ? table_find(table, trace_label_column) : -1;
    layout->state = table_find(table, trace_state_column);
    layout->origin = table_find(table, trace_origin_column);
    bool found = missing.count == 0 || (trace->for_judging && lacks_only_staging(layout, trace));
    if (!found) {
        char *names = name_list_describe(&missing);
        table_set_error(table, error, "the header lacks the column%s %s",
                        missing.count == 1 ? "" : "s", names);
        free(names);
    }
    free(missing.text);
    return found;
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
    if (fabs(*value) > COLUMN_MAX_VALUE) {
        return table_fail(table, error, "%s is %.80s, beyond the limit of %g",
                          table_column_name(table, column), text, COLUMN_MAX_VALUE);
    }
    return kind != COLUMN_TIME || !was_rounded(text) ||
           table_fail(table, error,
                      "%s is %s, a time that has been rounded: save it with all its digits",
                      table_column_name(table, column), text);
}

static bool has_cell(const TraceLayout *layout, int column) {
    return column >= 0 && !table_is_missing(layout->table, column);
}

static bool read_label(const TraceLayout *layout, Trace *trace, uint8_t *result, Error *error) {
    Label label;
    if (!has_cell(layout, layout->label)) {
        return true;
    }
    if (!label_parse(table_text(layout->table, layout->label), &label, error)) {
        return table_fail(layout->table, error, "%s", error->message);
    }
    int position = label_set_add(trace->label_set, &label);
    *result = (uint8_t)position;
    return position >= 0 ||
           table_fail(layout->table, error, "more than the limit of %d labels", LABELS_MAX);
}

// A clustered job may list a code for each task. -1 stands for unknown.
static bool exited_badly(const char *text) {
    for (char *end; *text; text = end > text ? end : text + 1) {
        double code = strtod(text, &end);
        if (code != 0 && code != -1 && isfinite(code)) {
            return true;
        }
    }
    return false;
}

static JobState infer_state(const TraceLayout *layout) {
    const int *at = layout->fields;
    int end = at[FIELD_EXECUTE_END] >= 0 ? at[FIELD_EXECUTE_END] : at[FIELD_CPU_TIME];
    bool can_tell = at[FIELD_RUNTIME] >= 0 || at[FIELD_EXECUTE_END] >= 0;
    if (can_tell && !has_cell(layout, at[FIELD_RUNTIME]) && !has_cell(layout, end)) {
        return has_cell(layout, at[FIELD_EXECUTE_START]) ? JOB_STOPPED : JOB_NEVER_RAN;
    }
    for (int i = 0; i < COUNT_OF(exit_columns); i++) {
        if (has_cell(layout, layout->exits[i]) &&
            exited_badly(table_text(layout->table, layout->exits[i]))) {
            return JOB_FAILED;
        }
    }
    return JOB_FINISHED;
}

// Another program's column of this name may hold other words, which say nothing here.
static JobState read_state(const TraceLayout *layout) {
    int stated = has_cell(layout, layout->state)
                     ? text_find_any_case(job_state_names, table_text(layout->table, layout->state))
                     : -1;
    return stated > JOB_FINISHED ? (JobState)stated : infer_state(layout);
}

static void note_start(const TraceLayout *layout, Trace *trace, const double *values) {
    for (int i = 0; i < trace->columns->count; i++) {
        if (trace->columns->kinds[i] == COLUMN_TIME && !(trace->started <= values[i])) {
            trace->started = fmin(trace->started, values[i]);
        }
    }
    int column = layout->fields[FIELD_EXECUTE_START];
    double time;
    Error ignored;
    if (isnan(trace->started) && column >= 0 &&
        table_number(layout->table, column, &time, &ignored) && isfinite(time)) {
        trace->started = time;
    }
}

static bool read_row(TraceLayout *layout, Trace *trace, TraceRows *rows, Error *error) {
    const Columns *columns = trace->columns;
    Table *table = layout->table;
    int row = rows->names.count;
    if (row == DAG_MAX_JOBS) {
        return table_fail(table, error, "more than the limit of %d jobs", DAG_MAX_JOBS);
    }
    if (row == 0) {
        layout->job = find_job_column(table, trace);
        bool is_copy = has_cell(layout, layout->origin);
        trace->origin = is_copy ? hash_text(0, table_text(table, layout->origin)) | 1 : 0;
    }
    const char *name = table_text(table, layout->job);
    if (strlen(name) > DAG_MAX_NAME_BYTES) {
        return table_fail(table, error, "the job's name is over the limit of %d bytes",
                          DAG_MAX_NAME_BYTES);
    }
    double *values = trace_rows_add(rows, name, columns->count);
    for (int i = 0; i < columns->count; i++) {
        values[i] = NAN;
        if (!trace->lacks[i] &&
            !read_value(table, layout->wanted[i], columns->kinds[i], &values[i], error)) {
            return false;
        }
    }
    note_start(layout, trace, values);
    rows->states[row] = read_state(layout);
    return read_label(layout, trace, &rows->labels[row], error);
}

static bool read_rows(TraceLayout *layout, Trace *trace, TraceRows *rows, Error *error) {
    rows->has_labels = layout->label >= 0;
    TableStep step;
    while ((step = table_next(layout->table, error)) == TABLE_ROW) {
        if (!read_row(layout, trace, rows, error)) {
            return false;
        }
    }
    return step == TABLE_END &&
           (rows->names.count > 0 ||
            error_usage(error, "%s: the file has no rows", table_name(layout->table)));
}

bool trace_table_read(Trace *trace, const char *path, TraceRows *rows, Error *error) {
    // The last column rather than the first, because "type" might also be a word in a title.
    TraceLayout layout = {
        .table = open_table(path, trace->columns->names[trace->columns->count - 1], error)};
    bool has_header = layout.table && find_columns(&layout, trace, error);
    if (!has_header && !run_format_refuse_other(path, error)) {
        error_prepend(error, "%s", path);
    } else if (!layout.table) {
        Error cause = *error;
        error_set(error, ERROR_USAGE, "%s; %s", cause.message, run_formats_read);
    }
    bool read = has_header && read_rows(&layout, trace, rows, error);
    table_close(layout.table);
    return read;
}
