// Parses times as telemetry exports spell them.
#pragma once

#include "common/base/error.h"

// Gives seconds since the Unix epoch. With a NULL `format` it reads ISO 8601 and other dates that
// have only one meaning; else `format` is strptime's. A fraction and an offset may follow either,
// and a time without an offset is UTC.
bool timestamp_parse(const char *text, const char *format, double *seconds, Error *error);

// Takes seconds, milliseconds, microseconds or nanoseconds, telling them by their size.
bool timestamp_from_epoch(double number, double *seconds, Error *error);

// Whether the text starts with a date, even one that timestamp_parse finds ambiguous.
bool timestamp_is_date(const char *text);
