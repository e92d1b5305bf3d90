// How failure is reported: a function returns false or NULL and fills the caller's Error.
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// The values are the program's exit statuses.
typedef enum { ERROR_NONE = 0, ERROR_FAILURE = 1, ERROR_USAGE = 2, ERROR_ANOMALY = 3 } ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[2048];
} Error;

void error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);

// Puts "CONTEXT: " before the message.
void error_prepend(Error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_raised(void) {
    return false;
}

// Each evaluates to false, for `return error_fail(...)`. They are macros so that static analysis
// sees the value. error_usage is for a bad command line, experiment or data that it names.
#define error_fail(error, ...) (error_set(error, ERROR_FAILURE, __VA_ARGS__), error_raised())
#define error_usage(error, ...) (error_set(error, ERROR_USAGE, __VA_ARGS__), error_raised())
#define error_context(error, ...) (error_prepend(error, __VA_ARGS__), error_raised())
