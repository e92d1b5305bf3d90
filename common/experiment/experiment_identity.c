#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/experiment/experiment.h"

#include <stdlib.h>

static void add_settings(cJSON *identity, const Setting *table, const cJSON *object,
                         const char *where);

static void add_setting(cJSON *identity, const Setting *setting, const cJSON *value,
                        const char *key) {
    double seconds = 0;
    if (setting->members && setting->type == SETTING_OBJECT) {
        add_settings(identity, setting->members, value, key);
    } else if (setting->members) {
        int position = 0;
        for (const cJSON *item = value->child; item; item = item->next) {
            char *item_key = text_format("%s.%d", key, position++);
            add_settings(identity, setting->members, item, item_key);
            free(item_key);
        }
    } else if (setting->type == SETTING_DURATION && cJSON_IsString(value) &&
               clock_parse_duration(value->valuestring, &seconds)) {
        cJSON_AddNumberToObject(identity, key, seconds);
    } else {
        cJSON_AddItemToObject(identity, key, cJSON_Duplicate(value, true));
    }
}

static void add_settings(cJSON *identity, const Setting *table, const cJSON *object,
                         const char *where) {
    for (const cJSON *value = object->child; value; value = value->next) {
        const Setting *setting = setting_find(table, value->string);
        if (setting && !setting_is_path(setting) && !(setting->flags & SETTING_NEUTRAL)) {
            char *key = text_format("%s.%s", where, value->string);
            add_setting(identity, setting, value, key);
            free(key);
        }
    }
}

cJSON *experiment_identity(const Experiment *experiment) {
    cJSON *identity = memory_check(cJSON_CreateObject());
    cJSON_AddNumberToObject(identity, "seed", experiment->seed);
    cJSON_AddStringToObject(identity, "model.type", experiment->type->name);
    add_settings(identity, experiment->type->settings, experiment->model, "model");
    add_settings(identity, experiment->type->data, experiment->data, "data");
    return identity;
}
