// The keys of "model" for the two workflow detectors, with their defaults and presets.
#pragma once

#include "common/experiment/setting.h"
#include "model/gcn/gcn.h"

enum { DETECTOR_MAX_NETWORKS = 16, DETECTOR_MAX_FOLDS = 20 };

typedef enum { DETECTOR_GCN, DETECTOR_FOREST } DetectorKind;

// By DetectorKind, NULL-terminated.
extern const char *const detector_kind_names[];

typedef enum { PRESET_DEFAULT, PRESET_PAPER } Preset;
typedef enum { CLASSES_BINARY, CLASSES_MULTI } Classes;
typedef enum { SPLIT_BY_RUN, SPLIT_BY_JOB, SPLIT_BY_GROUP } SplitUnit;
typedef enum { WEIGHTS_NONE, WEIGHTS_PAPER, WEIGHTS_SQRT, WEIGHTS_BALANCED } ClassWeights;
typedef enum { SCALING_MINMAX, SCALING_STANDARD, SCALING_LOG } FeatureScaling;
typedef enum { REFERENCE_ALL, REFERENCE_NORMAL } Reference;
typedef enum { SCHEDULE_CONSTANT, SCHEDULE_COSINE } Schedule;
typedef enum { DEVICE_CPU, DEVICE_CUDA } Device;
typedef enum { KEEP_LAST, KEEP_LOSS, KEEP_ACCURACY, KEEP_BALANCED_ACCURACY, KEEP_ROC_AUC } Keep;

// By Keep. All but the first are metrics.
extern const char *const keep_names[];

typedef struct {
    GcnLevel level;
    Classes classes;
    SplitUnit split;
    int folds;
    double false_alarms;
    bool learn_causes;
    ClassWeights class_weights;
} TaskSettings;

typedef struct {
    FeatureScaling scaling;
    bool derived_features, z_scores, ranks, peer_scores, robust_scores;
    Reference reference;
} FeatureSettings;

typedef struct {
    int hidden_size, layers;
    GcnEdges edges;
    GcnSkip skip;
    GcnPooling pooling;
    bool job_vectors;
    int ensemble;
} NetworkSettings;

typedef struct {
    int epochs, batch_size, patience;
    Schedule schedule;
    Keep keep;
    Device device;
    GcnPrecision arithmetic;
    double learning_rate, weight_decay, decoupled_decay, averaging;
    double dropout, layer_dropout, vector_dropout, profile_dropout;
} TrainingSettings;

typedef struct {
    int trees, max_depth, min_leaf;
    double feature_share;
    bool random_splits, bootstrap, flatten;
} ForestSettings;

// Model files are read over a zeroed struct, so zero must mean "off" for any setting added later.
typedef struct {
    DetectorKind kind;
    Preset preset;
    TaskSettings task;
    FeatureSettings features;
    NetworkSettings network;
    TrainingSettings training;
    ForestSettings forest;
} DetectorSettings;

extern const Setting gcn_settings[];
extern const Setting forest_settings[];

const Setting *detector_settings_table(DetectorKind kind);

// What the defaults depend on.
typedef struct {
    int workflow_count;
    bool unlabelled;
} DataTraits;

// Lays `json` over the defaults of its preset. Those for several workflows differ a little, to
// prepare the model for a workflow that it has not seen, and so do those for unlabelled runs.
bool detector_settings_read(DetectorKind kind, const cJSON *json, DataTraits data,
                            DetectorSettings *settings, Error *error);

bool feature_settings_equal(const FeatureSettings *a, const FeatureSettings *b);
