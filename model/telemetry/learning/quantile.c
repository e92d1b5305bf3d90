#include "model/telemetry/learning/quantile.h"

#include <math.h>

// Hoare's selection.
float quantile_select(float *values, int count, double share) {
    int rank = (int)lround(share * (count - 1));
    for (int low = 0, high = count - 1; low < high;) {
        float pivot = values[rank];
        int left = low;
        int right = high;
        while (left <= right) {
            while (values[left] < pivot) {
                left++;
            }
            while (values[right] > pivot) {
                right--;
            }
            if (left <= right) {
                float swapped = values[left];
                values[left++] = values[right];
                values[right--] = swapped;
            }
        }
        low = right < rank ? left : low;
        high = rank < left ? right : high;
    }
    return values[rank];
}
