// A subcommand. The files in this folder define them: each takes options, calls, and prints.
#pragma once

#include "common/experiment/experiment.h"
#include "common/table/rows.h"

#include <limits.h>
#include <popt.h>

// The options that several commands share.
enum { TAKES_SET = 1, TAKES_FORMAT = 2 };

typedef struct {
    const char *const *operands; // NULL-terminated
    int operand_count;
    const char *const *overrides; // from --set; NULL-terminated, or NULL
    RowFormat format;
    const char *const *arguments; // the whole command line, NULL-terminated
} Invocation;

typedef struct {
    const char *name;
    const char *operands; // for the usage line
    const char *summary;  // NULL hides a command that only wfhps itself starts
    int min_operands, max_operands;
    unsigned takes;
    const struct poptOption *options; // its own, which fill variables of its file; may be NULL
    // On failure the error's kind is the exit status, and its message is printed unless empty.
    bool (*run)(const Invocation *invocation, Error *error);
} Command;

// In the order of --help, NULL-terminated.
extern const Command *const commands[];

// Loads the first operand, with the overrides.
Experiment *invocation_load_experiment(const Invocation *invocation, Error *error);
// Gives the experiment the model's former defaults if the store, which need not exist, began under
// them.
void keep_stored_method(Experiment *experiment, const char *store);
// As invocation_load_experiment, after the overrides with which the latest search in the store
// loaded that file.
Experiment *invocation_load_as_searched(const Invocation *invocation, const char *store,
                                        Error *error);

enum { OPTION_UNSET = INT_MIN };

// Fails unless the value is OPTION_UNSET or from 1 to `limit`.
bool option_check_count(const char *option, int value, int limit, Error *error);

typedef struct {
    const char *name; // of the option; NULL ends a list
    const char *path; // NULL if it was not given
    bool replaced;    // the command writes it anew
} FileOption;

// For before any work. Fails if a file to be replaced cannot be written, or is also another of
// `files`, an operand, or among the data of `experiment`, which may be NULL.
bool invocation_check_outputs(const Invocation *invocation, const Experiment *experiment,
                              const FileOption *files, Error *error);
