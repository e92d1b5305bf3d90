// Finds which columns of a telemetry table hold the time, the node and the metrics.
#pragma once

#include "common/table/table.h"
#include "model/telemetry/formats/point_reader.h"

enum { LAYOUT_MAX_METRIC_COLUMNS = 8 };

// Columns are -1 where the table has none.
typedef struct {
    int time;
    int date; // where the day stands apart from the time
    int node;
    int value; // a long table has this, and the columns that name its metric
    int metric[LAYOUT_MAX_METRIC_COLUMNS];
    int metric_count;
    int measurement; // InfluxDB's
    int interval;    // sadf's, and -1 in any other table
    int device;      // sadf's
    char *host;      // collectd's, from the path; else NULL
    int *sources;    // for each column, its source in the catalog, or -1 if it is one of the above
    uint64_t shape;  // of a wide table's points
} TableLayout;

// The table must be at the first row below a header. Free the layout even after a failure.
bool layout_find(TableLayout *layout, const Table *table, const PointReader *reader, Error *error);
void layout_free(TableLayout *layout);
