#include "tests/end_to_end/search/searching.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/os/process.h"

#include <stdlib.h>
#include <sys/wait.h>

#define TIMEOUT 60.0

static pid_t background;

int search_leave(void **state) {
    background = 0;
    process_kill_descendants(NULL, 0);
    return scratch_leave(state);
}

static void write_experiment(const char *model, const char *space, const char *objective,
                             const char *search) {
    char *text = text_format("{'model': {%s}, 'space': {%s}, 'objectives': {'%s': 'minimize'},"
                             " 'search': {'surrogate': 'random', %s}}",
                             model, space, objective, search);
    write_json("e.json", text);
    free(text);
}

#define UNIT_X "'x': {'type': 'float', 'low': 0, 'high': 1}"

void write_script_experiment(const char *script, const char *search) {
    write_text("trial.sh", script);
    write_experiment("'type': 'command', 'run': ['sh', 'trial.sh', '{x}']", UNIT_X, "loss", search);
}

void write_persistent_experiment(const char *script, const char *search) {
    write_text("trial.sh", script);
    write_experiment("'type': 'command', 'run': ['sh', 'trial.sh'], 'persistent': true", UNIT_X,
                     "loss", search);
}

void write_branin_experiment(double sleep, const char *search) {
    char *model = text_format("'type': 'function', 'name': 'branin', 'sleep': %g", sleep);
    write_experiment(model,
                     "'x1': {'type': 'float', 'low': -5, 'high': 10},"
                     "'x2': {'type': 'float', 'low': 0, 'high': 15}",
                     "value", search);
    free(model);
}

// Empty if it fails, as it does before the store exists.
static const char *try_query(const char *sql) {
    char *word = text_shell_word(sql);
    ShellResult result = shell_run("wfhps query e.db %s --format csv | tail -n +2 | tr -d '\\r' |"
                                   " paste -sd ';' | tr -d '\\n'",
                                   word);
    free(word);
    return result.out;
}

const char *query(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sql = text_format_list(format, arguments);
    va_end(arguments);
    const char *rows = try_query(sql);
    free(sql);
    return rows;
}

static void pause_or_give_up(double started, const char *awaited) {
    if (clock_monotonic() > started + TIMEOUT) {
        fputs(shell_run("tail -n 20 *.log").out, stderr);
        fail_msg("gave up waiting for: %s", awaited);
    }
    clock_sleep(0.05);
}

void await_query(const char *sql, const char *expected) {
    for (double started = clock_monotonic(); !text_equal(try_query(sql), expected);) {
        pause_or_give_up(started, sql);
    }
}

void await_shell(const char *condition) {
    for (double started = clock_monotonic(); shell_run("%s", condition).status != 0;) {
        pause_or_give_up(started, condition);
    }
}

pid_t job_start(const char *name, const char *command) {
    char *script = text_format("exec %s >%s.log 2>&1", command, name);
    shell_prepare();
    ProcessPlan plan = {
        .program = "bash",
        .arguments = (const char *const[]){"bash", "-c", script, NULL},
        .descriptors = {-1, -1, -1, -1},
        .dies_with_parent = true,
    };
    Error error;
    pid_t job = process_start(&plan, &error);
    free(script);
    assert_ok(job > 0, &error);
    return job;
}

int job_wait(pid_t job) {
    for (double started = clock_monotonic(); !process_await(job, 0.1);) {
        pause_or_give_up(started, "the search to end");
    }
    int status;
    assert_int_equal(waitpid(job, &status, 0), job);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

pid_t background_start(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *command = text_format_list(format, arguments);
    va_end(arguments);
    background = job_start("search", command);
    free(command);
    return background;
}

int background_wait(void) {
    return job_wait(background);
}

pid_t background_rank(int rank) {
    const char *found = shell_ok(
        "for status in $(grep -ls '^PPid:\\s%d$' /proc/[0-9]*/status); do folder=${status%%/*};"
        " if grep -qzx OMPI_COMM_WORLD_RANK=%d $folder/environ; then echo ${folder#/proc/}; fi;"
        " done",
        background, rank);
    pid_t process = (pid_t)strtol(found, NULL, 10);
    assert_true(process > 0);
    return process;
}

void await_no_processes(void) {
    await_shell("for folder in /proc/[0-9]*; do case ${folder#/proc/} in $$ | $PPID) ;;"
                " *) if [ $folder/cwd -ef . ]; then exit 1; fi ;; esac; done");
}
