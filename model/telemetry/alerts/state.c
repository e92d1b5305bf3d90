#include "model/telemetry/alerts/state.h"

#include "common/base/text.h"
#include "model/telemetry/alerts/state_node.h"

#include <stdlib.h>

static const ModelKind state_kind = {.name = "telemetry monitor", .version = 2};

static const char *const structural_settings[] = {
    "preset", "revision",    "bucket",   "scaler",    "window", "hidden_size",
    "depth",  "latent_size", "decision", "smoothing", NULL};

typedef struct {
    const cJSON *settings, *features, *nodes, *counters, *keys, *declared_keys;
    bool closed, shares_profile;
    Timing timing;
    double clock_ticks, clock_step;
} StateHeader;

static const Setting header_keys[] = {
    {SETTING(StateHeader, settings, SETTING_OBJECT), .flags = SETTING_REQUIRED},
    {SETTING(StateHeader, features, SETTING_ANY), .flags = SETTING_REQUIRED},
    {SETTING(StateHeader, nodes, SETTING_ANY), .flags = SETTING_REQUIRED},
    {SETTING(StateHeader, counters, SETTING_TEXTS)},
    {SETTING(StateHeader, keys, SETTING_TEXTS)},
    {SETTING(StateHeader, declared_keys, SETTING_TEXTS)},
    {SETTING(StateHeader, clock_ticks, SETTING_FLOAT), .high = 1e15},
    {SETTING(StateHeader, clock_step, SETTING_FLOAT), .low = -1e15, .high = 1e15},
    {SETTING(StateHeader, closed, SETTING_BOOL)},
    {STORED_AS("lends", StateHeader, shares_profile, SETTING_BOOL)},
    {SETTING(StateHeader, timing, SETTING_CHOICE),
     .choices = (const char *const[]){"unknown", "clock", "rows", NULL}},
    {0},
};

// Then the state keeps to those features, even under an experiment that lists none.
static bool is_selection_whole(const Catalog *catalog) {
    int listed = cJSON_GetArraySize(catalog->data.features);
    return listed > 0 && listed == catalog->features.count - 1 &&
           !catalog_unmatched(catalog, catalog->data.features);
}

// How the telemetry is read, which a restart must not decide anew.
static void save_reading(cJSON *saved, const Catalog *catalog) {
    cJSON *features = cJSON_AddArrayToObject(saved, "features");
    cJSON *counters = cJSON_AddArrayToObject(saved, "counters");
    for (int column = LABEL_COLUMN + 1; column < catalog->features.count; column++) {
        const char *name = catalog->features.items[column];
        cJSON_AddItemToArray(features, cJSON_CreateString(name));
        if (catalog->readings[column] == READING_COUNTER) {
            cJSON_AddItemToArray(counters, cJSON_CreateString(name));
        }
    }
    cJSON *keys[] = {[KEY_FOUND] = cJSON_AddArrayToObject(saved, "keys"),
                     [KEY_DECLARED] = cJSON_AddArrayToObject(saved, "declared_keys")};
    for (int source = 0; source < catalog->metrics.count; source++) {
        if (catalog->sources[source].key >= KEY_FOUND) {
            cJSON_AddItemToArray(keys[catalog->sources[source].key],
                                 cJSON_CreateString(catalog->metrics.items[source]));
        }
    }
}

bool state_save(const Monitor *monitor, const char *path, Error *error) {
    const Catalog *catalog = monitor->catalog;
    ModelFile *file = model_file_new(&state_kind);
    StateHeader header = {.closed = catalog->closed || is_selection_whole(catalog),
                          .shares_profile = monitor->shares_profile,
                          .timing = catalog->timing,
                          .clock_ticks = (double)monitor->clock.ticks,
                          .clock_step = (double)monitor->clock.step};
    cJSON *saved = settings_write(header_keys, &header);
    json_set(model_file_description(file), "monitor", saved);
    json_set(saved, "settings", settings_write(telemetry_settings, monitor->settings));
    save_reading(saved, catalog);
    cJSON *nodes = cJSON_AddArrayToObject(saved, "nodes");
    for (int node = 0; node < catalog->nodes.count; node++) {
        cJSON_AddItemToArray(nodes, state_node_save(file, monitor, node));
    }
    bool ok = model_file_write(file, path, error);
    model_file_free(file);
    return ok;
}

static bool load_settings(TelemetrySettings *settings, const cJSON *stored, const cJSON *model,
                          Error *error) {
    cJSON *saved = memory_check(cJSON_Duplicate(stored, true));
    if (!json_get(saved, "revision")) {
        json_set(saved, "revision", cJSON_CreateNumber(1));
    }
    bool ok = telemetry_settings_read(settings, saved, error);
    TelemetryPreset preset = settings->preset;
    ok = ok && telemetry_settings_overlay(settings, model, error);
    // Under revision 1 these two presets are the same.
    if (settings->revision == 1 && preset != TELEMETRY_PRESET_PAPER &&
        settings->preset != TELEMETRY_PRESET_PAPER) {
        settings->preset = preset;
    }
    cJSON *merged = settings_write(telemetry_settings, settings);
    const char *const *key = structural_settings;
    // A state that has seen no sample has no bucket yet.
    while (*key &&
           (json_get(saved, *key) ? json_equal(json_get(saved, *key), json_get(merged, *key))
                                  : text_equal(*key, "bucket"))) {
        key++;
    }
    cJSON_Delete(merged);
    cJSON_Delete(saved);
    return ok && (!*key || error_usage(error,
                                       "it was trained with another model.%s; undo the change, or "
                                       "start afresh with another state file",
                                       *key));
}

static bool load_features(Catalog *catalog, const StateHeader *header, Error *error) {
    bool ok = true;
    const cJSON *name = NULL;
    cJSON_ArrayForEach(name, header->features) {
        int expected = catalog->features.count;
        int column = 0;
        ok = ok && cJSON_IsString(name) &&
             catalog_feature(catalog, name->valuestring, &column, error) && column == expected;
        catalog->readings[ok ? column : LABEL_COLUMN] = READING_GAUGE;
    }
    catalog->closed = header->closed;
    return (ok && !(header->closed && catalog_unmatched(catalog, catalog->data.features))) ||
           error_usage(error, "it watches other features than this experiment; undo the change, or "
                              "start afresh with another state file");
}

static bool load_readings(Catalog *catalog, const cJSON *counters, Error *error) {
    const cJSON *name = NULL;
    cJSON_ArrayForEach(name, counters) {
        int column = catalog_find_feature(catalog, name->valuestring);
        catalog->readings[column > 0 ? column : LABEL_COLUMN] = READING_COUNTER;
    }
    for (int column = LABEL_COLUMN + 1; column < catalog->features.count; column++) {
        const char *feature = catalog->features.items[column];
        bool counts = catalog->readings[column] == READING_COUNTER;
        bool is_listed_counter = catalog_listed(catalog, catalog->data.counters, feature);
        if (counts ? !is_listed_counter && catalog_listed(catalog, catalog->data.gauges, feature)
                   : is_listed_counter) {
            return error_usage(error,
                               "it reads \"%s\" as a %s; undo the change, or start afresh with "
                               "another state file",
                               feature, counts ? "counter" : "gauge");
        }
    }
    return true;
}

static bool load_keys(Catalog *catalog, const cJSON *keys, KeyRole role, Error *error) {
    const cJSON *name = NULL;
    cJSON_ArrayForEach(name, keys) {
        int source = 0;
        if (!catalog_source(catalog, name->valuestring, &source, error)) {
            return false;
        }
        catalog->sources[source].key = role;
    }
    return true;
}

bool state_load(Monitor *monitor, TelemetrySettings *settings, const cJSON *model, const char *path,
                Error *error) {
    ModelFile *file = model_file_read(path, &state_kind, error);
    if (!file) {
        return false;
    }
    StateHeader header = {0};
    bool ok = settings_read(header_keys, json_get(model_file_description(file), "monitor"),
                            "monitor", &header, error) &&
              load_settings(settings, header.settings, model, error);
    Catalog *catalog = monitor->catalog;
    catalog->literal = ok && settings->revision == 1;
    ok = ok && load_features(catalog, &header, error) &&
         load_readings(catalog, header.counters, error) &&
         load_keys(catalog, header.keys, KEY_FOUND, error) &&
         load_keys(catalog, header.declared_keys, KEY_DECLARED, error);
    const cJSON *node = NULL;
    cJSON_ArrayForEach(node, header.nodes) {
        ok = ok && state_node_load(file, monitor, node, error);
    }
    monitor->clock = (FeedClock){(int64_t)header.clock_ticks, (int64_t)header.clock_step};
    monitor->shares_profile = header.shares_profile;
    monitor->catalog->timing = header.timing;
    monitor->catalog->resumed = true;
    model_file_free(file);
    return ok || error_context(error, "%s", path);
}
