// The nodes and features that the telemetry has named so far, numbered, and how the columns, fields
// and tags in files map onto them.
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

typedef enum {
    SOURCE_METRIC,
    SOURCE_UNWANTED,    // by data.features, the history or the state
    SOURCE_TAG,         // a label of Prometheus, or a tag of InfluxDB
    SOURCE_IDENTIFIER,  // a number that names something
    SOURCE_BOOKKEEPING, // of the program that wrote the file
} SourceKind;

// A key is a column or tag that tells series apart.
typedef enum {
    KEY_UNDECIDED,
    KEY_NO,
    KEY_FOUND,    // names the node in a table that has none, and else joins the feature's name
    KEY_DECLARED, // by the format or data.metric; always joins the feature's name
} KeyRole;

// A column of a table, a metric of a long one, or a tag.
typedef struct {
    char *feature; // its name less any node in it
    SourceKind kind;
    KeyRole key;
    int column;       // in a Series, of the feature with no key in its name; -1 until there is one
    int node;         // -1 unless its name holds one
    char *text_error; // about the first cell that held no number, while none has
    uint64_t unit;    // a hash of its cells' base unit; 0 while none has had one
    uint64_t section; // a hash of the first metric of the sadf report that it came in, or 0
    bool has_numbers, is_watched;
    bool is_counter;  // by its format's word
    bool is_reported; // as left out
} MetricSource;

// The values are stored in saved state.
typedef enum { READING_UNDECIDED, READING_GAUGE, READING_COUNTER } Reading;

// Only doubles, so that an array of them is saved as a matrix. All are zero at first.
typedef struct {
    double time, value; // of its latest sample
    double rate;        // that this sample gave
    double samples;
} CounterMemory;

// Where a node's feature last came from.
typedef struct {
    double time, gap;
    uint64_t tags;
} OriginMemory;

typedef struct {
    int64_t rows;    // read so far from tables without times
    int64_t row_id;  // of the latest such row
    int64_t opening; // the id of its first row in the latest file
    int width;       // of the next two, which are by column
    CounterMemory *counters;
    OriginMemory *origins;
} NodeMemory;

typedef struct {
    TelemetryData data;
    regex_t *node_pattern;
    Names nodes;
    Names features;                               // by column, so the first stands for the label
    uint8_t readings[CATALOG_MAX_FEATURES + 1];   // a Reading for each column
    bool said_to_count[CATALOG_MAX_FEATURES + 1]; // by its format, which its samples may overrule
    bool closed;                                  // other features are ignored
    bool resumed; // from saved state, so a feature that files lack is no misspelling
    bool literal; // as revision 1: no counters, units or identifiers
    Timing timing;
    Names metrics;
    MetricSource *sources;            // by metric
    Names keyed;                      // the features' names that hold a key, as they were met
    int *keyed_columns;               // for each of those; -1 if it is not watched
    int keyed_reported;               // so many of them have been described
    Names time_origins, node_origins; // for people: "the column \"host\""
    NodeMemory *memories;             // by node
    int64_t row_id, first_row_id;     // the latest row, and the first of its file
    size_t source_capacity, keyed_capacity, memory_capacity;
} Catalog;

// Borrows from `data`. Free the catalog even after a failure.
bool catalog_init(Catalog *catalog, const TelemetryData *data, Error *error);
// A catalog with the same sources and nothing else, in which to try out a survey.
bool catalog_copy_sources(Catalog *copy, const Catalog *catalog, Error *error);
void catalog_free(Catalog *catalog);

// Each finds or adds one, and gives its number, which is -1 for a feature that is not to be
// watched. They fail only past a limit.
bool catalog_node(Catalog *catalog, const char *name, int *node, Error *error);
bool catalog_source(Catalog *catalog, const char *metric, int *source, Error *error);
bool catalog_feature(Catalog *catalog, const char *name, int *column, Error *error);
// For "METRIC.KEY".
bool catalog_keyed_feature(Catalog *catalog, const char *name, int *column, Error *error);

// The column of the label or of a known feature, or -1.
int catalog_find_feature(const Catalog *catalog, const char *name);

// The entry of a list such as data.features that stands for a feature, or NULL. "temp" stands for
// itself, for "temp.0" and for "ipmi.temp".
const char *catalog_listed(const Catalog *catalog, const cJSON *list, const char *feature);
// The first entry of the list that stands for no known feature, or NULL.
const char *catalog_unmatched(const Catalog *catalog, const cJSON *list);

// The node's memory, wide enough for the column.
NodeMemory *catalog_memory(Catalog *catalog, int node, int column);

// The node that data.node_pattern finds in a metric's name or a path, or -1. `rest`, unless NULL,
// gets the text without the match, for the caller to free.
bool catalog_match_node(Catalog *catalog, const char *text, int *node, char **rest, Error *error);

bool catalog_is_label(const Catalog *catalog, const char *name);

// Notes for people that times or nodes come from `place`, followed by `name` unless that is NULL.
void catalog_note_origin(Names *origins, const char *place, const char *name);

// For telemetry that is unrelated in time to what has been read, as a history and what follows it.
void catalog_restart_clock(Catalog *catalog);

// The features' columns, sorted by name, so that results do not depend on a file's order. There are
// features.count - 1 of them. The caller frees the list.
ALLOCATES int *catalog_sorted_columns(const Catalog *catalog);
