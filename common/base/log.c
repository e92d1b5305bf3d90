#include "common/base/log.h"

#include "common/base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

// Takes ownership of `message`.
static void log_lines(const char *prefix, char *message) {
    char *rest = message;
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n")) {
        char *printable = text_printable(line);
        fprintf(stderr, "%s%s\n", line == message ? prefix : "", printable);
        free(printable);
    }
    free(message);
}

void log_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_lines("", text_format_list(format, arguments));
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_lines("wfhps: warning: ", text_format_list(format, arguments));
    va_end(arguments);
}

void log_error(const Error *error) {
    log_lines("wfhps: error: ", text_copy(error->message));
}
