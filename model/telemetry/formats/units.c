#include "model/telemetry/formats/units.h"

#include "common/base/hash.h"
#include "common/base/text.h"

#include <ctype.h>
#include <string.h>

enum { MAX_UNIT_LENGTH = 24 };

typedef struct {
    const char *name;
    double scale;
} ScaledName;

static const ScaledName durations[] = {
    {"sec", 1},       {"secs", 1},       {"seconds", 1},     {"min", 60},
    {"mins", 60},     {"minutes", 60},   {"h", 3600},        {"hour", 3600},
    {"hours", 3600},  {"d", 86400},      {"day", 86400},     {"days", 86400},
    {"week", 604800}, {"weeks", 604800}, {"year", 31557600}, {"years", 31557600}};
static const ScaledName prefixes[] = {
    {"", 1},     {"Ki", 0x1p10},   {"Mi", 0x1p20},   {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50},
    {"k", 1e3},  {"K", 1e3},       {"M", 1e6},       {"G", 1e9},     {"T", 1e12},    {"P", 1e15},
    {"m", 1e-3}, {"\u00B5", 1e-6}, {"\u03BC", 1e-6}, {"u", 1e-6},    {"n", 1e-9}};
// Grafana's "short" numbers, alone or before a unit such as "ops/s".
static const ScaledName magnitudes[] = {{"K", 1e3},   {"k", 1e3},    {"Mil", 1e6}, {"M", 1e6},
                                        {"Bil", 1e9}, {"Tri", 1e12}, {"G", 1e9},   {"T", 1e12}};
static const char *const bases[] = {"B",   "b",   "bit", "B/s", "b/s",     "bit/s",   "Bps",
                                    "bps", "p/s", "pps", "W",   "Wh",      "J",       "V",
                                    "A",   "VA",  "Hz",  "s",   "\u00B0C", "\u00B0F", "C",
                                    "%",   "rpm", "RPM", "Pa",  "H/s",     "FLOPS",   NULL};

static bool find_scale(const ScaledName *names, int count, const char *text, size_t length,
                       double *scale) {
    for (int i = 0; i < count; i++) {
        if (strlen(names[i].name) == length && strncmp(names[i].name, text, length) == 0) {
            *scale = names[i].scale;
            return true;
        }
    }
    return false;
}

static bool parse_known(const char *text, Unit *unit) {
    *unit = (Unit){.scale = 1};
    if (find_scale(durations, COUNT_OF(durations), text, strlen(text), &unit->scale)) {
        unit->base = hash_text(0, "s");
        return true;
    }
    for (int i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(text, prefixes[i].name) &&
            text_find(bases, text + strlen(prefixes[i].name)) >= 0) {
            *unit = (Unit){prefixes[i].scale, hash_text(0, text + strlen(prefixes[i].name))};
            return true;
        }
    }
    size_t word = strcspn(text, " ");
    bool billions = text_starts_with(text, "B ");
    unit->scale = billions ? 1e9 : 1;
    unit->base = text[word] ? hash_text(0, text + word + 1) : 0;
    return billions || find_scale(magnitudes, COUNT_OF(magnitudes), text, word, &unit->scale);
}

static size_t space_length(const char *text) {
    return *text == ' ' ? 1 : (text_starts_with(text, "\u00A0") ? strlen("\u00A0") : 0);
}

bool unit_split(const char *text, size_t *number_length, Unit *unit) {
    const char *end = text + strlen(text);
    while (end > text && !isdigit((unsigned char)end[-1])) {
        end--;
    }
    *number_length = end - text;
    const char *name = end + space_length(end);
    if (end == text || !*name || strlen(name) > MAX_UNIT_LENGTH ||
        !isdigit((unsigned char)text[strspn(text, "+-.,")]) ||
        strspn(text, "0123456789+-.,' eE\u00A0") < *number_length) {
        return false;
    }
    if (parse_known(name, unit)) {
        return true;
    }
    // Any other word is taken at its face value, so a column must keep to it.
    *unit = (Unit){1, hash_text(0, name)};
    return name > end && (!strchr(name, ' ') || text_starts_with(name, "degrees "));
}

double unit_scale_in_name(const char *name) {
    const char *open = strrchr(name, text_ends_with(name, "]") ? '[' : '(');
    char text[MAX_UNIT_LENGTH + 1];
    snprintf(text, sizeof text, "%.*s", open ? (int)strcspn(open + 1, "])") : 0,
             open ? open + 1 : "");
    Unit unit;
    return *text && parse_known(text, &unit) ? unit.scale : 1;
}
