// The seam between the search and what it tunes. Models know nothing of the search.
#pragma once

#include "common/base/error.h"
#include "common/experiment/metrics.h"
#include "common/experiment/setting.h"
#include "common/os/side_by_side.h"

#include <stdint.h>

typedef struct Checkpoint Checkpoint; // model/checkpoint.h
typedef struct Experiment Experiment;

// What is known of the data once it is loaded.
typedef struct {
    uint64_t fingerprint;  // of the contents, not the paths; 0 where there is no data
    char description[256]; // for people: "1220 runs of 57 jobs"; says so if they are simulated
    Metrics baseline;      // the trivial model's metrics on the validation data, if it has any
} DataSummary;

// One configuration to evaluate.
typedef struct {
    const cJSON *settings; // from experiment_trial_settings
    uint64_t seed;         // for initialisation and batches, never for the split
    int threads;           // the cores that it may use; the results do not depend on this
    // May be NULL. Steps count from 1. When it returns false the model stops early and succeeds
    // with the result so far.
    bool (*on_step)(void *context, int step, const Metrics *metrics);
    void *context;
    CoreTurn *turn; // may be NULL; a model that can be shared offers it between its steps
    // May be NULL. With it, a model that has a state can go on from where an earlier attempt
    // stopped.
    Checkpoint *checkpoint;
    int earlier_steps; // that earlier attempts reported; a model without a state leaves them out
} Evaluation;

enum { ASSESSMENT_MAX_CLASSES = 32 };

// A trained model's figures, including those on test data, which a search never sees.
typedef struct {
    Metrics validation; // what `evaluate` gives for the same Evaluation
    Metrics test;
    Metrics baseline;                                // the trivial model on the test data
    int class_count;                                 // 0 where there is no confusion matrix
    const char *class_names[ASSESSMENT_MAX_CLASSES]; // owned by the open model
    long confusion[ASSESSMENT_MAX_CLASSES][ASSESSMENT_MAX_CLASSES]; // [true][predicted]
    bool injected; // the faults in the data are simulated ones, put into real runs
} Assessment;

// Hooks that a model has no use for are NULL.
typedef struct {
    const char *name;
    const Setting *settings;    // the keys of "model" other than "type"
    const Setting *data;        // the keys of "data" other than "root"
    const char *const *metrics; // NULL-terminated; NULL if it may report any
    // Where the defaults have changed: the JSON object of neutral settings that restores those of
    // a store of format 1.
    const char *released_settings;
    bool takes_any_parameter; // else each parameter of the space must be one of `settings`
    bool learns_space;        // without a declared space, its trials say what they need
    bool saves_checkpoints;   // it uses Evaluation.checkpoint

    // Checks that the tables cannot express. Reads no data.
    bool (*validate)(const Experiment *experiment, Error *error);
    // Of what is valid but probably not meant.
    void (*log_warnings)(const Experiment *experiment);
    // Loads the data and fills the zeroed summary. The experiment outlives the result. Warnings
    // about the data are logged unless `quiet`, so that many workers do not repeat them.
    void *(*open)(const Experiment *experiment, bool quiet, DataSummary *summary, Error *error);
    // The most steps that an evaluation with these settings reports.
    int (*count_steps)(const Experiment *experiment, const cJSON *settings);
    // Trains, and fills the zeroed `result` from validation data. NULL for the user's own program.
    bool (*evaluate)(void *model, const Evaluation *evaluation, Metrics *result, Error *error);
    // As `evaluate`, then tests, and saves the model unless `path` is NULL.
    bool (*train)(void *model, const Evaluation *evaluation, const char *path,
                  Assessment *assessment, Error *error);
    // Another open model, which borrows this one's data, to evaluate or train with these settings
    // on another thread. Until it is closed, `model` may only be shared again, with the same
    // settings. NULL where these settings must train alone.
    void *(*share)(void *model, const cJSON *settings);
    void (*close)(void *model);
    // In place of `evaluate`, for the user's own program: how a worker starts it, as the keys of a
    // `command` model ("run", "persistent", "env", "pass"). The caller deletes the object.
    cJSON *(*command)(const Experiment *experiment);
} ModelType;
