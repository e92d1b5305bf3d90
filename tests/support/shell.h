// Runs commands as a user would, with the wfhps under test first on the PATH and mpirun allowed to
// run as root and on few cores.
#pragma once

#include "common/base/error.h"

typedef struct {
    int status; // 128 + N after signal N
    const char *out, *err;
} ShellResult;

// The texts are valid until the next call of either function.
ShellResult shell_run(const char *format, ...) PRINTF_LIKE(1);
// Fails the test, showing standard error, unless the command succeeds. Returns standard output.
const char *shell_ok(const char *format, ...) PRINTF_LIKE(1);

// Sets up this process's environment as above, for tests that start commands themselves.
void shell_prepare(void);
