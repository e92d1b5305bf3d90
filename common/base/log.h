// Lines for people, on standard error. Control characters from users' text are made harmless.
#pragma once

#include "common/base/error.h"

void log_note(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_error(const Error *error);
