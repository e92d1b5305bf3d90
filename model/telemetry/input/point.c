#include "model/telemetry/input/point.h"

#include "common/base/memory.h"

#include <stdlib.h>

static void add_cell(Point *point, PointCell cell) {
    if ((size_t)point->count == point->capacity) {
        point->cells =
            memory_reserve(point->cells, &point->capacity, point->count + 1, sizeof cell);
    }
    point->cells[point->count++] = cell;
}

void point_add_number(Point *point, int source, double value) {
    add_cell(point, (PointCell){.source = source, .value = value});
}

void point_add_text(Point *point, int source, const char *text) {
    add_cell(point, (PointCell){.source = source, .text = text});
}

void point_log_free(PointLog *log) {
    free(log->points);
    free(log->cells);
    names_free(&log->texts);
    *log = (PointLog){0};
}

static int keep_text(PointLog *log, const char *text) {
    return text ? names_intern(&log->texts, text) : -1;
}

static const char *kept_text(const PointLog *log, int number) {
    return number >= 0 ? log->texts.items[number] : NULL;
}

void point_log_add(PointLog *log, const Point *point) {
    log->points = memory_reserve(log->points, &log->capacity, log->count + 1, sizeof *log->points);
    log->cells = memory_reserve(log->cells, &log->cell_capacity, log->cell_count + point->count + 1,
                                sizeof *log->cells);
    log->points[log->count++] = (LoggedPoint){.time = point->time,
                                              .shape = point->shape,
                                              .first_cell = log->cell_count,
                                              .count = point->count,
                                              .file = point->file,
                                              .node = keep_text(log, point->node),
                                              .has_tags = point->has_tags};
    for (int i = 0; i < point->count; i++) {
        const PointCell *cell = &point->cells[i];
        log->cells[log->cell_count++] =
            (LoggedCell){cell->source, keep_text(log, cell->text), cell->value};
    }
}

void point_log_get(const PointLog *log, size_t number, Point *point) {
    const LoggedPoint *logged = &log->points[number];
    point->time = logged->time;
    point->node = kept_text(log, logged->node);
    point->shape = logged->shape;
    point->file = logged->file;
    point->has_tags = logged->has_tags;
    point->count = 0;
    for (int i = 0; i < logged->count; i++) {
        const LoggedCell *cell = &log->cells[logged->first_cell + i];
        add_cell(point, (PointCell){cell->source, kept_text(log, cell->text), cell->value});
    }
}
