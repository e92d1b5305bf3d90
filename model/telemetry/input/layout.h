// Finds which columns of a telemetry table hold the time, the node and the metrics.
#pragma once

#include "common/table/table.h"
#include "model/telemetry/input/catalog.h"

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
    int *sources;    // for each column, its Source in the catalog, or -1 if it holds no metric
} TableLayout;

// The table must be at the first row below a header. Free the layout even after a failure.
bool layout_find(TableLayout *layout, const Table *table, Catalog *catalog, Error *error);
void layout_free(TableLayout *layout);
