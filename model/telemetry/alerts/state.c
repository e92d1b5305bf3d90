#include "model/telemetry/alerts/state.h"

#include "common/base/text.h"
#include "model/model_file.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const ModelKind state_kind = {.name = "telemetry monitor", .version = 2};

static const char *const structural_settings[] = {
    "preset", "revision",    "bucket",   "scaler",    "window", "hidden_size",
    "depth",  "latent_size", "decision", "smoothing", NULL};

typedef struct {
    const cJSON *settings, *features, *nodes, *counters, *keys, *declared_keys;
    bool closed, shares_profile;
    Timing timing;
} StateHeader;

// For a field whose key in the file is not its name.
#define STORED_AS(key, Struct, field, kind)                                                        \
    .name = (key), .type = (kind), .offset = offsetof(Struct, field)

static const Setting header_keys[] = {
    {SETTING(StateHeader, settings, SETTING_OBJECT), .flags = SETTING_REQUIRED},
    {SETTING(StateHeader, features, SETTING_ANY), .flags = SETTING_REQUIRED},
    {SETTING(StateHeader, nodes, SETTING_ANY), .flags = SETTING_REQUIRED},
    {SETTING(StateHeader, counters, SETTING_TEXTS)},
    {SETTING(StateHeader, keys, SETTING_TEXTS)},
    {SETTING(StateHeader, declared_keys, SETTING_TEXTS)},
    {SETTING(StateHeader, closed, SETTING_BOOL)},
    {STORED_AS("lends", StateHeader, shares_profile, SETTING_BOOL)},
    {SETTING(StateHeader, timing, SETTING_CHOICE),
     .choices = (const char *const[]){"unknown", "clock", "rows", NULL}},
    {0},
};

// The scalars of one node. Steps are doubles, which hold them exactly.
typedef struct {
    const char *name;
    int width, interval_start, scored, trainings;
    bool training_due, continues, any_finished, alerting;
    double rows_read, front, finished, gap_from, gap_to;
    double usual_distance, distance_spread;
    double alert_start, alert_end, alert_peak;
} NodeHeader;

#define COUNT(field)                                                                               \
    { SETTING(NodeHeader, field, SETTING_INT), .high = INT_MAX / 2 }
#define NUMBER(field)                                                                              \
    { SETTING(NodeHeader, field, SETTING_FLOAT), .low = -1e15, .high = 1e15 }
#define FLAG(field)                                                                                \
    { SETTING(NodeHeader, field, SETTING_BOOL) }

static const Setting node_keys[] = {
    {SETTING(NodeHeader, name, SETTING_TEXT), .flags = SETTING_REQUIRED},
    {SETTING(NodeHeader, width, SETTING_INT), .high = CATALOG_MAX_FEATURES + 1},
    {SETTING(NodeHeader, alert_peak, SETTING_FLOAT), .high = 1e38},
    COUNT(interval_start),
    COUNT(scored),
    {STORED_AS("lessons", NodeHeader, trainings, SETTING_INT), .high = INT_MAX / 2},
    {STORED_AS("lesson_due", NodeHeader, training_due, SETTING_BOOL)},
    FLAG(continues),
    FLAG(any_finished),
    FLAG(alerting),
    NUMBER(rows_read),
    NUMBER(front),
    NUMBER(finished),
    NUMBER(gap_from),
    NUMBER(gap_to),
    NUMBER(usual_distance),
    NUMBER(distance_spread),
    NUMBER(alert_start),
    NUMBER(alert_end),
    {0},
};

enum {
    CELL_DOUBLES = sizeof(BucketCell) / sizeof(double),
    SENSOR_DOUBLES = sizeof(BucketSensor) / sizeof(double),
    COUNTER_DOUBLES = sizeof(CounterMemory) / sizeof(double),
    FEATURE_FLOATS = sizeof(FeatureProfile) / sizeof(float),
};

// One node's tensors, which are named "NODE.PART".
typedef struct {
    ModelFile *file;
    int node;
    char name[48];
} NodeTensors;

static const char *tensor_name(NodeTensors *tensors, const char *part) {
    snprintf(tensors->name, sizeof tensors->name, "%d.%s", tensors->node, part);
    return tensors->name;
}

// An empty tensor is left out.
static void put(NodeTensors *tensors, const char *part, TensorType type, int rows, int columns,
                const void *values) {
    if (rows > 0 && columns > 0) {
        model_file_add(tensors->file, tensor_name(tensors, part), type, rows, columns, values);
    }
}

static size_t count_rows(NodeTensors *tensors, const char *part) {
    return model_file_rows(tensors->file, tensor_name(tensors, part));
}

static const void *take(NodeTensors *tensors, const char *part, TensorType type, size_t rows,
                        size_t columns, Error *error) {
    return model_file_get(tensors->file, tensor_name(tensors, part), type, rows, columns, error);
}

static bool refuse(NodeTensors *tensors, const char *part, Error *error) {
    return error_usage(error, "\"%s\" does not fit the rest", tensor_name(tensors, part));
}

static void save_rows(NodeTensors *tensors, const Series *rows) {
    double *marks = memory_new(rows->count, 2 * sizeof *marks);
    for (size_t row = 0; row < (size_t)rows->count; row++) {
        marks[2 * row] = (double)rows->steps[row];
        marks[2 * row + 1] = rows->flags[row];
    }
    put(tensors, "steps_and_flags", TENSOR_DOUBLE, rows->count, 2, marks);
    put(tensors, "values", TENSOR_FLOAT, rows->count, rows->width, rows->values);
    free(marks);
}

static bool is_step(double value) {
    return fabs(value) <= 1e15;
}

static bool load_rows(NodeTensors *tensors, Series *rows, int width, Error *error) {
    size_t count = count_rows(tensors, "values");
    if (count == 0) {
        return true;
    }
    const double *marks = take(tensors, "steps_and_flags", TENSOR_DOUBLE, count, 2, error);
    const float *values = marks ? take(tensors, "values", TENSOR_FLOAT, count, width, error) : NULL;
    for (size_t row = 0; values && row < count; row++) {
        double flags = marks[2 * row + 1];
        if (!is_step(marks[2 * row]) || !(flags >= 0 && flags <= UINT8_MAX)) {
            return refuse(tensors, "steps_and_flags", error);
        }
        series_append(rows, (int64_t)marks[2 * row], (uint8_t)flags, values + row * width, width);
    }
    return values != NULL;
}

static void save_buckets(NodeTensors *tensors, const Buckets *buckets) {
    put(tensors, "sensors", TENSOR_DOUBLE, buckets->width, SENSOR_DOUBLES, buckets->sensors);
    put(tensors, "buckets", TENSOR_DOUBLE, buckets->count, buckets->width * CELL_DOUBLES,
        buckets->cells);
}

static bool load_buckets(NodeTensors *tensors, Buckets *buckets, int max_width, Error *error) {
    size_t width = count_rows(tensors, "sensors");
    size_t count = count_rows(tensors, "buckets");
    if (width == 0) {
        return true;
    }
    const BucketSensor *sensors =
        take(tensors, "sensors", TENSOR_DOUBLE, width, SENSOR_DOUBLES, error);
    const BucketCell *cells =
        count > 0 ? take(tensors, "buckets", TENSOR_DOUBLE, count, width * CELL_DOUBLES, error)
                  : NULL;
    if (!sensors || (count > 0 && !cells)) {
        return false;
    }
    for (size_t column = 0; column < width; column++) {
        if (column >= (size_t)max_width || !is_step(sensors[column].step)) {
            return refuse(tensors, "sensors", error);
        }
    }
    buckets->sensors = memory_copy(sensors, width, sizeof *sensors);
    buckets->cells = cells ? memory_copy(cells, count * width, sizeof *cells) : NULL;
    buckets->width = (int)width;
    buckets->count = (int)count;
    return true;
}

static bool load_counters(NodeTensors *tensors, Catalog *catalog, Error *error) {
    size_t width = count_rows(tensors, "counters");
    if (width == 0) {
        return true;
    }
    const CounterMemory *counters =
        take(tensors, "counters", TENSOR_DOUBLE, width, COUNTER_DOUBLES, error);
    if (!counters || width > (size_t)catalog->features.count) {
        return refuse(tensors, "counters", error);
    }
    memcpy(catalog_memory(catalog, tensors->node, (int)width - 1)->counters, counters,
           width * sizeof *counters);
    return true;
}

static void save_profile(NodeTensors *tensors, const Profile *profile) {
    int count = autoencoder_parameter_count(&profile->shape);
    int *positions = autoencoder_positions(&profile->shape);
    float *weights = memory_new(count, sizeof *weights);
    for (int i = 0; i < count; i++) {
        weights[i] = profile->weights[positions[i]];
    }
    put(tensors, "weights", TENSOR_FLOAT, count, 1, weights);
    put(tensors, "columns", TENSOR_INT32, profile->shape.features, 1, profile->columns);
    put(tensors, "features", TENSOR_FLOAT, profile->shape.features, FEATURE_FLOATS,
        profile->features);
    free(weights);
    free(positions);
}

static bool load_profile(NodeTensors *tensors, const Monitor *monitor, Profile **profile,
                         Error *error) {
    size_t count = count_rows(tensors, "columns");
    if (count == 0) {
        return true;
    }
    int known = monitor->catalog->features.count;
    const int *columns = take(tensors, "columns", TENSOR_INT32, count, 1, error);
    for (size_t i = 0; columns && i < count; i++) {
        if (count >= (size_t)known || columns[i] <= LABEL_COLUMN || columns[i] >= known) {
            return refuse(tensors, "columns", error);
        }
    }
    const FeatureProfile *features =
        columns ? take(tensors, "features", TENSOR_FLOAT, count, FEATURE_FLOATS, error) : NULL;
    if (!features) {
        return false;
    }
    AutoencoderShape shape = telemetry_shape(monitor->settings, (int)count);
    int parameters = autoencoder_parameter_count(&shape);
    const float *weights = take(tensors, "weights", TENSOR_FLOAT, parameters, 1, error);
    if (!weights) {
        return false;
    }
    *profile = profile_create(monitor->settings, columns, (int)count);
    memcpy((*profile)->features, features, count * sizeof *features);
    int *positions = autoencoder_positions(&shape);
    for (int i = 0; i < parameters; i++) {
        (*profile)->weights[positions[i]] = weights[i];
    }
    free(positions);
    return true;
}

static bool load_episode(NodeTensors *tensors, const NodeHeader *header, int max_width,
                         Episode *episode, Error *error) {
    if (!header->alerting) {
        return true;
    }
    size_t width = count_rows(tensors, "evidence");
    const float *evidence = take(tensors, "evidence", TENSOR_FLOAT, width, 1, error);
    if (!evidence || width > (size_t)max_width) {
        return refuse(tensors, "evidence", error);
    }
    *episode = (Episode){.open = true,
                         .announced = true,
                         .start = (int64_t)header->alert_start,
                         .end = (int64_t)header->alert_end,
                         .peak = (float)header->alert_peak,
                         .evidence = memory_copy(evidence, width, sizeof *evidence),
                         .width = (int)width};
    return true;
}

static cJSON *save_node(ModelFile *file, const Monitor *monitor, int node) {
    static const NodeState unseen;
    const NodeState *state = node < monitor->node_count ? &monitor->nodes[node] : &unseen;
    NodeHeader header = {.name = monitor->catalog->nodes.items[node],
                         .width = state->rows.width,
                         .interval_start = state->interval_start,
                         .scored = state->scored,
                         .trainings = state->trainings,
                         .training_due = state->training_due || state->training_job,
                         .continues = state->buckets.continues,
                         .any_finished = state->buckets.any_finished,
                         .alerting = state->episode.open,
                         .rows_read = (double)monitor->catalog->memories[node].rows,
                         .front = (double)state->buckets.front,
                         .finished = (double)state->buckets.finished,
                         .gap_from = (double)state->buckets.gap_from,
                         .gap_to = (double)state->buckets.gap_to,
                         .alert_start = (double)state->episode.start,
                         .alert_end = (double)state->episode.end,
                         .alert_peak = state->episode.peak};
    NodeTensors tensors = {.file = file, .node = node};
    save_rows(&tensors, &state->rows);
    save_buckets(&tensors, &state->buckets);
    const NodeMemory *memory = &monitor->catalog->memories[node];
    put(&tensors, "counters", TENSOR_DOUBLE, memory->width, COUNTER_DOUBLES, memory->counters);
    put(&tensors, "evidence", TENSOR_FLOAT, state->episode.width, 1, state->episode.evidence);
    if (state->profile) {
        header.usual_distance = state->profile->usual_distance;
        header.distance_spread = state->profile->distance_spread;
        save_profile(&tensors, state->profile);
    }
    return settings_write(node_keys, &header);
}

static bool load_node(ModelFile *file, Monitor *monitor, const cJSON *json, Error *error) {
    NodeHeader header = {0};
    NodeTensors tensors = {.file = file};
    Catalog *catalog = monitor->catalog;
    if (!settings_read(node_keys, json, "nodes", &header, error) ||
        !catalog_node(catalog, header.name, &tensors.node, error)) {
        return false;
    }
    if (tensors.node != monitor->node_count) {
        return error_usage(error, "the node \"%s\" is there twice", header.name);
    }
    catalog->memories[tensors.node].rows = (int64_t)header.rows_read;
    NodeState *state = monitor_node(monitor, tensors.node);
    *state = (NodeState){.interval_start = header.interval_start,
                         .scored = header.scored,
                         .trainings = header.trainings,
                         .training_due = header.training_due,
                         .buckets = {.continues = header.continues,
                                     .any_finished = header.any_finished,
                                     .front = (int64_t)header.front,
                                     .finished = (int64_t)header.finished,
                                     .gap_from = (int64_t)header.gap_from,
                                     .gap_to = (int64_t)header.gap_to}};
    if (!load_rows(&tensors, &state->rows, header.width, error) ||
        !load_buckets(&tensors, &state->buckets, catalog->features.count, error) ||
        !load_counters(&tensors, catalog, error) ||
        !load_episode(&tensors, &header, catalog->features.count, &state->episode, error) ||
        !load_profile(&tensors, monitor, &state->profile, error)) {
        return false;
    }
    if (state->profile) {
        state->profile->usual_distance = (float)header.usual_distance;
        state->profile->distance_spread = (float)header.distance_spread;
    }
    return (state->interval_start <= state->scored && state->scored <= state->rows.count) ||
           refuse(&tensors, "values", error);
}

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
                          .timing = catalog->timing};
    cJSON *saved = settings_write(header_keys, &header);
    json_set(model_file_description(file), "monitor", saved);
    json_set(saved, "settings", settings_write(telemetry_settings, monitor->settings));
    save_reading(saved, catalog);
    cJSON *nodes = cJSON_AddArrayToObject(saved, "nodes");
    for (int node = 0; node < catalog->nodes.count; node++) {
        cJSON_AddItemToArray(nodes, save_node(file, monitor, node));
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
    ok = ok && settings_read(telemetry_settings, model, "model", settings, error);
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
        ok = ok && load_node(file, monitor, node, error);
    }
    monitor->shares_profile = header.shares_profile;
    monitor->catalog->timing = header.timing;
    monitor->catalog->resumed = true;
    model_file_free(file);
    return ok || error_context(error, "%s", path);
}
