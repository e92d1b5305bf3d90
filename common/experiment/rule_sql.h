// Compiles one of an experiment's rules into an SQLite statement that can only compute.
#pragma once

#include "common/experiment/space.h"

#include <sqlite3.h>

// An empty database that offers pure functions and nothing else. The caller closes it.
ALLOCATES sqlite3 *rule_sql_open(void);

// The statement gives the rule's negation, and its variable N is parameter N - 1. Sets `named` for
// each parameter that it uses.
sqlite3_stmt *rule_sql_prepare(sqlite3 *database, const Space *space, const char *rule, bool *named,
                               Error *error);
