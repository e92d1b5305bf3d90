// The process that evaluates trials: the user's command, or `wfhps evaluate` for a built-in model.
#pragma once

#include "model/command.h"
#include "worker/save_signal.h"
#include "worker/worker_config.h"

#include <sys/types.h>

typedef struct {
    const WorkerConfig *worker_config;
    cJSON *command; // NULL for a built-in model
    CommandSettings settings;

    pid_t process;   // 0 when it is not running
    bool has_exited; // by itself, with this wait status
    int status;
    bool was_terminated; // it has had its SIGTERM
    SaveSignal save_signal;
    int input, output, errors; // our ends of its standard streams, which never block; or -1
    char *request;             // the line that it is being sent, or NULL
    size_t request_sent;
} Program;

// Starts nothing yet. Borrows the configuration.
Program program_make(const WorkerConfig *worker_config);
// Kills it if it is running.
void program_free(Program *program);

// A persistent program ignores the trial. Each read of its output gives one of its writes.
bool program_start(Program *program, const TrialValues *trial, const char *report_path,
                   Error *error);

// Sends a persistent program the first byte of its trial's line. `input` becomes writable once that
// has been read, so whatever the program printed before is not about this trial.
void program_offer(Program *program, const TrialValues *trial);
// Sends as much of the rest as fits. Call it again while `request` is left.
void program_send_request(Program *program);
bool program_has_unread_request(const Program *program);

// Collects the orphans that have ended, and returns whether the program itself has.
bool program_has_exited(Program *program);
// Whether any process that its SIGTERM reached is still running.
bool program_group_is_alive(const Program *program);

// Asks a persistent program to cut its trial short.
void program_interrupt(const Program *program);
// Sends it and its children SIGTERM, unless they have had it.
void program_terminate(Program *program);
// Likewise, but leaves out the helpers that it needs for saving (save_signal.h).
void program_ask_to_save(Program *program);
// Kills it and all its descendants, and returns its wait status. Its output can still be read.
int program_kill(Program *program);
void program_close_input(Program *program);
void program_close_streams(Program *program);
