#include "surrogate/regressor.h"

#include <stdlib.h>

void observations_free(Observations *observations) {
    free(observations->points);
    free(observations->values);
    free(observations->censored);
    free(observations->doubts);
    *observations = (Observations){0};
}
