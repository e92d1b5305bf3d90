#include "model/workflow/detector/training.h"

#include "common/base/rng.h"
#include "model/gpu/attach.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STREAM_BATCHES, STREAM_UNPROFILED, STREAM_NETWORKS };

// The runs that the networks are bound to: training runs, then copies of some of them without a
// profile (as if of an unknown workflow), then validation runs.
typedef struct {
    GcnRun *runs;
    int training_count, validation_count; // the first includes the copies
    int *targets;
    float **unprofiled_inputs;
    int unprofiled_count;
} TrainingSet;

// Every network's weights, one after another.
typedef struct {
    float *current;
    float *average; // NULL without averaging
    float *kept;
    size_t per_network;
} WeightCopies;

typedef struct {
    Corpus *corpus;
    Detector *detector;
    const TrainingSettings *settings;
    TrainingSet set;
    WeightCopies weights;
    float class_weights[DATASET_MAX_CLASSES];
    int *order;
    int batch_size, steps_per_epoch;
    Rng rng;
} Trainer;

static void add_unprofiled_copies(TrainingSet *set, const Corpus *corpus, uint64_t seed) {
    const Detector *detector = corpus->detector;
    const Subset *training = &corpus->split.parts[PART_TRAINING];
    Rng rng = rng_make(seed, STREAM_UNPROFILED);
    for (int m = 0; m < training->count; m++) {
        if (rng_uniform(&rng) < detector->settings.training.profile_dropout) {
            GcnRun run = set->runs[m];
            run.graph += detector->workflow_count;
            float *inputs =
                detector_encode(detector, run.graph, training->members[m].run->features);
            run.features = set->unprofiled_inputs[set->unprofiled_count++] = inputs;
            set->runs[set->training_count++] = run;
        }
    }
}

static TrainingSet training_set_make(Corpus *corpus, uint64_t seed) {
    const Subset *training = &corpus->split.parts[PART_TRAINING];
    const Subset *validation = &corpus->split.parts[PART_VALIDATION];
    TrainingSet set = {
        .runs = memory_new(2 * training->count + validation->count, sizeof(GcnRun)),
        .training_count = training->count,
        .validation_count = validation->count,
        .targets = corpus_targets(corpus),
        .unprofiled_inputs = memory_new(training->count, sizeof(float *)),
    };
    const int *targets = set.targets;
    for (int m = 0; m < training->count; m++) {
        const SubsetRun *member = &training->members[m];
        set.runs[m] = (GcnRun){member->workflow, corpus_inputs(corpus, member), targets};
        targets += detector_case_count(corpus->detector, member->workflow);
    }
    add_unprofiled_copies(&set, corpus, seed);
    for (int m = 0; m < validation->count; m++) {
        const SubsetRun *member = &validation->members[m];
        set.runs[set.training_count + m] =
            (GcnRun){member->workflow, corpus_inputs(corpus, member), NULL};
    }
    return set;
}

static void training_set_free(TrainingSet *set) {
    for (int s = 0; s < set->unprofiled_count; s++) {
        free(set->unprofiled_inputs[s]);
    }
    free(set->unprofiled_inputs);
    free(set->targets);
    free(set->runs);
}

static void get_weights(const Trainer *trainer, float *weights) {
    for (int n = 0; n < trainer->detector->network_count; n++) {
        gcn_get_weights(trainer->detector->networks[n], weights + n * trainer->weights.per_network);
    }
}

static void set_weights(Trainer *trainer, const float *weights) {
    for (int n = 0; n < trainer->detector->network_count; n++) {
        gcn_set_weights(trainer->detector->networks[n], weights + n * trainer->weights.per_network);
    }
}

static Trainer trainer_make(Corpus *corpus, uint64_t seed) {
    Detector *detector = corpus->detector;
    const TrainingSettings *settings = &detector->settings.training;
    Trainer trainer = {corpus, detector, settings, training_set_make(corpus, seed),
                       .rng = rng_make(seed, STREAM_BATCHES)};
    int count = trainer.set.training_count;
    bool whole = settings->batch_size == 0 || settings->batch_size > count;
    trainer.batch_size = whole ? count : settings->batch_size;
    trainer.steps_per_epoch = (count + trainer.batch_size - 1) / trainer.batch_size;
    trainer.order = memory_new(count, sizeof(int));
    for (int r = 0; r < count; r++) {
        trainer.order[r] = r;
    }
    corpus_class_weights(corpus, trainer.class_weights);
    for (int n = 0; n < detector->network_count; n++) {
        detector_bind(detector, detector->networks[n], trainer.set.runs,
                      count + trainer.set.validation_count);
    }
    trainer.weights.per_network = gcn_weight_count(detector->networks[0]);
    size_t size = trainer.weights.per_network * detector->network_count;
    trainer.weights.current = memory_new(size, sizeof(float));
    trainer.weights.average = settings->averaging > 0 ? memory_new(size, sizeof(float)) : NULL;
    trainer.weights.kept = memory_new(size, sizeof(float));
    return trainer;
}

static void trainer_free(Trainer *trainer) {
    training_set_free(&trainer->set);
    free(trainer->order);
    free(trainer->weights.current);
    free(trainer->weights.average);
    free(trainer->weights.kept);
}

// `steps` have been taken so far.
static double learning_rate(const Trainer *trainer, double steps) {
    const double warm_up_share = 0.05;
    const TrainingSettings *settings = trainer->settings;
    if (settings->schedule == SCHEDULE_CONSTANT) {
        return settings->learning_rate;
    }
    double total = (double)settings->epochs * trainer->steps_per_epoch;
    double warm_up = fmin((steps + 1) / (warm_up_share * total), 1);
    return settings->learning_rate * warm_up * (1 + cos(M_PI * steps / total)) / 2;
}

// Until it spans its full length the average is a plain mean, so the initial weights never count.
static void update_average(Trainer *trainer, int network, double steps) {
    WeightCopies *weights = &trainer->weights;
    double span = fmin(steps + 1, trainer->settings->averaging * trainer->steps_per_epoch);
    float rate = (float)(1 / fmax(span, 1));
    float *restrict average = weights->average + network * weights->per_network;
    float *restrict current = weights->current + network * weights->per_network;
    gcn_get_weights(trainer->detector->networks[network], current);
    for (size_t i = 0; i < weights->per_network; i++) {
        average[i] += rate * (current[i] - average[i]);
    }
}

// Returns the sum of the batches' losses.
static double run_epoch(Trainer *trainer, int network, int epoch) {
    const TrainingSettings *settings = trainer->settings;
    GcnTraining training = {
        .adam = {.weight_decay = settings->weight_decay,
                 .decoupled_decay = settings->decoupled_decay},
        .class_weights = trainer->class_weights,
        .dropout = (float)settings->dropout,
        .layer_dropout = (float)settings->layer_dropout,
        .vector_dropout = (float)settings->vector_dropout,
        .precision = settings->arithmetic,
    };
    long count = trainer->set.training_count;
    int steps = trainer->steps_per_epoch;
    if (steps > 1) {
        rng_shuffle(&trainer->rng, trainer->order, (int)count);
    }
    double loss = 0;
    for (int step = 0; step < steps; step++) {
        // Batches of nearly equal size, so that no step rests on a few left-over runs.
        long first = count * step / steps;
        long end = count * (step + 1) / steps;
        double taken = (double)(epoch - 1) * steps + step;
        training.adam.learning_rate = learning_rate(trainer, taken);
        loss += gcn_step(trainer->detector->networks[network], trainer->order + first,
                         (int)(end - first), &training);
        if (trainer->weights.average != NULL) {
            update_average(trainer, network, taken);
        }
    }
    return loss;
}

// Scores the weights that would be kept: the average, if there is one.
static Metrics validate(Trainer *trainer) {
    WeightCopies *weights = &trainer->weights;
    get_weights(trainer, weights->current);
    if (weights->average != NULL) {
        set_weights(trainer, weights->average);
    }
    size_t case_count;
    subset_labels(&trainer->corpus->split.parts[PART_VALIDATION],
                  trainer->detector->settings.task.level, &case_count);
    float *probabilities = detector_predict_bound(trainer->detector, trainer->set.training_count,
                                                  trainer->set.validation_count, case_count);
    Metrics metrics = {0};
    corpus_score(trainer->corpus, PART_VALIDATION, probabilities, &metrics, NULL);
    free(probabilities);
    if (weights->average != NULL) {
        set_weights(trainer, weights->current);
    }
    return metrics;
}

// Equal counts of correct answers are common, and the lower loss then decides.
static bool is_better(Keep keep, const Metrics *metrics, const Metrics *kept) {
    if (keep == KEEP_LAST || kept->count == 0) {
        return true;
    }
    double gain = metrics_get(metrics, keep_names[keep]) - metrics_get(kept, keep_names[keep]);
    if (keep != KEEP_LOSS && gain != 0) {
        return gain > 0;
    }
    return metrics_get(metrics, "loss") < metrics_get(kept, "loss");
}

static void keep_weights(Trainer *trainer) {
    WeightCopies *weights = &trainer->weights;
    memcpy(weights->kept, weights->average != NULL ? weights->average : weights->current,
           weights->per_network * trainer->detector->network_count * sizeof(float));
}

static bool run_epochs(Trainer *trainer, const Evaluation *evaluation, Metrics *result,
                       Error *error) {
    const TrainingSettings *settings = trainer->settings;
    bool validates = evaluation->on_step != NULL || settings->keep != KEEP_LAST;
    int kept_epoch = 0;
    for (int epoch = 1; epoch <= settings->epochs; epoch++) {
        double loss = 0;
        for (int n = 0; n < trainer->detector->network_count; n++) {
            loss += run_epoch(trainer, n, epoch);
        }
        if (!validates && epoch < settings->epochs && isfinite(loss)) {
            continue;
        }
        Metrics metrics = validate(trainer);
        if (!isfinite(loss + metrics_get(&metrics, "loss"))) {
            return (kept_epoch > 0 && settings->keep != KEEP_LAST) ||
                   error_fail(error, "training diverged in epoch %d: try a lower learning_rate",
                              epoch);
        }
        if (is_better(settings->keep, &metrics, result)) {
            *result = metrics;
            kept_epoch = epoch;
            keep_weights(trainer);
        }
        bool stopped = evaluation->on_step != NULL &&
                       !evaluation->on_step(evaluation->context, epoch, &metrics);
        if (stopped || (settings->patience > 0 && epoch - kept_epoch >= settings->patience)) {
            break;
        }
    }
    return true;
}

bool train_networks(Corpus *corpus, const Evaluation *evaluation, Metrics *result, Error *error) {
    Detector *detector = corpus->detector;
    bool on_gpu = detector->settings.training.device == DEVICE_CUDA;
    if (on_gpu && !gpu_prepare(error)) {
        return false;
    }
    for (int n = 0; n < detector->settings.network.ensemble; n++) {
        uint64_t seed = rng_derive(evaluation->seed, STREAM_NETWORKS + n);
        if (!detector_add_network(detector, seed, evaluation->threads, error)) {
            return false;
        }
        if (on_gpu) {
            gpu_attach(detector->networks[n]);
        }
    }
    Trainer trainer = trainer_make(corpus, evaluation->seed);
    bool ok = run_epochs(&trainer, evaluation, result, error);
    set_weights(&trainer, trainer.weights.kept);
    trainer_free(&trainer);
    return ok;
}

void train_forest(Corpus *corpus, const Evaluation *evaluation, Metrics *result) {
    Detector *detector = corpus->detector;
    const Subset *training = &corpus->split.parts[PART_TRAINING];
    ForestRun *runs = memory_new(training->count, sizeof *runs);
    int *targets = corpus_targets(corpus);
    const int *next = targets;
    for (int m = 0; m < training->count; m++) {
        const SubsetRun *member = &training->members[m];
        runs[m] = (ForestRun){corpus_inputs(corpus, member), member->job_count, next};
        next += detector_case_count(detector, member->workflow);
    }
    float class_weights[DATASET_MAX_CLASSES];
    corpus_class_weights(corpus, class_weights);
    ForestShape shape = detector_forest_shape(detector);
    detector->forest =
        forest_classifier_fit(&shape, &detector->settings.forest, runs, training->count,
                              class_weights, evaluation->seed, evaluation->threads);
    free(targets);
    free(runs);
    corpus_assess(corpus, PART_VALIDATION, result, NULL);
}
