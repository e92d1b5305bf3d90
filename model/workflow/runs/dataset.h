// The runs that an experiment's "data" names: real traces, or else simulated ones.
#pragma once

#include "common/base/file.h"
#include "common/experiment/setting.h"
#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/dag.h"

enum { DATASET_MAX_CLASSES = 32, CLASS_NORMAL = 0 };

// Labels are positions in the data set's `class_names`; for two classes, compare with CLASS_NORMAL.
typedef struct {
    const char *name; // its path; never a feature
    // [job][feature], in the DAG's order of jobs. Unscaled: an empty cell, or an unknown
    // CPU time, is 0. Only an unlabelled run has NaN, for jobs that have yet to finish. A column of
    // the user's choice may be negative. Mapped read-only and shared with the host's other
    // processes, so avoid keeping copies.
    const float *features;
    const uint8_t *job_labels; // [job]
    int label;                 // normal only if every job is; else the commonest fault
    int stratum;     // numbers `label` together with its level, from 0 for normal, for stratifying
    int group;       // of the runs that were collected together, numbered across the workflows
    double started;  // as in a Trace
    uint64_t origin; // likewise
} WorkflowRun;

typedef struct RunImage RunImage;

typedef struct {
    char *name; // data.workflows[].name, or else the stem of the DAG's file, or the runs' own
    Dag *dag;
    WorkflowRun *runs; // at least one, in the order of their paths
    int run_count;
    // What the runs point into.
    PathList files;
    RunImage *image;
    uint8_t *labels;
} Workflow;

typedef struct {
    Workflow *workflows;
    int workflow_count;
    Columns *columns;
    // "normal", then the categories of fault that occur, sorted: "cpu", "hdd", "loss". At least 2,
    // unless the runs are unlabelled and so all count as normal.
    char *class_names[DATASET_MAX_CLASSES];
    int class_count;
    int stratum_count, group_count;
    bool simulated, unlabelled;
    bool injected;         // some runs are copies of others, with simulated faults
    uint64_t fingerprint;  // of the DAGs, features and labels, not of the paths
    char description[256]; // "1220 runs of 57 jobs"; says so if they are simulated
} Dataset;

// The keys of "data", for ModelType.data.
extern const Setting dataset_settings[];

// Checks what the table cannot express, for ModelType.validate. Reads no files.
bool dataset_validate(const cJSON *data, Error *error);

// `data` is a loaded experiment's, and need not outlive the result. Unless `quiet`, logs one
// warning for each workflow with unusable runs. Failures are usage errors.
Dataset *dataset_load(const cJSON *data, bool quiet, Error *error);
void dataset_free(Dataset *dataset);

int dataset_run_count(const Dataset *dataset);
// From valid keys alone.
bool dataset_is_unlabelled(const cJSON *data);
