#include "common/base/clock.h"

#include "common/base/memory.h"
#include "common/base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double clock_monotonic(void) {
    return read_clock(CLOCK_MONOTONIC);
}

double clock_wall(void) {
    return read_clock(CLOCK_REALTIME);
}

double clock_cpu(void) {
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void clock_sleep(double seconds) {
    if (seconds > 0) {
        struct timespec span = {(time_t)seconds, (long)(1e9 * (seconds - floor(seconds)))};
        nanosleep(&span, NULL);
    }
}

ClockText clock_format_time(double wall) {
    double milliseconds = round(1000 * wall);
    double whole = floor(milliseconds / 1000);
    time_t seconds = (time_t)whole;
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    ClockText time;
    size_t length = strftime(time.text, sizeof time.text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(time.text + length, sizeof time.text - length, ".%03.0fZ",
             milliseconds - 1000 * whole);
    return time;
}

ClockText clock_format_duration(double seconds) {
    ClockText span;
    double whole = round(seconds);
    double minutes = round(seconds / 60);
    if (seconds < 10) {
        snprintf(span.text, sizeof span.text, "%.2gs", round(1000 * seconds) / 1000);
    } else if (whole < 60) {
        snprintf(span.text, sizeof span.text, "%.0fs", whole);
    } else if (whole < 3600) {
        snprintf(span.text, sizeof span.text, "%.0fm%02.0fs", floor(whole / 60), fmod(whole, 60));
    } else {
        snprintf(span.text, sizeof span.text, "%.0fh%02.0fm", floor(minutes / 60),
                 fmod(minutes, 60));
    }
    return span;
}

static bool take_number(const char **at, double *number) {
    char *end = NULL;
    *at += strspn(*at, " ");
    *number = strtod(*at, &end);
    bool taken = end > *at && (isdigit((unsigned char)**at) || **at == '.');
    *at = end + strspn(end, " ");
    return taken;
}

static bool take_character(const char **at, char character) {
    bool taken = **at == character;
    *at += taken;
    return taken;
}

// As Slurm reads them: M:S, H:M:S, D-H:M and D-H:M:S.
static bool parse_colons(const char *at, double *seconds) {
    double days = 0;
    bool has_days = strchr(at, '-') != NULL;
    if (has_days && !(take_number(&at, &days) && take_character(&at, '-'))) {
        return false;
    }
    int fields = 0;
    double total = 0;
    do {
        double field = 0;
        if (!take_number(&at, &field) || (fields > 0 && field >= 60)) {
            return false;
        }
        total = 60 * total + field;
    } while (++fields < 3 && take_character(&at, ':'));
    *seconds = 86400 * days + (has_days && fields == 2 ? 60 * total : total);
    return !*at;
}

static bool take_unit(const char **at, double *seconds) {
    static const struct {
        double seconds;
        const char *names[6];
    } units[] = {
        {0.001, {"ms"}},
        {1, {"s", "sec", "secs", "second", "seconds"}},
        {60, {"m", "min", "mins", "minute", "minutes"}},
        {3600, {"h", "hr", "hrs", "hour", "hours"}},
        {86400, {"d", "day", "days"}},
    };
    char word[12] = "";
    for (int i = 0; i + 1 < COUNT_OF(word) && isalpha((unsigned char)**at); i++) {
        word[i] = *(*at)++;
    }
    *at += strspn(*at, " ");
    for (int i = 0; i < COUNT_OF(units); i++) {
        if (text_find_any_case(units[i].names, word) >= 0) {
            *seconds = units[i].seconds;
            return true;
        }
    }
    return false;
}

static bool parse_units(const char *text, double *seconds) {
    const char *at = text;
    if (take_number(&at, seconds) && !*at) {
        return true;
    }
    at = text;
    *seconds = 0;
    do {
        double count = 0;
        double unit = 0;
        if (!take_number(&at, &count) || !take_unit(&at, &unit)) {
            return false;
        }
        *seconds += count * unit;
    } while (*at);
    return true;
}

bool clock_parse_duration(const char *text, double *seconds) {
    bool parsed = strchr(text, ':') ? parse_colons(text, seconds) : parse_units(text, seconds);
    return parsed && isfinite(*seconds);
}
