// Numbers with units, as Grafana, nvidia-smi and ipmitool print them: "1.01 GiB", "18.9%", "250 W".
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double scale;  // to the base unit
    uint64_t base; // a hash of its name; 0 for a bare magnitude such as "K"
} Unit;

// Whether the text is a number followed by a unit. Gives the length of the number.
bool unit_split(const char *text, size_t *number_length, Unit *unit);

// The scale of the unit in a name such as "memory.used [MiB]", which its numbers keep; else 1.
double unit_scale_in_name(const char *name);
