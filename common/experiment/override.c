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

// Whether the keys of this object are names that the user chose, which may hold dots.
static bool holds_names(char *const *keys, int depth) {
    static const char *const sections[] = {"space", "objectives", "constraints", NULL};
    static const char *const members[] = {"when", "env", "target", NULL};
    if (depth == 1) {
        return text_find(sections, keys[0]) >= 0;
    }
    return (depth > 1 && text_find(members, keys[depth - 1]) >= 0) ||
           (depth == 3 && text_equal(keys[1], "initial"));
}

// A name runs to the end of the path, or up to a key of its value if that `has_keys`.
static size_t name_length(const cJSON *object, const char *path, bool has_keys) {
    static const char *const keys[] = {"type", "low",     "high", "step", "log", "values",
                                       "when", "default", "min",  "max",  NULL};
    size_t length = strcspn(path, "[");
    for (size_t at = 0; has_keys && at < length; at++) {
        char *word = text_format("%.*s", (int)strcspn(path + at + 1, ".["), path + at + 1);
        char *name = text_format("%.*s", (int)at, path);
        // After a known name, a last word that is no key is a misspelt one, and is refused later.
        bool ends =
            path[at] == '.' && !json_get(object, path) &&
            (text_find(keys, word) >= 0 || (json_get(object, name) && !strchr(path + at + 1, '.')));
        free(name);
        free(word);
        if (ends) {
            return at;
        }
    }
    return length;
}

// Returns how many keys there are. A key in double quotes is taken whole.
static int split_path(const cJSON *parent, const char *path, const cJSON *value, char **keys) {
    int depth = 0;
    for (; *(path += strspn(path, ".[]")) && depth < JSON_MAX_DEPTH; depth++) {
        bool quoted = *path == '"';
        path += quoted;
        size_t length = strcspn(path, quoted ? "\"" : ".[]");
        if (!quoted && holds_names(keys, depth)) {
            bool has_keys = depth == 1 && !text_equal(keys[0], "objectives");
            length = name_length(parent, path, has_keys && !json_get(value, "type"));
        }
        keys[depth] = text_format("%.*s", (int)length, path);
        path += length + (quoted && path[length]);
        parent = json_get(parent, keys[depth]);
    }
    return depth;
}

bool override_apply(cJSON *experiment, const char *assignment, Error *error) {
    char *path = text_copy(assignment);
    char *text = path;
    strsep(&text, "=");
    Error not_json;
    cJSON *value = text ? json_parse(text, strlen(text), &not_json) : NULL;
    value = value ? value : memory_check(cJSON_CreateString(text ? text : ""));
    char *keys[JSON_MAX_DEPTH + 1] = {0};
    int depth = split_path(experiment, path, value, keys);
    bool ok = text && depth > 0 && depth < JSON_MAX_DEPTH;
    if (ok) {
        mark_strings(value);
        drop_rival(experiment, keys, value);
        ok = assign(experiment, keys, value, error);
    } else {
        cJSON_Delete(value);
        error_set(error, ERROR_USAGE, "expected KEY.PATH=VALUE");
    }
    for (int i = 0; i < depth; i++) {
        free(keys[i]);
    }
    free(path);
    return ok || error_context(error, "--set %s", assignment);
}
