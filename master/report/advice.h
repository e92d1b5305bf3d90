// What a search's results suggest doing next.
#pragma once

#include "master/report/importance.h"

// An object of texts by their titles, the most pressing first, which the caller deletes. There is
// an importance for each objective, whose effects are NULL if it could not be computed.
ALLOCATES cJSON *advice_gather(const Results *results, const TrialSet *set,
                               const Importance *importances);
