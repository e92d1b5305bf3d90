#include "tests/support/shell.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "tests/support/testing.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void shell_prepare(void) {
    const char *path = getenv("PATH");
    if (!path || !text_starts_with(path, WFHPS_BINARY_DIR ":")) {
        char *extended = text_format("%s:%s", WFHPS_BINARY_DIR, path ? path : "/usr/bin:/bin");
        setenv("PATH", extended, true);
        free(extended);
    }
    setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", true);
    setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", true);
    setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", true);
    setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", true);
}

// Reads and closes an in-memory file, replacing the text in `kept`.
static const char *take_output(int descriptor, char **kept) {
    char *path = text_format("/proc/self/fd/%d", descriptor);
    free(*kept);
    *kept = read_text(path);
    free(path);
    close(descriptor);
    return *kept;
}

static ShellResult run_script(char *script) {
    static char *out_text;
    static char *err_text;
    shell_prepare();
    int out = memfd_create("out", MFD_CLOEXEC);
    int err = memfd_create("err", MFD_CLOEXEC);
    // Appending keeps concurrent writers from overwriting each other.
    fcntl(out, F_SETFL, O_APPEND);
    fcntl(err, F_SETFL, O_APPEND);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    char shell[] = "bash";
    char flag[] = "-c";
    char *const arguments[] = {shell, flag, script, NULL};
    pid_t child = 0;
    int status = 0;
    assert_int_equal(posix_spawnp(&child, shell, &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(waitpid(child, &status, 0), child);
    return (ShellResult){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                         take_output(out, &out_text), take_output(err, &err_text)};
}

ShellResult shell_run(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *script = text_format_list(format, arguments);
    va_end(arguments);
    ShellResult result = run_script(script);
    free(script);
    return result;
}

const char *shell_ok(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *script = text_format_list(format, arguments);
    va_end(arguments);
    ShellResult result = run_script(script);
    if (result.status != 0) {
        fprintf(stderr, "$ %s\n%s%s", script, result.out, result.err);
    }
    free(script);
    assert_int_equal(result.status, 0);
    return result.out;
}
