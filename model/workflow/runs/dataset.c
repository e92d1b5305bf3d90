#include "model/workflow/runs/dataset.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "model/workflow/runs/cache.h"
#include "model/workflow/runs/formats/recorded_run.h"
#include "model/workflow/runs/formats/run_format.h"
#include "model/workflow/runs/groups.h"
#include "model/workflow/runs/selection.h"
#include "model/workflow/runs/trace.h"
#include "model/workflow/simulation/simulated_dag.h"
#include "model/workflow/simulation/simulator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name, *dag;
    const cJSON *runs;
} WorkflowKeys;

typedef enum { LABELS_GIVEN, LABELS_NONE } Labelling;

static const char *const labelling_names[] = {"given", "none", NULL};

typedef struct {
    const cJSON *workflows, *simulate, *categories, *levels, *features;
    Labelling labels;
    const char *group;
} DataKeys;

static const Setting workflow_settings[] = {
    {SETTING(WorkflowKeys, name, SETTING_TEXT), .flags = SETTING_NEUTRAL,
     .help = "What to call the workflow (default: the name of the DAG's file)."},
    {SETTING(WorkflowKeys, dag, SETTING_PATH),
     .help = "A JSON file that lists each job's children; needed only for CSV traces."},
    {SETTING(WorkflowKeys, runs, SETTING_PATTERNS), .flags = SETTING_REQUIRED,
     .help = "The runs: Pegasus submit directories or their databases, WfFormat files, or CSV "
             "traces."},
    {0},
};

const Setting dataset_settings[] = {
    {SETTING(DataKeys, workflows, SETTING_OBJECTS), .members = workflow_settings,
     .help = "The workflows and their runs (default: simulated runs)."},
    {SETTING(DataKeys, simulate, SETTING_OBJECT), .members = simulation_settings,
     .help = "How to simulate runs, in place of workflows."},
    {SETTING(DataKeys, categories, SETTING_TEXTS),
     .help = "Keep only normal runs and these categories of fault, such as cpu (default: all)."},
    {SETTING(DataKeys, levels, SETTING_TEXTS),
     .help = "Keep only normal runs and these levels of fault, such as cpu_2 (default: all)."},
    {SETTING(DataKeys, features, SETTING_TEXTS),
     .help = "The columns to learn from, where \"default\" stands for the usual ones."},
    {SETTING(DataKeys, labels, SETTING_CHOICE), .choices = labelling_names,
     .help =
         "Whether labels are given (the default), or the runs have none and are mostly normal."},
    {SETTING(DataKeys, group, SETTING_TEXT),
     .help = "A regular expression whose first group, in a run's path, names the runs that were "
             "collected together (default: by the gaps between start times)."},
    {0},
};

// Checks the keys, and returns the columns that they choose.
static Columns *read_keys(const cJSON *data, DataKeys *keys, SimulationSettings *simulation,
                          Error *error) {
    *keys = (DataKeys){0};
    if (!settings_read(dataset_settings, data, "data", keys, error) ||
        !simulation_parse(simulation, keys->simulate, "data.simulate", error)) {
        return NULL;
    }
    if (keys->workflows && (keys->simulate || !keys->workflows->child)) {
        error_set(error, ERROR_USAGE, "data: expected either simulate, or one or more workflows");
        return NULL;
    }
    if (keys->labels == LABELS_NONE && (keys->categories || keys->levels)) {
        error_set(error, ERROR_USAGE, "data: categories and levels need labels");
        return NULL;
    }
    if (keys->group && !groups_check_pattern(keys->group, error)) {
        return NULL;
    }
    Columns *columns = columns_from_json(keys->features, error);
    for (int i = 0; columns && !keys->workflows && i < columns->count; i++) {
        if (text_find(field_names, columns->names[i]) < 0) {
            text_unknown("column of simulated runs", columns->names[i], field_names, error);
            columns_free(columns);
            columns = NULL;
        }
    }
    if (!columns) {
        error_prepend(error, "data.features");
    }
    return columns;
}

bool dataset_validate(const cJSON *data, Error *error) {
    DataKeys keys;
    SimulationSettings simulation;
    Columns *columns = read_keys(data, &keys, &simulation, error);
    bool valid = columns != NULL;
    columns_free(columns);
    return valid;
}

bool dataset_is_unlabelled(const cJSON *data) {
    const char *labels = cJSON_GetStringValue(json_get(data, "labels"));
    return labels && text_find_any_case(labelling_names, labels) == LABELS_NONE;
}

int dataset_run_count(const Dataset *dataset) {
    int runs = 0;
    for (int i = 0; i < dataset->workflow_count; i++) {
        runs += dataset->workflows[i].run_count;
    }
    return runs;
}

static void simulate_workflow(Dataset *dataset, const SimulationSettings *simulation) {
    Workflow *workflow = dataset->workflows;
    const Columns *columns = dataset->columns;
    int jobs = simulation->jobs;
    workflow->name = text_copy("simulated");
    workflow->dag = simulated_dag_new(jobs);
    workflow->image = run_image_new(jobs, columns, simulation->runs);
    int fields[COLUMNS_MAX];
    for (int column = 0; column < columns->count; column++) {
        fields[column] = text_find(field_names, columns->names[column]);
    }
    Simulator *simulator = simulator_new(simulation);
    double *values = memory_new(jobs, columns->count * sizeof *values);
    uint8_t *labels = memory_new(jobs, 1);
    for (int number = 0; number < simulation->runs; number++) {
        const SimulatedRun *run = simulator_run(simulator, number);
        LabelSet *set = &workflow->image->header->labels;
        int label = run->fault && !dataset->unlabelled ? label_set_add(set, &run->fault->label) : 0;
        for (int job = 0; job < jobs; job++) {
            labels[job] = run->affected[job] ? label : 0;
            for (int column = 0; column < columns->count; column++) {
                values[job * columns->count + column] = run->jobs[job].fields[fields[column]];
            }
        }
        ImageRun *added = run_image_begin(workflow->image);
        added->started = NAN;
        columns_make_features(columns, values, jobs, added->features);
        run_image_finish(workflow->image, labels);
    }
    free(labels);
    free(values);
    simulator_free(simulator);
}

static bool report_skipped(const Workflow *workflow, bool quiet, Error *error) {
    const ImageHeader *header = workflow->image->header;
    if (header->run_count == 0) {
        return error_usage(error, "none of the %d runs of %s can be used; the first is %s",
                           header->skipped_count, workflow->name, header->first_skipped.message);
    }
    if (header->skipped_count > 0 && !quiet) {
        log_warning("skipped %d of the %d runs of %s; the first is %s", header->skipped_count,
                    workflow->files.count, workflow->name, header->first_skipped.message);
    }
    return true;
}

static const char *const *paths_of(const Workflow *workflow) {
    return (const char *const *)workflow->files.paths;
}

static bool read_dag(Workflow *workflow, const WorkflowKeys *keys, Error *error) {
    if (keys->dag) {
        workflow->name = text_copy(path_name(keys->dag));
        if (text_ends_with(workflow->name, ".json")) {
            *strrchr(workflow->name, '.') = '\0';
        }
        workflow->dag = recorded_run_read_dag(keys->dag, error);
    } else {
        workflow->dag =
            trace_common_dag(paths_of(workflow), workflow->files.count, &workflow->name, error);
    }
    if (keys->name) {
        free(workflow->name);
        workflow->name = text_copy(keys->name);
    }
    return workflow->dag ||
           error_context(error, keys->dag
                                    ? "data.workflows.dag"
                                    : "data.workflows: there is no \"dag\", and no run holds one");
}

static bool find_runs(Workflow *workflow, const cJSON *json, Error *error) {
    WorkflowKeys keys = {0};
    if (!settings_read(workflow_settings, json, "data.workflows", &keys, error) ||
        (keys.dag && !read_dag(workflow, &keys, error))) {
        return false;
    }
    for (const cJSON *pattern = keys.runs->child; pattern; pattern = pattern->next) {
        if (!run_format_glob(&workflow->files, pattern->valuestring, error)) {
            return error_context(error, "data.workflows.runs");
        }
    }
    if (workflow->files.count == 0) {
        return error_usage(error, "data.workflows.runs: expected at least one pattern");
    }
    return keys.dag || read_dag(workflow, &keys, error);
}

// "default" stands for the usual columns that every workflow's runs have.
static void narrow_columns(Dataset *dataset, const cJSON *features, bool quiet) {
    FieldSet available = FIELDS_ALL;
    for (const Workflow *workflow = dataset->workflows;
         workflow < dataset->workflows + dataset->workflow_count; workflow++) {
        available &= trace_available_fields(paths_of(workflow), workflow->files.count);
    }
    Error ignored; // the names were checked
    Columns *columns = memory_check(columns_from_available(features, available, &ignored));
    columns->staging_is_optional = columns->count < dataset->columns->count;
    if (!quiet) {
        columns_note_narrowing(columns, dataset->columns->count);
    }
    columns_free(dataset->columns);
    dataset->columns = columns;
}

static bool read_workflows(Dataset *dataset, const DataKeys *keys, bool quiet, Error *error) {
    Workflow *workflow = dataset->workflows;
    for (const cJSON *json = keys->workflows->child; json; json = json->next) {
        if (!find_runs(workflow++, json, error)) {
            return false;
        }
    }
    narrow_columns(dataset, keys->features, quiet);
    workflow = dataset->workflows;
    for (const cJSON *json = keys->workflows->child; json; json = json->next, workflow++) {
        workflow->image =
            cache_load(&(RunRequest){workflow->dag, dataset->columns, json_get(json, "runs"),
                                     &workflow->files, dataset->unlabelled});
        if (!report_skipped(workflow, quiet, error)) {
            return false;
        }
    }
    return true;
}

static void describe(Dataset *dataset) {
    for (int w = 0; w < dataset->workflow_count; w++) {
        for (int r = 0; r < dataset->workflows[w].run_count; r++) {
            dataset->injected = dataset->injected || dataset->workflows[w].runs[r].origin != 0;
        }
    }
    bool several = dataset->workflow_count > 1;
    snprintf(dataset->description, sizeof dataset->description, "%d %s%sruns of %d %s%s",
             dataset_run_count(dataset), dataset->unlabelled ? "unlabelled " : "",
             dataset->simulated ? "simulated " : "",
             several ? dataset->workflow_count : dataset->workflows[0].dag->job_count,
             several ? "workflows" : "jobs",
             dataset->unlabelled || dataset->injected ? ", with injected faults" : "");
}

Dataset *dataset_load(const cJSON *data, bool quiet, Error *error) {
    DataKeys keys;
    SimulationSettings simulation;
    Columns *columns = read_keys(data, &keys, &simulation, error);
    if (!columns) {
        return NULL;
    }
    Dataset *dataset = memory_new(1, sizeof *dataset);
    dataset->columns = columns;
    dataset->simulated = !keys.workflows;
    dataset->unlabelled = keys.labels == LABELS_NONE;
    dataset->workflow_count = dataset->simulated ? 1 : cJSON_GetArraySize(keys.workflows);
    dataset->workflows = memory_new(dataset->workflow_count, sizeof(Workflow));
    if (dataset->simulated) {
        simulate_workflow(dataset, &simulation);
    }
    if ((keys.workflows && !read_workflows(dataset, &keys, quiet, error)) ||
        !selection_apply(dataset, &(LabelFilters){keys.categories, keys.levels}, error) ||
        !groups_assign(dataset, keys.group, error)) {
        dataset_free(dataset);
        return NULL;
    }
    dataset->columns->staging_is_optional |= dataset->unlabelled;
    describe(dataset);
    return dataset;
}

void dataset_free(Dataset *dataset) {
    if (!dataset) {
        return;
    }
    for (int i = 0; i < dataset->workflow_count; i++) {
        Workflow *workflow = &dataset->workflows[i];
        free(workflow->name);
        dag_free(workflow->dag);
        free(workflow->runs);
        path_list_free(&workflow->files);
        run_image_free(workflow->image);
        free(workflow->labels);
    }
    for (int i = 0; i < dataset->class_count; i++) {
        free(dataset->class_names[i]);
    }
    free(dataset->workflows);
    columns_free(dataset->columns);
    free(dataset);
}
