#include "common/experiment/metrics.h"

#include "common/base/text.h"

#include <math.h>
#include <string.h>

static int metrics_find(const Metrics *metrics, const char *name) {
    int position = 0;
    while (position < metrics->count && !text_equal(metrics->items[position].name, name)) {
        position++;
    }
    return position;
}

bool metrics_set(Metrics *metrics, const char *name, double value) {
    int position = metrics_find(metrics, name);
    if (position == METRICS_MAX || strlen(name) >= METRIC_NAME_SIZE) {
        return false;
    }
    if (position == metrics->count) {
        memcpy(metrics->items[metrics->count++].name, name, strlen(name) + 1);
    }
    metrics->items[position].value = value;
    return true;
}

double metrics_get(const Metrics *metrics, const char *name) {
    int position = metrics_find(metrics, name);
    return position < metrics->count ? metrics->items[position].value : NAN;
}

bool metrics_has(const Metrics *metrics, const char *name) {
    return metrics_find(metrics, name) < metrics->count;
}

cJSON *metrics_to_json(const Metrics *metrics) {
    cJSON *object = memory_check(cJSON_CreateObject());
    for (int i = 0; i < metrics->count; i++) {
        cJSON_AddNumberToObject(object, metrics->items[i].name, metrics->items[i].value);
    }
    return object;
}

void metrics_from_json(Metrics *metrics, const cJSON *object) {
    metrics->count = 0;
    const cJSON *member = cJSON_IsObject(object) ? object->child : NULL;
    for (; member; member = member->next) {
        if (cJSON_IsNumber(member) || cJSON_IsNull(member)) {
            metrics_set(metrics, member->string, cJSON_GetNumberValue(member));
        }
    }
}
