#include "model/telemetry/alerts/state_node.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The scalars of one node. Steps are doubles, which hold them exactly.
typedef struct {
    const char *name;
    int width, interval_start, scored, trainings;
    bool training_due, continues, any_finished, heard;
    int long_gaps;
    double heard_step, heard_tick, latest_score;
    double rows_read, front, finished, gap_from, gap_to;
    // The rest are read from format 1, and are now in tensors.
    bool alerting;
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
    NUMBER(latest_score),
    FLAG(heard),
    COUNT(long_gaps),
    NUMBER(heard_step),
    NUMBER(heard_tick),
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
};
enum { SPAN_OPEN, SPAN_START, SPAN_END, SPAN_PEAK, SPAN_DOUBLES };

#define FLOATS(Struct) ((int)(sizeof(Struct) / sizeof(float)))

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
    put(tensors, "features", TENSOR_FLOAT, profile->shape.features, FLOATS(FeatureProfile),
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
        columns ? take(tensors, "features", TENSOR_FLOAT, count, FLOATS(FeatureProfile), error)
                : NULL;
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

// Fills `target` from a table of floats that states of format 1 do not have.
static bool load_floats(NodeTensors *tensors, const char *part, void *target, size_t rows,
                        size_t row_size, Error *error) {
    if (count_rows(tensors, part) == 0) {
        return true;
    }
    const void *values = take(tensors, part, TENSOR_FLOAT, rows, row_size / sizeof(float), error);
    return values && memcpy(target, values, rows * row_size);
}

static void save_views(NodeTensors *tensors, const NodeState *state) {
    const Profile *profile = state->profile;
    int count = profile->shape.features;
    put(tensors, "spikes", TENSOR_FLOAT, count, FLOATS(SpikeLimits), profile->spikes);
    put(tensors, "views", TENSOR_FLOAT, count, FLOATS(FeatureViews), profile->views);
    put(tensors, "scales", TENSOR_FLOAT, VIEW_COUNT, FLOATS(ViewScale), profile->scales);
    put(tensors, "baselines", TENSOR_FLOAT, count, FLOATS(Baseline), state->baselines);
}

static bool load_views(NodeTensors *tensors, const NodeHeader *header, NodeState *state,
                       Error *error) {
    Profile *profile = state->profile;
    int count = profile->shape.features;
    state->baselines = memory_new(count, sizeof(Baseline));
    profile->scales[VIEW_ERRORS] =
        (ViewScale){(float)header->usual_distance, (float)header->distance_spread};
    return load_floats(tensors, "spikes", profile->spikes, count, sizeof(SpikeLimits), error) &&
           load_floats(tensors, "views", profile->views, count, sizeof(FeatureViews), error) &&
           load_floats(tensors, "scales", profile->scales, VIEW_COUNT, sizeof(ViewScale), error) &&
           load_floats(tensors, "baselines", state->baselines, count, sizeof(Baseline), error);
}

static const char *const episode_parts[EPISODE_KINDS] = {"anomaly", "silent_sensors",
                                                         "silent_node"};

static void save_episodes(NodeTensors *tensors, const Episode *episodes) {
    double spans[EPISODE_KINDS][SPAN_DOUBLES];
    for (int kind = 0; kind < EPISODE_KINDS; kind++) {
        const Episode *episode = &episodes[kind];
        spans[kind][SPAN_OPEN] = episode->open;
        spans[kind][SPAN_START] = (double)episode->start;
        spans[kind][SPAN_END] = (double)episode->end;
        spans[kind][SPAN_PEAK] = episode->peak;
        put(tensors, episode_parts[kind], TENSOR_FLOAT, episode->width, FLOATS(EpisodeFeature),
            episode->features);
    }
    put(tensors, "episodes", TENSOR_DOUBLE, EPISODE_KINDS, SPAN_DOUBLES, spans);
}

static bool open_episode(Episode *episode, EpisodeKind kind, const double *span, size_t width,
                         int max_width) {
    if (!is_step(span[SPAN_START]) || !is_step(span[SPAN_END]) || width > (size_t)max_width) {
        return false;
    }
    episode_extend(episode, kind, (int64_t)span[SPAN_START], (int64_t)span[SPAN_END],
                   (float)span[SPAN_PEAK]);
    episode->announced = true;
    episode->width = (int)width;
    episode->features = memory_new(width, sizeof(EpisodeFeature));
    return true;
}

static bool load_episode_of_format_1(NodeTensors *tensors, const NodeHeader *header, int max_width,
                                     Episode *episode, Error *error) {
    const double span[] = {1, header->alert_start, header->alert_end, header->alert_peak};
    size_t width = count_rows(tensors, "evidence");
    const float *evidence = take(tensors, "evidence", TENSOR_FLOAT, width, 1, error);
    if (!evidence || !open_episode(episode, EPISODE_ANOMALY, span, width, max_width)) {
        return refuse(tensors, "evidence", error);
    }
    for (size_t column = 0; column < width; column++) {
        episode->features[column].evidence = evidence[column];
    }
    return true;
}

static bool load_episodes(NodeTensors *tensors, const NodeHeader *header, int max_width,
                          Episode *episodes, Error *error) {
    if (count_rows(tensors, "episodes") == 0) {
        return !header->alerting ||
               load_episode_of_format_1(tensors, header, max_width, episodes, error);
    }
    const double *span =
        take(tensors, "episodes", TENSOR_DOUBLE, EPISODE_KINDS, SPAN_DOUBLES, error);
    for (int kind = 0; span && kind < EPISODE_KINDS; kind++, span += SPAN_DOUBLES) {
        const char *part = episode_parts[kind];
        size_t width = count_rows(tensors, part);
        if (span[SPAN_OPEN] != 0 && !(open_episode(&episodes[kind], kind, span, width, max_width) &&
                                      load_floats(tensors, part, episodes[kind].features, width,
                                                  sizeof(EpisodeFeature), error))) {
            return refuse(tensors, part, error);
        }
    }
    return span != NULL;
}

static bool load_silence(NodeTensors *tensors, const NodeHeader *header, int max_width,
                         NodeSilence *silence, Error *error) {
    *silence = (NodeSilence){.heard = header->heard,
                             .step = (int64_t)header->heard_step,
                             .tick = (int64_t)header->heard_tick,
                             .long_gaps = header->long_gaps};
    size_t width = count_rows(tensors, "missing_rows");
    if (width == 0) {
        return true;
    }
    const int *missing = take(tensors, "missing_rows", TENSOR_INT32, width, 1, error);
    if (!missing || width > (size_t)max_width) {
        return refuse(tensors, "missing_rows", error);
    }
    silence->missing_rows = memory_copy(missing, width, sizeof *missing);
    silence->width = (int)width;
    return true;
}

cJSON *state_node_save(ModelFile *file, const Monitor *monitor, int node) {
    static const NodeState unseen = {.latest_score = NAN};
    const NodeState *state = node < monitor->node_count ? &monitor->nodes[node] : &unseen;
    NodeHeader header = {.name = monitor->catalog->nodes.items[node],
                         .width = state->rows.width,
                         .interval_start = state->interval_start,
                         .scored = state->scored,
                         .trainings = state->trainings,
                         .training_due = state->training_due || state->training_job,
                         .continues = state->buckets.continues,
                         .any_finished = state->buckets.any_finished,
                         .latest_score = state->latest_score,
                         .heard = state->silence.heard,
                         .long_gaps = state->silence.long_gaps,
                         .heard_step = (double)state->silence.step,
                         .heard_tick = (double)state->silence.tick,
                         .rows_read = (double)monitor->catalog->memories[node].rows,
                         .front = (double)state->buckets.front,
                         .finished = (double)state->buckets.finished,
                         .gap_from = (double)state->buckets.gap_from,
                         .gap_to = (double)state->buckets.gap_to};
    NodeTensors tensors = {.file = file, .node = node};
    save_rows(&tensors, &state->rows);
    save_buckets(&tensors, &state->buckets);
    const NodeMemory *memory = &monitor->catalog->memories[node];
    put(&tensors, "counters", TENSOR_DOUBLE, memory->width, COUNTER_DOUBLES, memory->counters);
    put(&tensors, "missing_rows", TENSOR_INT32, state->silence.width, 1,
        state->silence.missing_rows);
    save_episodes(&tensors, state->episodes);
    if (state->profile) {
        save_profile(&tensors, state->profile);
        save_views(&tensors, state);
    }
    return settings_write(node_keys, &header);
}

bool state_node_load(ModelFile *file, Monitor *monitor, const cJSON *json, Error *error) {
    NodeHeader header = {.latest_score = NAN};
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
    *state = (NodeState){.latest_score = (float)header.latest_score,
                         .interval_start = header.interval_start,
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
        !load_episodes(&tensors, &header, catalog->features.count, state->episodes, error) ||
        !load_silence(&tensors, &header, catalog->features.count, &state->silence, error) ||
        !load_profile(&tensors, monitor, &state->profile, error) ||
        (state->profile && !load_views(&tensors, &header, state, error))) {
        return false;
    }
    return (state->interval_start <= state->scored && state->scored <= state->rows.count) ||
           refuse(&tensors, "values", error);
}
