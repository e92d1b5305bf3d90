// Runs the user's program once for each alert, in order and on a thread of its own, so that scoring
// never waits for it.
#pragma once

#include "common/base/error.h"

#include <cJSON.h>

typedef struct AlertHook AlertHook;

// `command` is a program, or one with arguments quoted as for a shell. NULL if it cannot be found.
AlertHook *hook_open(const char *command, Error *error);

// The program gets the alert as one line on its standard input. Its output goes to our stderr.
void hook_send(AlertHook *hook, const cJSON *alert);

// Waits for the alerts that are left for as long as the program keeps up, or `in_haste` for a few
// seconds in all, and warns of any that it then drops.
void hook_close(AlertHook *hook, bool in_haste);
