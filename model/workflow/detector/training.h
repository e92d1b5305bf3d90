// Trains corpus->detector, once it is prepared, and fills `result` from the validation runs.
#pragma once

#include "model/workflow/detector/corpus.h"

// Reports each epoch as a step. Fails if the loss stops being finite with no epoch to keep.
bool train_networks(Corpus *corpus, const Evaluation *evaluation, Metrics *result, Error *error);

void train_forest(Corpus *corpus, const Evaluation *evaluation, Metrics *result);
