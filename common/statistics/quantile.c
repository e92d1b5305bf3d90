#include "common/statistics/quantile.h"

#include "common/base/memory.h"

#include <math.h>
#include <stdlib.h>

// Hoare's selection, for either type: moves the value of a rank into its place.
#define SELECT_RANK(values, count, rank)                                                           \
    for (int low = 0, high = (count)-1; low < high;) {                                             \
        __typeof__(*(values)) pivot = (values)[rank];                                              \
        int left = low, right = high;                                                              \
        while (left <= right) {                                                                    \
            while ((values)[left] < pivot) {                                                       \
                left++;                                                                            \
            }                                                                                      \
            while ((values)[right] > pivot) {                                                      \
                right--;                                                                           \
            }                                                                                      \
            if (left <= right) {                                                                   \
                __typeof__(*(values)) swapped = (values)[left];                                    \
                (values)[left++] = (values)[right];                                                \
                (values)[right--] = swapped;                                                       \
            }                                                                                      \
        }                                                                                          \
        low = right < (rank) ? left : low;                                                         \
        high = (rank) < left ? right : high;                                                       \
    }

double quantile_of(const double *values, int count, double share) {
    int rank = (int)lround(share * (count - 1));
    double *copy = memory_copy(values, count, sizeof *values);
    SELECT_RANK(copy, count, rank)
    double value = copy[rank];
    free(copy);
    return value;
}

float quantile_select(float *values, int count, double share) {
    int rank = (int)lround(share * (count - 1));
    SELECT_RANK(values, count, rank)
    return values[rank];
}
