// One row or line of telemetry in any format: a time, a node, and its numbers and texts. A PointLog
// keeps many, so that they can be surveyed before they become samples.
#pragma once

#include "model/telemetry/input/names.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int source;       // in the catalog
    const char *text; // NULL for a number
    double value;     // NaN for a missing one
} PointCell;

// Start from a zeroed one, and free `cells`.
typedef struct {
    double time;      // the row's number in a table without times
    const char *node; // NULL if it names none
    uint64_t shape;   // equal for points that hold the same metrics
    int file;
    bool has_tags; // its format defines a series by its tags, so none of them is a node
    PointCell *cells;
    int count;
    size_t capacity;
} Point;

void point_add_number(Point *point, int source, double value);
// Borrows the text.
void point_add_text(Point *point, int source, const char *text);

typedef struct {
    int source;
    int text; // in the log's texts; -1 for a number
    double value;
} LoggedCell;

typedef struct {
    double time;
    uint64_t shape;
    size_t first_cell;
    int count, file;
    int node; // in the log's texts, or -1
    bool has_tags;
} LoggedPoint;

// Start from a zeroed one.
typedef struct {
    LoggedPoint *points;
    LoggedCell *cells;
    size_t count, cell_count, capacity, cell_capacity;
    Names texts;
} PointLog;

void point_log_free(PointLog *log);
void point_log_add(PointLog *log, const Point *point);
// Fills `point`, whose texts borrow from the log.
void point_log_get(const PointLog *log, size_t number, Point *point);
