// The nodes and features that the telemetry has named so far, numbered, and how the metrics in
// files map onto them.
#pragma once

#include "model/telemetry/input/names.h"
#include "model/telemetry/settings.h"

#include <regex.h>

enum {
    CATALOG_MAX_NODES = 100000,
    CATALOG_MAX_FEATURES = 1024,
    CATALOG_MAX_METRICS = 2000000, // also of nodes times features
    CATALOG_MAX_NAME = 1024,
};

typedef enum { TIMING_UNKNOWN, TIMING_CLOCK, TIMING_ROWS } Timing;

// A column of a wide table, or a metric of a long one.
typedef struct {
    char *feature;    // its name less any node in it; NULL if it is not wanted
    int column;       // of the feature in a Series; -1 until it has given a number
    int node;         // -1 unless its name holds one
    char *text_error; // about the first cell that held no number, while none has
} MetricSource;

typedef struct {
    int64_t rows;    // read so far from tables without times
    int64_t row_id;  // of the latest such row
    int64_t opening; // the id of its first row in the latest file
} RowCounter;

typedef struct {
    TelemetryData data;
    regex_t *node_pattern;
    Names nodes;
    Names features; // by column, so the first stands for the label
    bool closed;    // other features are ignored
    bool resumed;   // from saved state, so a feature that files lack is no misspelling
    Timing timing;
    Names metrics;
    MetricSource *sources;    // by metric
    RowCounter *row_counters; // by node
    int64_t row_id;
    size_t source_capacity, row_counter_capacity;
} Catalog;

// Borrows from `data`. Free the catalog even after a failure.
bool catalog_init(Catalog *catalog, const TelemetryData *data, Error *error);
void catalog_free(Catalog *catalog);

// Each finds or adds one, and gives its number. They fail only past a limit.
bool catalog_node(Catalog *catalog, const char *name, int *node, Error *error);
bool catalog_source(Catalog *catalog, const char *metric, int *source, Error *error);
bool catalog_feature(Catalog *catalog, const char *name, int *column, Error *error);

// The node that data.node_pattern finds in a metric's name or a path, or -1. `rest`, unless NULL,
// gets the text without the match, for the caller to free.
bool catalog_match_node(Catalog *catalog, const char *text, int *node, char **rest, Error *error);

bool catalog_is_label(const Catalog *catalog, const char *name);

// For telemetry that is unrelated in time to what has been read, as a history and what follows it.
void catalog_restart_clock(Catalog *catalog);

// The features' columns, sorted by name, so that results do not depend on a file's order. There are
// features.count - 1 of them. The caller frees the list.
ALLOCATES int *catalog_sorted_columns(const Catalog *catalog);
