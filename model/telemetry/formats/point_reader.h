// What the readers of all formats share: the open text, the point being built, and bad rows.
#pragma once

#include "common/table/records.h"
#include "model/telemetry/formats/reader.h"

typedef struct {
    const char *path;
    const char *name; // for messages
    Catalog *catalog;
    const PointSink *sink;
    TextRecordReader records;
    const char *file_node; // that data.node_pattern finds in the path, or NULL
    Point point;
    long bad_rows;
    bool stopped;
} PointReader;

// One for each format. Each reads to the end.
bool read_table_points(PointReader *reader, Error *error);
bool read_line_protocol(PointReader *reader, Error *error);
bool read_prometheus_text(PointReader *reader, Error *error);
bool read_prometheus_json(PointReader *reader, Error *error);

// Whether the line has the form of that format's.
bool is_line_protocol(const char *line);
bool is_prometheus_text(const char *line);

// Fails if earlier telemetry had times and this has none, or the reverse. Names no place.
bool reader_set_timing(PointReader *reader, Timing timing, Error *error);

// Hands the point to the sink. Errors name no place.
bool reader_emit(PointReader *reader, Error *error);
// Whether reading may go on after a bad row, which it then warns of.
bool reader_skip_bad_row(PointReader *reader, const Error *error);

// For formats of one point a line: calls `parse` for each that is not empty.
bool reader_each_line(PointReader *reader,
                      bool (*parse)(PointReader *reader, void *context, char *line, Error *error),
                      void *context, Error *error);

// The rest build a point of a format with tags, and name no place in errors.
void reader_start_point(PointReader *reader, const char *measurement);
// Borrows the value.
bool reader_add_tag(PointReader *reader, const char *key, const char *value, Error *error);
// Moves the tag that names the node from the cells to the point's node.
bool reader_find_node(PointReader *reader, Error *error);
// `source` gets the metric's, which is valid until another is added.
bool reader_add_field(PointReader *reader, const char *metric, double value, MetricSource **source,
                      Error *error);
// From an epoch number in any unit. Without one, a live stream's point has its time of arrival.
bool reader_set_time(PointReader *reader, const char *text, Error *error);

// The file's name less any date and extension, for a metric that has no other. The caller frees it.
ALLOCATES char *reader_file_stem(const PointReader *reader);
