#include "common/statistics/pareto.h"

#include "common/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int pareto_insert(double *front, int count, const double *point, int dimension) {
    for (int i = 0; i < count; i++) {
        if (pareto_covers(&front[i * dimension], point, dimension)) {
            return count;
        }
    }
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (!pareto_covers(point, &front[i * dimension], dimension)) {
            memmove(&front[kept++ * dimension], &front[i * dimension], dimension * sizeof(double));
        }
    }
    memcpy(&front[kept * dimension], point, dimension * sizeof(double));
    return kept + 1;
}

// One over the width of the points' range along each axis. The caller frees them.
static double *axis_scales(const double *points, int count, int dimension) {
    double *scales = memory_new(dimension, sizeof(double));
    for (int axis = 0; axis < dimension; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (int i = 0; i < count; i++) {
            low = fmin(low, points[i * dimension + axis]);
            high = fmax(high, points[i * dimension + axis]);
        }
        scales[axis] = high > low ? 1 / (high - low) : 0;
    }
    return scales;
}

void pareto_choose_spread(const double *points, int count, int dimension, int wanted, int *chosen) {
    double *scales = axis_scales(points, count, dimension);
    double *gaps = memory_new(count, sizeof(double)); // to the nearest chosen point; -1 if chosen
    for (int turn = 0; turn < wanted; turn++) {
        int pick = -1;
        double best = 0;
        for (int i = 0; i < count; i++) {
            double merit = turn < dimension ? -points[i * dimension + turn] : gaps[i];
            if (gaps[i] >= 0 && (pick < 0 || merit > best)) {
                pick = i;
                best = merit;
            }
        }
        for (int i = 0; i < count; i++) {
            double gap = 0;
            for (int axis = 0; axis < dimension; axis++) {
                double step = points[i * dimension + axis] - points[pick * dimension + axis];
                gap += step * scales[axis] * step * scales[axis];
            }
            gaps[i] = turn == 0 ? fmax(gap, 0) : fmin(gaps[i], gap);
        }
        gaps[pick] = -1;
        chosen[turn] = pick;
    }
    free(scales);
    free(gaps);
}

// Cuts what points cover out of a set of boxes.
typedef struct {
    Boxes boxes;
    size_t lower_capacity, upper_capacity;
    int dimension;
    double covered;
} BoxPartition;

static void reserve_boxes(BoxPartition *partition, int count) {
    size_t needed = (size_t)count * partition->dimension;
    Boxes *boxes = &partition->boxes;
    boxes->lower = memory_reserve(boxes->lower, &partition->lower_capacity, needed, sizeof(double));
    boxes->upper = memory_reserve(boxes->upper, &partition->upper_capacity, needed, sizeof(double));
}

static void copy_box(BoxPartition *partition, int to, int from) {
    int dimension = partition->dimension;
    Boxes *boxes = &partition->boxes;
    size_t size = dimension * sizeof(double);
    memmove(&boxes->lower[to * dimension], &boxes->lower[from * dimension], size);
    memmove(&boxes->upper[to * dimension], &boxes->upper[from * dimension], size);
}

// Replaces a box by its slabs that the point does not cover, if the point reaches into it.
static void subtract_from_box(BoxPartition *partition, int box, const double *point) {
    int dimension = partition->dimension;
    Boxes *boxes = &partition->boxes;
    for (int i = 0; i < dimension; i++) {
        if (point[i] >= boxes->upper[box * dimension + i]) {
            return;
        }
    }
    reserve_boxes(partition, boxes->count + dimension);
    double *lower = &boxes->lower[box * dimension];
    double volume = 1;
    for (int i = 0; i < dimension; i++) {
        if (point[i] > lower[i]) {
            copy_box(partition, boxes->count, box);
            boxes->upper[boxes->count++ * dimension + i] = point[i];
            lower[i] = point[i];
        }
        volume *= boxes->upper[box * dimension + i] - lower[i];
    }
    partition->covered += volume;
    copy_box(partition, box, --boxes->count);
}

static int compare_first_coordinates(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

// In order of the first coordinate, no point reaches the slabs cut off along it for earlier ones,
// which keeps the boxes few.
static BoxPartition partition_region(const double *points, int count, int dimension,
                                     const double *reference) {
    BoxPartition partition = {.boxes.count = 1, .dimension = dimension};
    reserve_boxes(&partition, 1);
    for (int i = 0; i < dimension; i++) {
        partition.boxes.lower[i] = -INFINITY;
        partition.boxes.upper[i] = reference[i];
    }
    double *sorted = memory_copy(points, (size_t)count * dimension, sizeof(double));
    qsort(sorted, count, dimension * sizeof(double), compare_first_coordinates);
    for (int point = 0; point < count; point++) {
        for (int box = partition.boxes.count - 1; box >= 0; box--) {
            subtract_from_box(&partition, box, &sorted[point * dimension]);
        }
    }
    free(sorted);
    return partition;
}

double pareto_hypervolume(const double *points, int count, int dimension, const double *reference) {
    BoxPartition partition = partition_region(points, count, dimension, reference);
    boxes_free(&partition.boxes);
    return partition.covered;
}

Boxes pareto_uncovered(const double *points, int count, int dimension, const double *reference) {
    return partition_region(points, count, dimension, reference).boxes;
}

void boxes_free(Boxes *boxes) {
    free(boxes->lower);
    free(boxes->upper);
    *boxes = (Boxes){0};
}
