// The networks of one detector while they train. Its members may work on different threads at once,
// and no result depends on which, or on how an epoch is sliced.
#pragma once

#include "model/workflow/detector/corpus.h"

typedef struct Ensemble Ensemble;

// Adds untrained networks to the prepared corpus's detector, and binds them to its training and
// validation runs. `threads` holds those of each network. Fails if they would be too large, or if
// they need a GPU and there is none.
Ensemble *ensemble_create(Corpus *corpus, uint64_t seed, const int *threads, Error *error);
// The networks stay with the detector. NULL is allowed.
void ensemble_destroy(Ensemble *ensemble);

// Saves or restores what the epochs so far have changed. Not on a GPU.
void ensemble_transfer(Ensemble *ensemble, Checkpoint *checkpoint);

// Epochs count from 1. Each member then takes this one in `slice_count` calls of the next function.
void ensemble_start_epoch(Ensemble *ensemble, int epoch, int slice_count);
// Takes the member's next slice of the steps, after waiting for any thread that is at the one
// before. Returns whether that ended the member's epoch.
bool ensemble_train_slice(Ensemble *ensemble, int index);
// The sum of the losses of all the epoch's batches.
double ensemble_loss(const Ensemble *ensemble);

// Has a member predict the validation runs with the weights that would be kept: their moving
// average, if the settings ask for one.
void ensemble_predict(Ensemble *ensemble, int index, GcnPrecision precision);
// Scores the mean of those predictions, once all members have made theirs.
Metrics ensemble_score(Ensemble *ensemble);

// Remembers the weights that last predicted.
void ensemble_keep(Ensemble *ensemble);
// Ends the training: gives the networks the weights that were kept, for good.
void ensemble_restore(Ensemble *ensemble);
