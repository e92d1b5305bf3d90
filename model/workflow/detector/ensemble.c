#include "model/workflow/detector/ensemble.h"

#include "model/gpu/attach.h"
#include "model/workflow/detector/training_set.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { STREAM_BATCHES, STREAM_UNPROFILED, STREAM_NETWORKS };

typedef struct {
    Gcn *network;
    int *order; // of the training runs in this epoch
    pthread_mutex_t busy;
    int slices_taken;
    double loss;
    float *current, *kept;
    float *average; // NULL without averaging
    float *probabilities;
} EnsembleMember;

struct Ensemble {
    Corpus *corpus;
    const TrainingSettings *settings;
    TrainingSet set;
    GcnInputCache *input_cache;
    float class_weights[DATASET_MAX_CLASSES];
    int steps_per_epoch;
    int *order; // every bound run; the training runs are shuffled on from member to member
    Rng rng;
    size_t probability_count;

    EnsembleMember members[DETECTOR_MAX_NETWORKS];
    int member_count;
    int epoch, slice_count;
};

static bool add_networks(Detector *detector, uint64_t seed, const int *threads, Error *error) {
    bool on_gpu = detector->settings.training.device == DEVICE_CUDA;
    if (on_gpu && !gpu_prepare(error)) {
        return false;
    }
    for (int n = 0; n < detector->settings.network.ensemble; n++) {
        if (!detector_add_network(detector, rng_derive(seed, STREAM_NETWORKS + n), threads[n],
                                  error)) {
            return false;
        }
        if (on_gpu) {
            gpu_attach(detector->networks[n]);
        }
    }
    return true;
}

static void add_member(Ensemble *ensemble, Gcn *network) {
    const TrainingSet *set = &ensemble->set;
    detector_bind(ensemble->corpus->detector, network, set->runs,
                  set->training_count + set->validation_count);
    if (ensemble->member_count == 0) {
        ensemble->input_cache = gcn_input_cache_create(network, ensemble->settings->arithmetic,
                                                       ensemble->steps_per_epoch > 1);
    }
    gcn_use_input_cache(network, ensemble->input_cache);
    size_t weights = gcn_weight_count(network);
    ensemble->members[ensemble->member_count++] = (EnsembleMember){
        .network = network,
        .busy = PTHREAD_MUTEX_INITIALIZER,
        .order = memory_new(set->training_count, sizeof(int)),
        .current = memory_new(weights, sizeof(float)),
        .kept = memory_new(weights, sizeof(float)),
        .average = ensemble->settings->averaging > 0 ? memory_new(weights, sizeof(float)) : NULL,
        .probabilities = memory_new(ensemble->probability_count, sizeof(float)),
    };
}

Ensemble *ensemble_create(Corpus *corpus, uint64_t seed, const int *threads, Error *error) {
    Detector *detector = corpus->detector;
    const TrainingSettings *settings = &detector->settings.training;
    if (!add_networks(detector, seed, threads, error)) {
        return NULL;
    }
    Ensemble *ensemble = memory_new(1, sizeof *ensemble);
    *ensemble = (Ensemble){.corpus = corpus,
                           .settings = settings,
                           .set = training_set_make(corpus, rng_make(seed, STREAM_UNPROFILED)),
                           .rng = rng_make(seed, STREAM_BATCHES)};
    int count = ensemble->set.training_count;
    int batch_size =
        settings->batch_size == 0 || settings->batch_size > count ? count : settings->batch_size;
    ensemble->steps_per_epoch = (count + batch_size - 1) / batch_size;
    ensemble->order = memory_new(count + ensemble->set.validation_count, sizeof(int));
    for (int run = 0; run < count + ensemble->set.validation_count; run++) {
        ensemble->order[run] = run;
    }
    corpus_class_weights(corpus, ensemble->class_weights);
    size_t case_count;
    subset_labels(&corpus->split.parts[PART_VALIDATION], detector->settings.task.level,
                  &case_count);
    ensemble->probability_count = case_count * detector->output_count;
    for (int n = 0; n < detector->network_count; n++) {
        add_member(ensemble, detector->networks[n]);
    }
    return ensemble;
}

void ensemble_destroy(Ensemble *ensemble) {
    if (ensemble == NULL) {
        return;
    }
    for (int n = 0; n < ensemble->member_count; n++) {
        EnsembleMember *member = &ensemble->members[n];
        gcn_use_input_cache(member->network, NULL);
        free(member->order);
        free(member->current);
        free(member->kept);
        free(member->average);
        free(member->probabilities);
    }
    gcn_input_cache_destroy(ensemble->input_cache);
    training_set_free(&ensemble->set);
    free(ensemble->order);
    free(ensemble);
}

void ensemble_transfer(Ensemble *ensemble, Checkpoint *checkpoint) {
    CHECKPOINT_VALUE(checkpoint, ensemble->rng);
    checkpoint_transfer(checkpoint, ensemble->order, ensemble->set.training_count * sizeof(int));
    for (int n = 0; n < ensemble->member_count; n++) {
        const EnsembleMember *member = &ensemble->members[n];
        size_t size = gcn_weight_count(member->network) * sizeof(float);
        gcn_transfer(member->network, checkpoint);
        checkpoint_transfer(checkpoint, member->kept, size);
        if (member->average != NULL) {
            checkpoint_transfer(checkpoint, member->average, size);
        }
    }
}

// `steps` have been taken so far.
static double learning_rate(const Ensemble *ensemble, double steps) {
    const double warm_up_share = 0.05;
    const TrainingSettings *settings = ensemble->settings;
    if (settings->schedule == SCHEDULE_CONSTANT) {
        return settings->learning_rate;
    }
    double total = (double)settings->epochs * ensemble->steps_per_epoch;
    double warm_up = fmin((steps + 1) / (warm_up_share * total), 1);
    return settings->learning_rate * warm_up * (1 + cos(M_PI * steps / total)) / 2;
}

// Until it spans its full length the average is a plain mean, so the initial weights never count.
static float averaging_rate(const Ensemble *ensemble, double steps) {
    double span = fmin(steps + 1, ensemble->settings->averaging * ensemble->steps_per_epoch);
    return (float)(1 / fmax(span, 1));
}

static void take_steps(const Ensemble *ensemble, EnsembleMember *member, long step, long last) {
    const TrainingSettings *settings = ensemble->settings;
    GcnTraining training = {
        .adam = {.weight_decay = settings->weight_decay,
                 .decoupled_decay = settings->decoupled_decay},
        .class_weights = ensemble->class_weights,
        .dropout = (float)settings->dropout,
        .layer_dropout = (float)settings->layer_dropout,
        .vector_dropout = (float)settings->vector_dropout,
        .precision = settings->arithmetic,
    };
    long count = ensemble->set.training_count;
    int steps = ensemble->steps_per_epoch;
    double loss = member->loss;
    for (; step < last; step++) {
        // Batches of nearly equal size, so that no step rests on a few left-over runs.
        long first = count * step / steps;
        long end = count * (step + 1) / steps;
        double taken = (double)(ensemble->epoch - 1) * steps + (double)step;
        training.adam.learning_rate = learning_rate(ensemble, taken);
        training.upcoming_count = (int)(count - end);
        loss += gcn_step(member->network, member->order + first, (int)(end - first), &training);
        if (member->average != NULL) {
            gcn_update_average(member->network, member->average, averaging_rate(ensemble, taken));
        }
    }
    member->loss = loss;
}

void ensemble_start_epoch(Ensemble *ensemble, int epoch, int slice_count) {
    int count = ensemble->set.training_count;
    for (int n = 0; n < ensemble->member_count; n++) {
        EnsembleMember *member = &ensemble->members[n];
        if (ensemble->steps_per_epoch > 1) {
            rng_shuffle(&ensemble->rng, ensemble->order, count);
        }
        memcpy(member->order, ensemble->order, count * sizeof(int));
        member->slices_taken = 0;
        member->loss = 0;
    }
    ensemble->epoch = epoch;
    ensemble->slice_count = slice_count;
}

bool ensemble_train_slice(Ensemble *ensemble, int index) {
    EnsembleMember *member = &ensemble->members[index];
    long steps = ensemble->steps_per_epoch;
    pthread_mutex_lock(&member->busy);
    int slice = member->slices_taken++;
    take_steps(ensemble, member, steps * slice / ensemble->slice_count,
               steps * (slice + 1) / ensemble->slice_count);
    pthread_mutex_unlock(&member->busy);
    return slice + 1 == ensemble->slice_count;
}

double ensemble_loss(const Ensemble *ensemble) {
    double loss = 0;
    for (int n = 0; n < ensemble->member_count; n++) {
        loss += ensemble->members[n].loss;
    }
    return loss;
}

void ensemble_predict(Ensemble *ensemble, int index, GcnPrecision precision) {
    const EnsembleMember *member = &ensemble->members[index];
    gcn_get_weights(member->network, member->current);
    if (member->average != NULL) {
        gcn_set_weights(member->network, member->average);
    }
    gcn_predict_in(member->network, precision, ensemble->order + ensemble->set.training_count,
                   ensemble->set.validation_count, member->probabilities);
    if (member->average != NULL) {
        gcn_set_weights(member->network, member->current);
    }
}

Metrics ensemble_score(Ensemble *ensemble) {
    float *mean = ensemble->members[0].probabilities;
    for (int n = 1; n < ensemble->member_count; n++) {
        // A running mean, as in detector_predict, so that both round alike.
        const float *next = ensemble->members[n].probabilities;
        for (size_t i = 0; i < ensemble->probability_count; i++) {
            mean[i] += (next[i] - mean[i]) / (float)(n + 1);
        }
    }
    Metrics metrics = {0};
    corpus_score(ensemble->corpus, PART_VALIDATION, mean, &metrics, NULL);
    return metrics;
}

void ensemble_keep(Ensemble *ensemble) {
    for (int n = 0; n < ensemble->member_count; n++) {
        const EnsembleMember *member = &ensemble->members[n];
        memcpy(member->kept, member->average != NULL ? member->average : member->current,
               gcn_weight_count(member->network) * sizeof(float));
    }
}

void ensemble_restore(Ensemble *ensemble) {
    for (int n = 0; n < ensemble->member_count; n++) {
        EnsembleMember *member = &ensemble->members[n];
        gcn_set_weights(member->network, member->kept);
        free(member->average);
        member->average = NULL;
    }
}
