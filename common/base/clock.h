// Times and durations, all in seconds.
#pragma once

#include <stdbool.h>

typedef struct {
    char text[40];
} ClockText;

// For intervals: never steps back.
double clock_monotonic(void);
// Since the Unix epoch.
double clock_wall(void);
// Processor time that this process has used.
double clock_cpu(void);
// Returns early if a signal arrives.
void clock_sleep(double seconds);

// UTC in ISO 8601, with milliseconds.
ClockText clock_format_time(double wall);
// For people: "0.25s", "42s", "3m05s", "2h10m".
ClockText clock_format_duration(double seconds);
// Reads "90", "90s", "1h30m", "2 days", "01:30:00" and Slurm's "1-12:00:00".
bool clock_parse_duration(const char *text, double *seconds);
