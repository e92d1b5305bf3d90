// The labelled runs that an experiment's "data" names: real traces, or else simulated ones.
#pragma once

#include "common/base/file.h"
#include "common/experiment/setting.h"
#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/dag.h"

enum { DATASET_MAX_CLASSES = 32, CLASS_NORMAL = 0 };

// Labels are positions in the data set's `class_names`; for two classes, compare with CLASS_NORMAL.
typedef struct {
    const char *name; // its path; never a feature
    // [job][feature], in the DAG's order of jobs. Unscaled and finite: an empty cell, or an unknown
    // CPU time, is 0. A column of the user's choice may be negative. Mapped read-only and shared
    // with the host's other processes, so avoid keeping copies.
    const float *features;
    const uint8_t *job_labels; // [job]
    int label;                 // normal only if every job is; else the commonest fault
    int stratum; // numbers `label` together with its level, from 0 for normal, for stratifying
} WorkflowRun;

typedef struct RunImage RunImage;

typedef struct {
    char *name; // data.workflows[].name, or else the stem of the DAG's file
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
    // "normal", then the categories of fault that occur, sorted: "cpu", "hdd", "loss". At least 2.
    char *class_names[DATASET_MAX_CLASSES];
    int class_count;
    int stratum_count;
    bool simulated;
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
