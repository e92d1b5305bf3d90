#include "model/telemetry/formats/timestamp.h"

#include "common/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

// Early in the year 5138, and in milliseconds early in 1973.
static const double MAX_SECONDS = 1e11;

static const char *const date_formats[] = {"%Y-%m-%d",  "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y",
                                           "%b %d, %Y", "%b %d %Y", "%d-%b-%Y"};
static const char *const ambiguous_formats[] = {"%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y",
                                                "%m-%d-%Y", "%d.%m.%y", "%d-%b-%y"};
static const char *const clock_formats[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};

// Each of these returns the text after what it read, or NULL.

static const char *read_date(const char *text, struct tm *time) {
    for (int i = 0; i < COUNT_OF(date_formats); i++) {
        *time = (struct tm){0};
        const char *rest = strptime(text, date_formats[i], time);
        // %Y also takes two digits, which may as well be the day.
        if (rest && time->tm_year >= 0) {
            return rest;
        }
    }
    return NULL;
}

static const char *read_date_and_clock(const char *text, struct tm *time) {
    const char *rest = read_date(text, time);
    if (!rest) {
        return strptime(text, "%Y%m%dT%H%M%S", time);
    }
    if (!*rest) {
        return rest;
    }
    rest += strspn(rest, "Tt, ");
    for (int i = 0; i < COUNT_OF(clock_formats); i++) {
        struct tm with_clock = *time;
        const char *after = strptime(rest, clock_formats[i], &with_clock);
        if (after) {
            *time = with_clock;
            return after;
        }
    }
    return NULL;
}

static const char *read_fraction(const char *text, double *fraction) {
    if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1])) {
        return text;
    }
    double place = 1;
    for (text++; isdigit((unsigned char)*text); text++) {
        place /= 10;
        *fraction += place * (*text - '0');
    }
    return text;
}

static const char *read_offset(const char *text, struct tm *time) {
    text += strspn(text, " ");
    if (strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0) {
        text += 3;
    } else if (*text == 'z') {
        text++;
    }
    return *text ? strptime(text, "%z", time) : text;
}

bool timestamp_is_date(const char *text) {
    struct tm time = {0};
    for (int i = 0; i < COUNT_OF(ambiguous_formats); i++) {
        if (strptime(text, ambiguous_formats[i], &time)) {
            return true;
        }
    }
    return read_date(text, &time) || read_date_and_clock(text, &time);
}

static bool refuse(const char *text, const char *format, Error *error) {
    struct tm time;
    if (format) {
        return error_usage(error, "the time \"%.80s\" does not match data.time_format \"%s\"", text,
                           format);
    }
    if (timestamp_is_date(text) && !read_date(text, &time)) {
        return error_usage(error,
                           "the date in \"%.80s\" can be read in more than one way; set "
                           "data.time_format, such as \"%%d/%%m/%%Y %%H:%%M:%%S\"",
                           text);
    }
    return error_usage(error,
                       "\"%.80s\" is not a time; expected ISO 8601 or an epoch number, or set "
                       "data.time_format",
                       text);
}

bool timestamp_parse(const char *text, const char *format, double *seconds, Error *error) {
    struct tm time = {.tm_year = 70, .tm_mday = 1};
    double fraction = 0;
    const char *rest = format ? strptime(text, format, &time) : read_date_and_clock(text, &time);
    if (rest) {
        rest = read_offset(read_fraction(rest, &fraction), &time);
    }
    if (!rest || *rest) {
        return refuse(text, format, error);
    }
    // timegm clears the offset, and turns 30 February into a day in March.
    double offset = (double)time.tm_gmtoff;
    int day = time.tm_mday;
    bool leap_second = time.tm_sec >= 60;
    *seconds = (double)timegm(&time) - offset + fraction;
    if ((time.tm_mday != day && !leap_second) || fabs(*seconds) >= 3 * MAX_SECONDS) {
        return error_usage(error, "there is no such day as \"%.80s\"", text);
    }
    return true;
}

bool timestamp_from_epoch(double number, double *seconds, Error *error) {
    for (int thousands = 0; thousands <= 3; thousands++) {
        *seconds = number / pow(1000, thousands);
        if (fabs(*seconds) < MAX_SECONDS) {
            return true;
        }
    }
    return error_usage(error, "%g is too large for a time, even in nanoseconds", number);
}
