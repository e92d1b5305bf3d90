#include "surrogate/regressor.h"

#include <stdlib.h>

void observations_free(Observations *observations) {
    free(observations->points);
    free(observations->values);
    free(observations->censoring);
    free(observations->doubts);
    *observations = (Observations){0};
}
