#include "common/statistics/ranking.h"

#include <stdlib.h>

static int compare_positions(const void *a, const void *b, void *context) {
    const double *values = *(const double **)context;
    int left = *(const int *)a, right = *(const int *)b;
    if (values[left] != values[right]) {
        return values[left] < values[right] ? -1 : 1;
    }
    return left - right;
}

int *ranking_order(const double *values, int count) {
    int *order = memory_new(count, sizeof(int));
    for (int i = 0; i < count; i++) {
        order[i] = i;
    }
    qsort_r(order, count, sizeof(int), compare_positions, &values);
    return order;
}

double *ranking_sorted(const double *values, int count) {
    int *order = ranking_order(values, count);
    double *sorted = memory_new(count, sizeof(double));
    for (int i = 0; i < count; i++) {
        sorted[i] = values[order[i]];
    }
    free(order);
    return sorted;
}
