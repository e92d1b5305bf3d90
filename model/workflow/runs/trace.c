#include "model/workflow/runs/trace.h"

#include "common/base/text.h"
#include "model/workflow/runs/formats/run_format.h"
#include "model/workflow/runs/formats/stampede.h"
#include "model/workflow/runs/formats/trace_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void trace_free(Trace *trace) {
    dag_free(trace->new_dag);
    free(trace->recovered);
    free(trace->values);
    free(trace->labels);
    free(trace->states);
}

const Dag *trace_dag(const Trace *trace) {
    return trace->dag == TRACE_NEW_DAG ? trace->new_dag : trace->dags[trace->dag];
}

static bool label_by_folder(Trace *trace, const char *path, TraceRows *rows, Error *error) {
    if (!trace->label_set || rows->has_labels) {
        return true;
    }
    Label label;
    char *run = run_format_run_path(path);
    bool found = label_of_folder(run, &label) || label_of_folder(path, &label);
    free(run);
    // Runs that are said to be normal may well lie in a folder such as "june_2024".
    if (!found || (trace->unlabelled_is_normal && !label_is_usual(&label))) {
        return trace->unlabelled_is_normal ||
               error_usage(error,
                           "no label: expected the column %s, or a folder named \"normal\" or for "
                           "a fault and its level, such as \"cpu_2\"; for runs that are unlabelled "
                           "and mostly normal, set data.labels to \"none\"",
                           trace_label_column);
    }
    int position = label_set_add(trace->label_set, &label);
    memset(rows->labels, position, rows->names.count);
    return position >= 0 || error_usage(error, "more than the limit of %d labels", LABELS_MAX);
}

static bool take_recorded_rows(Trace *trace, const RecordedRun *run, TraceRows *rows,
                               Error *error) {
    const Columns *columns = trace->columns;
    int fields[COLUMNS_MAX];
    for (int column = 0; column < columns->count; column++) {
        int field = fields[column] = text_find(field_names, columns->names[column]);
        trace->lacks[column] = field < 0 || !(run->fields & FIELD_BIT(field));
    }
    char *lacking = trace->for_judging ? NULL : columns_describe(columns, trace->lacks);
    if (lacking) {
        error_set(error, ERROR_USAGE, "it does not record %s", lacking);
        free(lacking);
        return false;
    }
    for (int job = 0; job < run->job_count; job++) {
        double *values = trace_rows_add(rows, run->dag->jobs[job], columns->count);
        for (int column = 0; column < columns->count; column++) {
            values[column] = trace->lacks[column] ? NAN : run->jobs[job].fields[fields[column]];
        }
        rows->states[job] = run->states[job];
    }
    trace->started = run->started;
    trace->recovered = run->recovered.count > 0 ? name_list_describe(&run->recovered) : NULL;
    return rows->names.count > 0 || error_usage(error, "it holds no jobs");
}

// `positions` gives each job's row, or -1.
static void arrange_by_job(Trace *trace, const TraceRows *rows, const int *positions) {
    int count = trace_dag(trace)->job_count;
    size_t width = trace->columns->count;
    trace->values = memory_resize(trace->values, count, width * sizeof(double));
    trace->labels = memory_resize(trace->labels, count, 1);
    trace->states = memory_resize(trace->states, count, 1);
    bool is_going = false;
    for (int row = 0; row < rows->names.count; row++) {
        is_going = is_going || job_state_is_pending(rows->states[row]);
    }
    for (int job = 0; job < count; job++) {
        int row = positions[job];
        for (size_t column = 0; column < width; column++) {
            trace->values[job * width + column] =
                row < 0 ? NAN : rows->values[row * width + column];
        }
        trace->labels[job] = row < 0 ? 0 : rows->labels[row];
        trace->states[job] = row >= 0 ? rows->states[row] : is_going ? JOB_WAITING : JOB_NEVER_RAN;
    }
}

// `run` is NULL for a table.
static bool match_jobs(Trace *trace, const TraceRows *rows, RecordedRun *run, Error *error) {
    int *positions = job_match(&rows->names, trace->dags, trace->dag_count,
                               run ? MISSING_SUBWORKFLOWS : MISSING_LATER_JOBS, &trace->dag, error);
    if (!positions && run && trace->for_judging) {
        const Dag *own = trace->new_dag = run->dag;
        run->dag = NULL;
        positions = job_match(&rows->names, &own, 1, MISSING_SUBWORKFLOWS, &trace->dag, error);
        trace->dag = TRACE_NEW_DAG;
    }
    bool matched = positions != NULL;
    if (matched) {
        arrange_by_job(trace, rows, positions);
    }
    free(positions);
    return matched;
}

bool trace_read(Trace *trace, const char *path, Error *error) {
    dag_free(trace->new_dag);
    trace->new_dag = NULL;
    free(trace->recovered);
    trace->recovered = NULL;
    trace->started = NAN;
    trace->origin = 0;
    TraceRows rows = {0};
    RecordedRun run = {0};
    bool is_table = run_format_of(path) == RUN_FORMAT_TRACE;
    bool read = is_table ? trace_table_read(trace, path, &rows, error)
                         : recorded_run_read(&run, path, error);
    if (read && !((is_table || take_recorded_rows(trace, &run, &rows, error)) &&
                  label_by_folder(trace, path, &rows, error) &&
                  match_jobs(trace, &rows, is_table ? NULL : &run, error))) {
        read = error_context(error, "%s", text_equal(path, "-") ? "standard input" : path);
    }
    recorded_run_free(&run);
    trace_rows_free(&rows);
    return read;
}

void trace_make_features(const Trace *trace, float *features) {
    const Columns *columns = trace->columns;
    int job_count = trace_dag(trace)->job_count;
    columns_make_features(columns, trace->values, job_count, features);
    const double *value = trace->values;
    for (int job = 0; job < job_count; job++) {
        for (int column = 0; column < columns->count; column++, value++) {
            bool is_type = columns->kinds[column] == COLUMN_TYPE;
            bool unknown = trace->lacks[column] ||
                           (trace->states[job] != JOB_FINISHED && (!is_type || isnan(*value)));
            for (int i = 0; i < (is_type ? JOB_TYPE_COUNT : 1); i++, features++) {
                *features = unknown ? NAN : *features;
            }
        }
    }
}

static FieldSet recorded_fields(const char *path) {
    RecordedRun run;
    Error ignored;
    FieldSet fields = recorded_run_read(&run, path, &ignored) ? run.fields : 0;
    recorded_run_free(&run);
    return fields;
}

FieldSet trace_available_fields(const char *const *paths, int count) {
    enum { MOST_PARSED = 3 }; // WfFormat files, each of which must be read whole
    FieldSet most = 0;
    int parsed = 0;
    for (int i = 0; i < count && most != FIELDS_ALL; i++) {
        RunFormat format = run_format_of(paths[i]);
        FieldSet fields = format == RUN_FORMAT_TRACE     ? trace_table_fields(paths[i])
                          : format == RUN_FORMAT_PEGASUS ? STAMPEDE_FIELDS
                          : parsed < MOST_PARSED         ? recorded_fields(paths[i])
                                                         : 0;
        parsed += format == RUN_FORMAT_WFFORMAT && fields != 0;
        if (fields & FIELD_BIT(FIELD_RUNTIME) &&
            __builtin_popcount(fields) > __builtin_popcount(most)) {
            most = fields;
        }
    }
    return most ? most : FIELDS_ALL;
}

static bool is_whole(const RecordedRun *run) {
    for (int job = 0; job < run->job_count; job++) {
        if (run->states[job] != JOB_FINISHED) {
            return false;
        }
    }
    return true;
}

// A run that is not whole may lack sub-workflows, so it gets half a vote.
static int count_votes(const RecordedRun *runs, int count, int candidate) {
    int votes = 0;
    for (int i = 0; i < count; i++) {
        bool same = dag_hash(0, runs[i].dag) == dag_hash(0, runs[candidate].dag);
        votes += same ? 1 + is_whole(&runs[i]) : 0;
    }
    return votes;
}

Dag *trace_common_dag(const char *const *paths, int count, char **name, Error *error) {
    enum { SAMPLE = 5, ENOUGH_VOTES = 4 };
    RecordedRun runs[SAMPLE];
    int read = 0;
    int best = 0;
    int best_votes = 0;
    Error later;
    for (int i = 0; i < count && read < SAMPLE && best_votes < ENOUGH_VOTES; i++) {
        // From both ends in turn, since neighbours tend to be alike.
        const char *path = paths[i % 2 == 0 ? i / 2 : count - 1 - i / 2];
        if (!recorded_run_read(&runs[read], path, i == 0 ? error : &later)) {
            recorded_run_free(&runs[read]);
            continue;
        }
        int votes = count_votes(runs, read + 1, read);
        if (votes > best_votes) {
            best = read;
            best_votes = votes;
        }
        read++;
    }
    Dag *dag = read > 0 ? runs[best].dag : NULL;
    if (dag && name) {
        *name = text_copy(runs[best].name ? runs[best].name : "workflow");
    }
    for (int i = 0; i < read; i++) {
        runs[i].dag = i == best ? NULL : runs[i].dag;
        recorded_run_free(&runs[i]);
    }
    return dag;
}
