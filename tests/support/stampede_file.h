// Writes small Stampede databases, with the tables and keys of Pegasus 5.0 and the columns that are
// read. Workflow 1 is the root, and starts at time 1000.
#pragma once

#include <sqlite3.h>

// Makes the file's folders too. Close the result with sqlite3_close.
sqlite3 *stampede_file_create(const char *path);

// As sqlite3_mprintf formats.
void stampede_file_run(sqlite3 *database, const char *format, ...);

// `parent` may be NULL.
void stampede_file_add_job(sqlite3 *database, int workflow, const char *name, const char *type,
                           const char *parent);

// Of the job of this name that was added last. `events` is "SUBMIT 1005 EXECUTE 1010 ...".
void stampede_file_add_attempt(sqlite3 *database, const char *name, const char *events);
// An attempt that waits 2 s, runs, and succeeds after a post script of 5 s. Returns when it ends.
int stampede_file_add_success(sqlite3 *database, const char *name, int submit, int runtime);
// A task of the last attempt.
void stampede_file_add_task(sqlite3 *database, int number, double cpu_time);

void stampede_file_end(sqlite3 *database, int workflow, int time);
