// The process that evaluates trials: the user's command, or `wfhps evaluate` for a built-in model.
#pragma once

#include "worker/worker_config.h"

#include <sys/types.h>

typedef struct {
    pid_t process;             // 0 when it is not running
    int input, output, errors; // our ends of its standard streams, which never block; or -1
} Program;

#define PROGRAM_NONE ((Program){.input = -1, .output = -1, .errors = -1})

// Whether one process serves many trials, each of which it is sent with program_request.
bool program_is_persistent(const Experiment *experiment);

// A persistent program ignores the trial and its parameters.
bool program_start(Program *program, const WorkerConfig *worker_config, int trial,
                   const cJSON *parameters, Error *error);
void program_request(const Program *program, const WorkerConfig *worker_config, int trial,
                     const cJSON *parameters);
bool program_has_unread_request(const Program *program);

// Asks a persistent program to cut its trial short.
void program_interrupt(const Program *program);
// Asks it and its children to exit.
void program_terminate(const Program *program);
// Kills it and all its descendants, and returns its wait status. Its output can still be read.
int program_kill(Program *program);
void program_close_input(Program *program);
void program_close_streams(Program *program);
