#include "model/workflow/runs/dataset.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "model/workflow/runs/cache.h"
#include "model/workflow/runs/selection.h"
#include "model/workflow/simulation/simulated_dag.h"
#include "model/workflow/simulation/simulator.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name, *dag;
    const cJSON *runs;
} WorkflowKeys;

typedef struct {
    const cJSON *workflows, *simulate, *categories, *levels, *features;
} DataKeys;

static const Setting workflow_settings[] = {
    {SETTING(WorkflowKeys, name, SETTING_TEXT), .flags = SETTING_NEUTRAL,
     .help = "What to call the workflow (default: the name of the DAG's file)."},
    {SETTING(WorkflowKeys, dag, SETTING_PATH), .flags = SETTING_REQUIRED,
     .help = "A JSON file that lists each job's children."},
    {SETTING(WorkflowKeys, runs, SETTING_PATTERNS), .flags = SETTING_REQUIRED,
     .help = "The labelled traces, one CSV file a run."},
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

static void simulate_workflow(Workflow *workflow, const SimulationSettings *simulation,
                              const Columns *columns) {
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
        int label = run->fault ? label_set_add(set, &run->fault->label) : 0;
        for (int job = 0; job < jobs; job++) {
            labels[job] = run->affected[job] ? label : 0;
            for (int column = 0; column < columns->count; column++) {
                values[job * columns->count + column] = run->jobs[job].fields[fields[column]];
            }
        }
        run_image_add(workflow->image, number, columns, values, labels);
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

static bool read_workflow(Workflow *workflow, const cJSON *json, const Columns *columns, bool quiet,
                          Error *error) {
    WorkflowKeys keys = {0};
    if (!settings_read(workflow_settings, json, "data.workflows", &keys, error)) {
        return false;
    }
    workflow->name = text_copy(keys.name ? keys.name : path_name(keys.dag));
    if (!keys.name && text_ends_with(workflow->name, ".json")) {
        *strrchr(workflow->name, '.') = '\0';
    }
    workflow->dag = dag_read(keys.dag, error);
    if (!workflow->dag) {
        return error_context(error, "data.workflows.dag");
    }
    for (const cJSON *pattern = keys.runs->child; pattern; pattern = pattern->next) {
        if (!path_list_glob(&workflow->files, pattern->valuestring, error)) {
            return error_context(error, "data.workflows.runs");
        }
    }
    if (workflow->files.count == 0) {
        return error_usage(error, "data.workflows.runs: expected at least one pattern");
    }
    workflow->image = cache_load(workflow->dag, columns, keys.runs, &workflow->files);
    return report_skipped(workflow, quiet, error);
}

static bool read_workflows(Dataset *dataset, const cJSON *workflows, bool quiet, Error *error) {
    Workflow *workflow = dataset->workflows;
    for (const cJSON *json = workflows->child; json; json = json->next) {
        if (!read_workflow(workflow++, json, dataset->columns, quiet, error)) {
            return false;
        }
    }
    return true;
}

static void describe(Dataset *dataset) {
    int runs = 0;
    for (int i = 0; i < dataset->workflow_count; i++) {
        runs += dataset->workflows[i].run_count;
    }
    bool several = dataset->workflow_count > 1;
    snprintf(dataset->description, sizeof dataset->description, "%d %sruns of %d %s", runs,
             dataset->simulated ? "simulated " : "",
             several ? dataset->workflow_count : dataset->workflows[0].dag->job_count,
             several ? "workflows" : "jobs");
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
    dataset->workflow_count = dataset->simulated ? 1 : cJSON_GetArraySize(keys.workflows);
    dataset->workflows = memory_new(dataset->workflow_count, sizeof(Workflow));
    if (dataset->simulated) {
        simulate_workflow(dataset->workflows, &simulation, columns);
    }
    if ((keys.workflows && !read_workflows(dataset, keys.workflows, quiet, error)) ||
        !selection_apply(dataset, &(LabelFilters){keys.categories, keys.levels}, error)) {
        dataset_free(dataset);
        return NULL;
    }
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
