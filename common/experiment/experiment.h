// The experiment file: loaded, overridden, checked, and with every path made absolute.
#pragma once

#include "common/experiment/goals.h"
#include "common/experiment/model_type.h"
#include "common/experiment/space.h"

typedef enum { SURROGATE_AUTO, SURROGATE_GP, SURROGATE_FOREST, SURROGATE_RANDOM } SurrogateKind;
typedef enum { PRUNER_NONE, PRUNER_ASHA, PRUNER_MEDIAN, PRUNER_AUTO } PrunerKind;

// By kind, NULL-terminated.
extern const char *const surrogate_names[];
extern const char *const pruner_names[];

typedef struct {
    SurrogateKind surrogate;
    int trials;          // 0 for no limit
    int steps;           // 0 for no limit
    const char *cost;    // as in the goals
    double time;         // 0 for no limit
    double trial_time;   // 0 for no limit
    const cJSON *target; // values of some objectives, by name, or NULL
    int patience;        // 0 for no limit
    PrunerKind pruner;
    int prune_after;
    int retries;
    int threads;      // 0 to share each host's cores among its workers
    double gpus;      // of one trial; 0 to leave the devices as they are
    double grace;     // between an interrupted trial's SIGTERM and its SIGKILL
    int keep_folders; // of this many of the best trials, and the front; 0 for all
    double heartbeat_timeout;
    const cJSON *initial;    // an array of objects that partial_read accepts, or NULL
    const cJSON *warm_start; // an array of paths, or NULL
} SearchSettings;

// The file's own keys, those of "search", and the key of "data" that every model has.
extern const Setting experiment_settings[];
extern const Setting search_settings[];
extern const Setting data_root_setting;

// Everything borrows from `json`.
struct Experiment {
    cJSON *json;
    char *source;     // the path as given, for messages
    char *arguments;  // shell words that load it again: the path and each --set; NULL if restored
    char *folder;     // absolute: where the file is, and where a command starts
    const char *name; // the file's stem, unless it says otherwise
    int seed;
    const ModelType *type; // NULL if restored without types
    const cJSON *model;    // with "type"
    const cJSON *data;     // never NULL; "root" is already applied and removed
    Space space;           // may be empty
    Goals goals;           // may be empty
    SearchSettings search;
};

// `overrides` are KEY.PATH=VALUE texts, and may be NULL. Both lists are NULL-terminated. Every
// failure is a usage error that names the file, and the key or line.
Experiment *experiment_load(const char *path, const char *const *overrides,
                            const ModelType *const *types, Error *error);
void experiment_free(Experiment *experiment);

// Fails unless it has what only a search needs: a space and objectives. Names the file.
bool experiment_check_search(const Experiment *experiment, Error *error);

// One line of JSON from which experiment_restore rebuilds it, on any host and without the file.
// It is itself a valid experiment file.
ALLOCATES char *experiment_save(const Experiment *experiment);
// With NULL types, "model" and "data" go unchecked: enough for reading a store.
Experiment *experiment_restore(const char *saved, const ModelType *const *types, Error *error);

// The fixed settings of "model", less "type", overlaid with a trial's parameters, which may be
// NULL. The caller deletes the result.
ALLOCATES cJSON *experiment_trial_settings(const Experiment *experiment, const cJSON *parameters);

// Whether it declares no space, and a search learns one from the trials. Needs `type`.
bool experiment_learns_space(const Experiment *experiment);
// Gives one that declares no space the one that was learned, for reading its store.
bool experiment_take_learned_space(Experiment *experiment, const char *text, Error *error);

// Whether wfhps itself trains the model, rather than the user's own program. Needs no `type`.
bool experiment_is_built_in(const Experiment *experiment);
// model.resumes: whether a trial that is interrupted goes on from a checkpoint in its folder.
bool experiment_resumes(const Experiment *experiment);

// What must stay the same for results to be comparable, besides the data's fingerprint, as a flat
// object: {"seed": 1, "model.type": "gcn", "data.levels": [...]}. Paths and neutral settings are
// left out. Needs `type`. The caller deletes the result.
ALLOCATES cJSON *experiment_identity(const Experiment *experiment);

// Warns of what is valid but probably not meant.
void experiment_log_warnings(const Experiment *experiment);

// Whether a view of the store has a column of this name, in any letter case, of its own.
bool experiment_is_reserved_name(const char *name);
