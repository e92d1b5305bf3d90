// A monitor's alerts in an SQLite file of their own, behind the view `alerts`.
#pragma once

#include "common/base/error.h"
#include "common/table/rows.h"

#include <cJSON.h>

typedef struct AlertLog AlertLog;

// Creates the file if need be. Refuses any other database, and a newer format.
AlertLog *alert_log_open(const char *path, Error *error);
// Writes what is still waiting, and frees the log whether or not that worked.
bool alert_log_close(AlertLog *log, Error *error);

// Copies an object with node, start, end, score and features. It replaces any alert with the same
// node and start, as the end of an open episode does.
void alert_log_add(AlertLog *log, const cJSON *alert);

// Writes the added alerts without waiting for readers. After a failure they stay for the next call.
bool alert_log_flush(AlertLog *log, Error *error);

// Whether the file is such a log, rather than the store of a search or anything else.
bool alert_log_is(const char *path);
// As query_print.
bool alert_log_print_query(const char *path, const char *sql, FILE *out, RowFormat format,
                           Error *error);
