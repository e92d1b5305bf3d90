// wfhps convert: a workflow system's own records as a DAG and CSV traces.
#include "cli/command.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "model/workflow/runs/formats/run_format.h"
#include "model/workflow/runs/job_match.h"
#include "model/workflow/runs/trace.h"
#include "model/workflow/simulation/run_writer.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static char *output;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output, 0, "a new folder for the DAG and the runs", "DIR"},
    POPT_TABLEEND};

static bool find_label(const char *path, Label *label) {
    char *run = run_format_run_path(path);
    bool found = label_of_folder(run, label) && label_is_usual(label);
    free(run);
    return found;
}

static bool has_faults_labelled(const Invocation *invocation) {
    bool has_fault = false;
    for (const char *const *path = invocation->operands; *path; path++) {
        Label label;
        if (!find_label(*path, &label)) {
            return false;
        }
        has_fault = has_fault || !text_equal(label.text, "normal");
    }
    return has_fault;
}

// The submit directory's name, or the file's less its suffix. The caller frees it.
static char *name_of(const char *path) {
    char *run = run_format_run_path(path);
    char *whole = realpath(run, NULL);
    const char *last = path_name(path_name(run)[0] == '.' && whole ? whole : run);
    char *name = text_copy(last + strspn(last, "."));
    if (text_ends_with(name, ".json")) {
        *strrchr(name, '.') = '\0';
    }
    free(whole);
    free(run);
    return name;
}

static bool check_jobs(const RecordedRun *run, const Dag *dag, const char *path, Error *error) {
    NameList names = {0};
    for (int job = 0; job < run->job_count; job++) {
        name_list_add(&names, run->dag->jobs[job]);
    }
    int position = 0;
    int *rows = job_match(&names, &dag, 1, MISSING_SUBWORKFLOWS, &position, error);
    bool fits = rows != NULL;
    free(rows);
    free(names.text);
    return fits || error_context(error, "%s is a run of another workflow", path);
}

static bool write_run(const RunWriter *writer, const RecordedRun *run, const char *path,
                      FieldSet *fields, Error *error) {
    Label label;
    char *name = name_of(path);
    bool written =
        check_jobs(run, writer->dag, path, error) &&
        run_writer_add_recorded(writer, name, run, find_label(path, &label) ? &label : NULL, error);
    char *unfinished = written ? job_states_describe(run->states, run->dag) : NULL;
    if (unfinished) {
        log_note("%s: %s.", path, unfinished);
    }
    *fields |= written ? run->fields : 0;
    free(unfinished);
    free(name);
    return written;
}

static bool convert_run(const RunWriter *writer, const char *path, FieldSet *fields, Error *error) {
    RecordedRun run;
    bool written =
        recorded_run_read(&run, path, error) && write_run(writer, &run, path, fields, error);
    recorded_run_free(&run);
    return written;
}

// A run that cannot be read is reported, and the others are still written. `only` is NULL, or
// the one run that there is.
static bool convert_runs(const RunWriter *writer, const Invocation *invocation,
                         const RecordedRun *only, Error *error) {
    FieldSet fields = 0;
    int refused = 0;
    for (const char *const *path = invocation->operands; *path; path++) {
        if (only ? !write_run(writer, only, *path, &fields, error)
                 : !convert_run(writer, *path, &fields, error)) {
            log_error(error);
            refused++;
        }
    }
    Columns *columns = memory_check(columns_from_available(NULL, fields, error));
    columns_note_narrowing(columns, fields ? FIELD_COUNT : 0);
    columns_free(columns);
    int written = invocation->operand_count - refused;
    char *folder = text_shell_word(output);
    log_note("Wrote %d run%s of %d jobs to %s/runs. To learn from them:", written,
             written == 1 ? "" : "s", writer->dag->job_count, output);
    log_note("  wfhps train %s/experiment.json -o detector.safetensors", folder);
    free(folder);
    return refused == 0 || error_fail(error, "%d of %d runs were not converted", refused,
                                      invocation->operand_count);
}

static bool convert(const Invocation *invocation, const Dag *dag, const RecordedRun *only,
                    Error *error) {
    RunWriter writer = {.folder = output, .dag = dag};
    return run_writer_begin(&writer, has_faults_labelled(invocation), error) &&
           convert_runs(&writer, invocation, only, error);
}

static bool run(const Invocation *invocation, Error *error) {
    if (!output || !output[0]) {
        return error_usage(error, "expected -o DIR, a new folder for the runs");
    }
    // Several runs vote on their DAG, which takes a second reading of some.
    if (invocation->operand_count == 1) {
        RecordedRun only;
        bool ok = recorded_run_read(&only, invocation->operands[0], error) &&
                  convert(invocation, only.dag, &only, error);
        recorded_run_free(&only);
        return ok;
    }
    Dag *dag = trace_common_dag(invocation->operands, invocation->operand_count, NULL, error);
    bool ok = dag && convert(invocation, dag, NULL, error);
    dag_free(dag);
    return ok;
}

const Command convert_command = {
    .name = "convert",
    .operands = "RUN... -o DIR",
    .summary = "Write Pegasus or WfFormat runs as a DAG and CSV traces",
    .min_operands = 1,
    .max_operands = INT_MAX,
    .options = options,
    .run = run,
};
