#include "model/telemetry/formats/column_names.h"

#include "common/base/text.h"
#include "common/table/table.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

const char *const time_column_names[] = {
    "_time",        "time",         "timestamp", "time_stamp",  "datetime",
    "date_time",    "ts",           "epoch",     "unix_time",   "time_s",
    "time_ms",      "time_us",      "time_ns",   "timestamp_s", "timestamp_ms",
    "timestamp_us", "timestamp_ns", "#Time",     "date",        NULL};
const char *const node_column_names[] = {"node",     "host",      "hostname",     "node_name",
                                         "nodename", "node_id",   "server",       "machine",
                                         "instance", "device_id", "ProducerName", NULL};
const char *const metric_column_names[] = {"_field", "metric",   "metric_name", "sensor", "feature",
                                           "field",  "variable", "name",        "series", NULL};
const char *const value_column_names[] = {"_value", "value", "reading", NULL};

const char *last_word_of(const char *name) {
    const char *word = name + strlen(name);
    while (word > name && !strchr(" -_.", word[-1])) {
        word--;
    }
    return word;
}

bool names_bookkeeping(const char *name) {
    static const char *const names[] = {"",      "Unnamed: 0", "row",   "step",      "result",
                                        "table", "_start",     "_stop", "Time_usec", NULL};
    const char *const *known = names;
    while (*known && !table_same_name(name, *known)) {
        known++;
    }
    return *known != NULL;
}

bool names_identifier(const char *name) {
    static const char *const words[] = {
        "id",     "uuid", "guid",  "pid",   "ppid",   "tid",    "uid",    "gid",    "index", "idx",
        "serial", "rank", "jobid", "appid", "compid", "stepid", "taskid", "userid", "seqno", NULL};
    static const char *const wholes[] = {"job",          "seq",        "sequence",      "port",
                                         "minor_number", "job_number", "serial_number", NULL};
    size_t length = strlen(name);
    bool ends_in_camel_case = length > 2 && islower((unsigned char)name[length - 3]) &&
                              (text_ends_with(name, "Id") || text_ends_with(name, "ID"));
    return ends_in_camel_case || text_find_any_case(words, last_word_of(name)) >= 0 ||
           text_find_any_case(wholes, name) >= 0;
}

// Words are runs of letters, and a capital after a small letter starts another.
static bool has_word(const char *name, const char *const *words) {
    for (size_t length; *name; name += length + (length == 0)) {
        for (length = 0; isalpha((unsigned char)name[length]); length++) {
            if (length > 0 && isupper((unsigned char)name[length]) &&
                islower((unsigned char)name[length - 1])) {
                break;
            }
        }
        char word[16];
        snprintf(word, sizeof word, "%.*s", (int)length, name);
        if (text_find_any_case(words, word) >= 0) {
            return true;
        }
    }
    return false;
}

bool names_level(const char *name) {
    static const char *const levels[] = {"temp", "temperature", "celsius", "humidity",    "fan",
                                         "rpm",  "power",       "watts",   "volts",       "voltage",
                                         "load", "loadavg",     "percent", "utilization", NULL};
    static const char *const sums[] = {"energy",    "joules", "count",  "time",   "hours",
                                       "seconds",   "misses", "cycles", "errors", "events",
                                       "violation", "bytes",  NULL};
    return has_word(name, levels) && !has_word(name, sums);
}

size_t length_without_date(const char *name) {
    size_t length = strlen(name);
    bool dated = fnmatch("?*[-_.][12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", name, 0) == 0;
    return dated ? length - strlen("-2024-01-31") : length;
}
