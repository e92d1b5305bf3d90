#include "master/study/result_check.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

bool result_is_finite(const Goals *goals, const Metrics *metrics, Error *reason) {
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *name = goals_outcome_metric(goals, i);
        double value = metrics_get(metrics, name);
        if (metrics_has(metrics, name) && !isfinite(value)) {
            return error_fail(reason, "the metric \"%s\" is %s", name,
                              isnan(value) ? "NaN" : "infinite");
        }
    }
    return true;
}

bool result_is_complete(const Goals *goals, const Metrics *metrics, Error *reason) {
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *name = goals_outcome_metric(goals, i);
        if (metrics_has(metrics, name)) {
            continue;
        }
        char reported[256] = "";
        size_t length = 0;
        for (int j = 0; j < metrics->count && length + METRIC_NAME_SIZE + 2 < sizeof reported;
             j++) {
            const char *other = metrics->items[j].name;
            if (strcmp(other, "seconds") != 0) {
                length += sprintf(reported + length, "%s%s", length > 0 ? ", " : "", other);
            }
        }
        return error_fail(reason, "the metric \"%s\" is missing (numbers in its last report: %s)",
                          name, length > 0 ? reported : "none");
    }
    return result_is_finite(goals, metrics, reason);
}

void result_describe_failure(int trial, const char *reason, const char *log, Error *description) {
    enum { LINES_SHOWN = 12, BYTES_SHOWN = 900 };
    const char *end = log ? log + strlen(log) : NULL;
    while (end != log && isspace((unsigned char)end[-1])) {
        end--;
    }
    const char *start = end;
    for (int lines = 0; start != log && end - start < BYTES_SHOWN; start--) {
        if (start[-1] == '\n' && ++lines == LINES_SHOWN) {
            break;
        }
    }
    error_set(description, ERROR_FAILURE, "trial %d: %s%s%.*s", trial, reason,
              start != end ? "\nThe end of its log:\n" : "", (int)(end - start), log ? start : "");
}
