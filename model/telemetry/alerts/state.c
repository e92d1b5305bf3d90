#include "model/telemetry/alerts/state.h"

#include "common/base/text.h"
#include "model/model_file.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const ModelKind state_kind = {.name = "telemetry monitor", .version = 1};

static const char *const structural_settings[] = {
    "preset", "bucket",      "scaler",   "window",    "hidden_size",
    "depth",  "latent_size", "decision", "smoothing", NULL};

typedef struct {
    const cJSON *settings, *features, *nodes;
    bool closed, lends;
    Timing timing;
} Header;

static const Setting header_keys[] = {
    {SETTING(Header, settings, SETTING_OBJECT), .flags = SETTING_REQUIRED},
    {SETTING(Header, features, SETTING_ANY), .flags = SETTING_REQUIRED},
    {SETTING(Header, nodes, SETTING_ANY), .flags = SETTING_REQUIRED},
    {SETTING(Header, closed, SETTING_BOOL)},
    {SETTING(Header, lends, SETTING_BOOL)},
    {SETTING(Header, timing, SETTING_CHOICE),
     .choices = (const char *const[]){"unknown", "clock", "rows", NULL}},
    {0},
};

// The scalars of one watch. Steps are doubles, which hold them exactly.
typedef struct {
    const char *name;
    int width, interval_start, scored, lessons;
    bool lesson_due, continues, any_finished, alerting;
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
    COUNT(lessons),
    FLAG(lesson_due),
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
    FEATURE_FLOATS = sizeof(FeatureProfile) / sizeof(float),
};

// One node's tensors, which are named "NODE.PART".
typedef struct {
    ModelFile *file;
    int node;
    char name[48];
} Shelf;

static const char *tensor_name(Shelf *shelf, const char *part) {
    snprintf(shelf->name, sizeof shelf->name, "%d.%s", shelf->node, part);
    return shelf->name;
}

// An empty tensor is left out.
static void put(Shelf *shelf, const char *part, TensorType type, int rows, int columns,
                const void *values) {
    if (rows > 0 && columns > 0) {
        model_file_add(shelf->file, tensor_name(shelf, part), type, rows, columns, values);
    }
}

static size_t count_rows(Shelf *shelf, const char *part) {
    return model_file_rows(shelf->file, tensor_name(shelf, part));
}

static const void *take(Shelf *shelf, const char *part, TensorType type, size_t rows,
                        size_t columns, Error *error) {
    return model_file_get(shelf->file, tensor_name(shelf, part), type, rows, columns, error);
}

static bool refuse(Shelf *shelf, const char *part, Error *error) {
    return error_usage(error, "\"%s\" does not fit the rest", tensor_name(shelf, part));
}

static void save_rows(Shelf *shelf, const Series *rows) {
    double *marks = memory_new(rows->count, 2 * sizeof *marks);
    for (size_t row = 0; row < (size_t)rows->count; row++) {
        marks[2 * row] = (double)rows->steps[row];
        marks[2 * row + 1] = rows->flags[row];
    }
    put(shelf, "steps_and_flags", TENSOR_DOUBLE, rows->count, 2, marks);
    put(shelf, "values", TENSOR_FLOAT, rows->count, rows->width, rows->values);
    free(marks);
}

static bool is_step(double value) {
    return fabs(value) <= 1e15;
}

static bool load_rows(Shelf *shelf, Series *rows, int width, Error *error) {
    size_t count = count_rows(shelf, "values");
    if (count == 0) {
        return true;
    }
    const double *marks = take(shelf, "steps_and_flags", TENSOR_DOUBLE, count, 2, error);
    const float *values = marks ? take(shelf, "values", TENSOR_FLOAT, count, width, error) : NULL;
    for (size_t row = 0; values && row < count; row++) {
        double flags = marks[2 * row + 1];
        if (!is_step(marks[2 * row]) || !(flags >= 0 && flags <= UINT8_MAX)) {
            return refuse(shelf, "steps_and_flags", error);
        }
        series_append(rows, (int64_t)marks[2 * row], (uint8_t)flags, values + row * width, width);
    }
    return values != NULL;
}

static void save_buckets(Shelf *shelf, const Buckets *buckets) {
    put(shelf, "sensors", TENSOR_DOUBLE, buckets->width, SENSOR_DOUBLES, buckets->sensors);
    put(shelf, "buckets", TENSOR_DOUBLE, buckets->count, buckets->width * CELL_DOUBLES,
        buckets->cells);
}

static bool load_buckets(Shelf *shelf, Buckets *buckets, int max_width, Error *error) {
    size_t width = count_rows(shelf, "sensors");
    size_t count = count_rows(shelf, "buckets");
    if (width == 0) {
        return true;
    }
    const BucketSensor *sensors =
        take(shelf, "sensors", TENSOR_DOUBLE, width, SENSOR_DOUBLES, error);
    const BucketCell *cells =
        count > 0 ? take(shelf, "buckets", TENSOR_DOUBLE, count, width * CELL_DOUBLES, error)
                  : NULL;
    if (!sensors || (count > 0 && !cells)) {
        return false;
    }
    for (size_t column = 0; column < width; column++) {
        if (column >= (size_t)max_width || !is_step(sensors[column].step)) {
            return refuse(shelf, "sensors", error);
        }
    }
    buckets->sensors = memory_copy(sensors, width, sizeof *sensors);
    buckets->cells = cells ? memory_copy(cells, count * width, sizeof *cells) : NULL;
    buckets->width = (int)width;
    buckets->count = (int)count;
    return true;
}

static void save_profile(Shelf *shelf, const Profile *profile) {
    int count = autoencoder_parameter_count(&profile->shape);
    int *positions = autoencoder_positions(&profile->shape);
    float *weights = memory_new(count, sizeof *weights);
    for (int i = 0; i < count; i++) {
        weights[i] = profile->weights[positions[i]];
    }
    put(shelf, "weights", TENSOR_FLOAT, count, 1, weights);
    put(shelf, "columns", TENSOR_INT32, profile->shape.features, 1, profile->columns);
    put(shelf, "features", TENSOR_FLOAT, profile->shape.features, FEATURE_FLOATS,
        profile->features);
    free(weights);
    free(positions);
}

static bool load_profile(Shelf *shelf, const Monitor *monitor, Profile **profile, Error *error) {
    size_t count = count_rows(shelf, "columns");
    if (count == 0) {
        return true;
    }
    int known = monitor->catalog->features.count;
    const int *columns = take(shelf, "columns", TENSOR_INT32, count, 1, error);
    for (size_t i = 0; columns && i < count; i++) {
        if (count >= (size_t)known || columns[i] <= LABEL_COLUMN || columns[i] >= known) {
            return refuse(shelf, "columns", error);
        }
    }
    const FeatureProfile *features =
        columns ? take(shelf, "features", TENSOR_FLOAT, count, FEATURE_FLOATS, error) : NULL;
    if (!features) {
        return false;
    }
    AutoencoderShape shape = telemetry_shape(monitor->settings, (int)count);
    int parameters = autoencoder_parameter_count(&shape);
    const float *weights = take(shelf, "weights", TENSOR_FLOAT, parameters, 1, error);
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

static bool load_episode(Shelf *shelf, const NodeHeader *header, int max_width, Episode *episode,
                         Error *error) {
    if (!header->alerting) {
        return true;
    }
    size_t width = count_rows(shelf, "evidence");
    const float *evidence = take(shelf, "evidence", TENSOR_FLOAT, width, 1, error);
    if (!evidence || width > (size_t)max_width) {
        return refuse(shelf, "evidence", error);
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

static cJSON *save_watch(ModelFile *file, const Monitor *monitor, int node) {
    static const NodeState unseen;
    const NodeState *watch = node < monitor->watch_count ? &monitor->watches[node] : &unseen;
    NodeHeader header = {.name = monitor->catalog->nodes.items[node],
                         .width = watch->rows.width,
                         .interval_start = watch->interval_start,
                         .scored = watch->scored,
                         .lessons = watch->lessons,
                         .lesson_due = watch->lesson_due || watch->training_job,
                         .continues = watch->buckets.continues,
                         .any_finished = watch->buckets.any_finished,
                         .alerting = watch->episode.open,
                         .rows_read = (double)monitor->catalog->tallies[node].rows,
                         .front = (double)watch->buckets.front,
                         .finished = (double)watch->buckets.finished,
                         .gap_from = (double)watch->buckets.gap_from,
                         .gap_to = (double)watch->buckets.gap_to,
                         .alert_start = (double)watch->episode.start,
                         .alert_end = (double)watch->episode.end,
                         .alert_peak = watch->episode.peak};
    Shelf shelf = {.file = file, .node = node};
    save_rows(&shelf, &watch->rows);
    save_buckets(&shelf, &watch->buckets);
    put(&shelf, "evidence", TENSOR_FLOAT, watch->episode.width, 1, watch->episode.evidence);
    if (watch->profile) {
        header.usual_distance = watch->profile->usual_distance;
        header.distance_spread = watch->profile->distance_spread;
        save_profile(&shelf, watch->profile);
    }
    return settings_write(node_keys, &header);
}

static bool load_watch(ModelFile *file, Monitor *monitor, const cJSON *json, Error *error) {
    NodeHeader header = {0};
    Shelf shelf = {.file = file};
    Catalog *catalog = monitor->catalog;
    if (!settings_read(node_keys, json, "nodes", &header, error) ||
        !catalog_node(catalog, header.name, &shelf.node, error)) {
        return false;
    }
    if (shelf.node != monitor->watch_count) {
        return error_usage(error, "the node \"%s\" is there twice", header.name);
    }
    catalog->tallies[shelf.node].rows = (int64_t)header.rows_read;
    NodeState *watch = monitor_watch(monitor, shelf.node);
    *watch = (NodeState){.interval_start = header.interval_start,
                         .scored = header.scored,
                         .lessons = header.lessons,
                         .lesson_due = header.lesson_due,
                         .buckets = {.continues = header.continues,
                                     .any_finished = header.any_finished,
                                     .front = (int64_t)header.front,
                                     .finished = (int64_t)header.finished,
                                     .gap_from = (int64_t)header.gap_from,
                                     .gap_to = (int64_t)header.gap_to}};
    if (!load_rows(&shelf, &watch->rows, header.width, error) ||
        !load_buckets(&shelf, &watch->buckets, catalog->features.count, error) ||
        !load_episode(&shelf, &header, catalog->features.count, &watch->episode, error) ||
        !load_profile(&shelf, monitor, &watch->profile, error)) {
        return false;
    }
    if (watch->profile) {
        watch->profile->usual_distance = (float)header.usual_distance;
        watch->profile->distance_spread = (float)header.distance_spread;
    }
    return (watch->interval_start <= watch->scored && watch->scored <= watch->rows.count) ||
           refuse(&shelf, "values", error);
}

bool state_save(const Monitor *monitor, const char *path, Error *error) {
    const Catalog *catalog = monitor->catalog;
    ModelFile *file = model_file_new(&state_kind);
    Header header = {.closed = catalog->closed, .lends = monitor->lends, .timing = catalog->timing};
    cJSON *saved = settings_write(header_keys, &header);
    json_set(model_file_description(file), "monitor", saved);
    json_set(saved, "settings", settings_write(telemetry_settings, monitor->settings));
    cJSON *features = cJSON_AddArrayToObject(saved, "features");
    for (int column = LABEL_COLUMN + 1; column < catalog->features.count; column++) {
        cJSON_AddItemToArray(features, cJSON_CreateString(catalog->features.items[column]));
    }
    cJSON *nodes = cJSON_AddArrayToObject(saved, "nodes");
    for (int node = 0; node < catalog->nodes.count; node++) {
        cJSON_AddItemToArray(nodes, save_watch(file, monitor, node));
    }
    bool ok = model_file_write(file, path, error);
    model_file_free(file);
    return ok;
}

static bool load_settings(TelemetrySettings *settings, const cJSON *saved, const cJSON *model,
                          Error *error) {
    if (!telemetry_settings_read(settings, saved, error) ||
        !settings_read(telemetry_settings, model, "model", settings, error)) {
        return false;
    }
    cJSON *merged = settings_write(telemetry_settings, settings);
    const char *const *key = structural_settings;
    while (*key && json_get(saved, *key) &&
           json_equal(json_get(saved, *key), json_get(merged, *key))) {
        key++;
    }
    cJSON_Delete(merged);
    return !*key || error_usage(error,
                                "it was trained with another model.%s; undo the change, or start "
                                "afresh with another state file",
                                *key);
}

// The saved order replaces that of data.features, since rows are stored by column.
static bool load_features(Catalog *catalog, const Header *header, Error *error) {
    Names listed = catalog->features;
    catalog->features = (Names){0};
    catalog->closed = false;
    names_add(&catalog->features, "");
    bool ok = true;
    int column = 0;
    const cJSON *name = NULL;
    cJSON_ArrayForEach(name, header->features) {
        int expected = catalog->features.count;
        ok = ok && cJSON_IsString(name) &&
             catalog_feature(catalog, name->valuestring, &column, error) && column == expected;
    }
    catalog->closed = true;
    for (int i = LABEL_COLUMN + 1; i < listed.count; i++) {
        ok = ok && listed.count == catalog->features.count &&
             catalog_feature(catalog, listed.items[i], &column, error) && column > LABEL_COLUMN;
    }
    catalog->closed = header->closed || listed.count > 1;
    names_free(&listed);
    return ok || error_usage(error, "it watches other features than this experiment; undo the "
                                    "change, or start afresh with another state file");
}

bool state_load(Monitor *monitor, TelemetrySettings *settings, const cJSON *model, const char *path,
                Error *error) {
    ModelFile *file = model_file_read(path, &state_kind, error);
    if (!file) {
        return false;
    }
    Header header = {0};
    bool ok = settings_read(header_keys, json_get(model_file_description(file), "monitor"),
                            "monitor", &header, error) &&
              load_settings(settings, header.settings, model, error) &&
              load_features(monitor->catalog, &header, error);
    const cJSON *node = NULL;
    cJSON_ArrayForEach(node, header.nodes) {
        ok = ok && load_watch(file, monitor, node, error);
    }
    monitor->lends = header.lends;
    monitor->catalog->timing = header.timing;
    monitor->catalog->resumed = true;
    model_file_free(file);
    return ok || error_context(error, "%s", path);
}
