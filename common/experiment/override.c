#include "common/experiment/override.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

// The mark lives in `valueint`, which cJSON leaves zero in strings.
static void mark_strings(cJSON *value) {
    if (cJSON_IsString(value)) {
        value->valueint = 1;
    }
    for (cJSON *child = value->child; child; child = child->next) {
        mark_strings(child);
    }
}

bool override_supplied(const cJSON *string) {
    return string->valueint == 1;
}

// Takes ownership of `value`.
static bool assign(cJSON *parent, char *const *keys, cJSON *value, Error *error) {
    cJSON *child = NULL;
    if (cJSON_IsObject(parent)) {
        child = json_get(parent, *keys);
    } else if (cJSON_IsArray(parent) && !(*keys)[strspn(*keys, "0123456789")] &&
               strlen(*keys) < 9) {
        child = cJSON_GetArrayItem(parent, (int)strtol(*keys, NULL, 10));
    }
    if (!child && !cJSON_IsObject(parent)) {
        cJSON_Delete(value);
        return error_usage(error, "\"%s\" is neither a key of an object nor a position in a list",
                           *keys);
    }
    if (keys[1]) {
        return assign(child ? child : cJSON_AddObjectToObject(parent, *keys), keys + 1, value,
                      error);
    }
    if (cJSON_IsNull(value)) {
        cJSON_Delete(cJSON_DetachItemViaPointer(parent, child));
        cJSON_Delete(value);
    } else if (cJSON_IsObject(parent)) {
        json_set(parent, *keys, value);
    } else {
        cJSON_ReplaceItemViaPointer(parent, child, value);
    }
    return true;
}

// Settings that hold lists are never searched, so a parameter of the same name is unrelated.
static void drop_rival(cJSON *experiment, char *const *keys, const cJSON *value) {
    if (!keys[1] || keys[2] || cJSON_IsNull(value) || text_equal(keys[1], "type")) {
        return;
    }
    cJSON *model = json_get(experiment, "model");
    if (text_equal(keys[0], "model") && !cJSON_IsArray(value)) {
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(experiment, "space"), keys[1]);
    } else if (text_equal(keys[0], "space") && !cJSON_IsArray(json_get(model, keys[1]))) {
        cJSON_DeleteItemFromObjectCaseSensitive(model, keys[1]);
    }
}

bool override_apply(cJSON *experiment, const char *assignment, Error *error) {
    char *path = text_copy(assignment);
    char *text = path;
    strsep(&text, "=");
    char *keys[JSON_MAX_DEPTH + 1] = {0};
    char *rest = NULL;
    for (int i = 0; i < JSON_MAX_DEPTH && (i == 0 || keys[i - 1]); i++) {
        keys[i] = strtok_r(i ? NULL : path, ".[]", &rest);
    }
    bool ok = (text && keys[0] && !keys[JSON_MAX_DEPTH - 1]) ||
              error_usage(error, "expected KEY.PATH=VALUE");
    if (ok) {
        Error not_json;
        cJSON *value = json_parse(text, strlen(text), &not_json);
        value = value ? value : cJSON_CreateString(text);
        mark_strings(value);
        drop_rival(experiment, keys, value);
        ok = assign(experiment, keys, value, error);
    }
    free(path);
    return ok || error_context(error, "--set %s", assignment);
}
