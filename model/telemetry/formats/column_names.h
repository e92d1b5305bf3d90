// What the names of columns, tags and files say about them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Each is NULL-terminated, with the likeliest first.
extern const char *const time_column_names[];
extern const char *const node_column_names[];
extern const char *const metric_column_names[];
extern const char *const value_column_names[];

// After the last space, hyphen, underscore or dot.
const char *last_word_of(const char *name);

// What pandas and InfluxDB add to a table, and the parts of a time that LDMS repeats.
bool names_bookkeeping(const char *name);
// Such as "index", "job_id", "JobID" and "pid".
bool names_identifier(const char *name);
// A temperature, a fan's speed or the like, as opposed to a sum over time.
bool names_level(const char *name);

// Of a file's name, less the "-2024-01-31" with which collectd and logrotate end it.
size_t length_without_date(const char *name);
