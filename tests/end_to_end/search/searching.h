// Searches that a test starts, watches and disturbs. Each has the experiment e.json and the store
// e.db, in a scratch folder.
#pragma once

#include "tests/support/shell.h"
#include "tests/support/testing.h"

#include <sys/types.h>

#define SEARCH "wfhps search e.json"
#define RECOVERING_MPIRUN "mpirun --enable-recovery"

// Shell code for trials.
#define REPORT_X "echo \"wfhps: {\\\"loss\\\": $1}\"\n"
#define WAIT_FOR_GO "until [ -e go ]; do sleep 0.05; done\n"

// Also ends a background search that a failed test has left.
#define search_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, search_leave)
int search_leave(void **state);

// Both minimise one objective by random search. `search` is test JSON for more of its members.
// The script gets the parameter x, from 0 to 1, as $1 unless it is persistent, and reports "loss".
void write_script_experiment(const char *script, const char *search);
void write_persistent_experiment(const char *script, const char *search);
void write_branin_experiment(double sleep, const char *search);

// The rows as "a,b;c,d", valid until the next call.
const char *query(const char *format, ...) PRINTF_LIKE(1);
// Both fail the test after a minute.
void await_query(const char *sql, const char *expected);
void await_shell(const char *condition);

// One command at a time can run in the background, with its output in the file search.log.
pid_t background_start(const char *format, ...) PRINTF_LIKE(1);
// Returns its exit status, or 128 + N after signal N.
int background_wait(void);
// For several at once, each with its output in NAME.log.
pid_t job_start(const char *name, const char *command);
int job_wait(pid_t job);
// The process of one of the background mpirun's ranks.
pid_t background_rank(int rank);

// Waits until no process has this folder as its working one, apart from the test itself.
void await_no_processes(void);
