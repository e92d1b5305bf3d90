#include "model/workflow/detector/training.h"

#include "common/os/threads.h"
#include "model/workflow/detector/ensemble.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Corpus *corpus;
    Ensemble *ensemble;
    Metrics *result; // of the kept epoch
    Metrics *latest; // of the last epoch, or once the fold has ended, of the kept one
    int kept_epoch;
    bool ended, failed;
    Error error;
} FoldTraining;

// The networks of all folds take each epoch together, as tasks of one pool.
typedef struct {
    const TrainingSettings *settings;
    const Evaluation *evaluation;
    FoldTraining *folds;
    int fold_count, member_count;
    Metrics *latest;      // for each fold
    int *network_threads; // folds x members
    Threads *threads;
    bool is_sliced;

    // Of the epoch in hand.
    int epoch;
    bool validates;
    FoldTraining **running;
    int running_count;
} Trainer;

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

static Trainer trainer_make(Corpus *const *folds, int count, const Evaluation *evaluation,
                            Metrics *results) {
    enum { MIN_SLICED_STEPS = 8 };
    const DetectorSettings *settings = &folds[0]->detector->settings;
    int networks = count * settings->network.ensemble;
    // The GPU's back end serves one thread.
    int cores = settings->training.device == DEVICE_CUDA ? 1 : evaluation->threads;
    int batch_size = settings->training.batch_size;
    Trainer trainer = {
        .settings = &settings->training,
        .evaluation = evaluation,
        .folds = memory_new(count, sizeof(FoldTraining)),
        .fold_count = count,
        .member_count = settings->network.ensemble,
        .latest = memory_new(count, sizeof(Metrics)),
        .network_threads = memory_new(networks, sizeof(int)),
        .threads = threads_create(networks < cores ? networks : cores),
        // Otherwise the networks that are left over fill the cores with threads of their own.
        .is_sliced = networks > cores && batch_size > 0 &&
                     folds[0]->split.parts[PART_TRAINING].count / batch_size >= MIN_SLICED_STEPS,
        .running = memory_new(count, sizeof(FoldTraining *)),
    };
    for (int n = 0; n < networks; n++) {
        trainer.network_threads[n] = trainer.is_sliced ? 1 : threads_for_task(cores, networks, n);
    }
    for (int f = 0; f < count; f++) {
        trainer.folds[f] =
            (FoldTraining){.corpus = folds[f], .result = &results[f], .latest = &trainer.latest[f]};
    }
    return trainer;
}

static void trainer_free(Trainer *trainer) {
    for (int f = 0; f < trainer->fold_count; f++) {
        ensemble_destroy(trainer->folds[f].ensemble);
    }
    threads_destroy(trainer->threads);
    free(trainer->folds);
    free(trainer->latest);
    free(trainer->network_threads);
    free(trainer->running);
}

static void open_fold(void *context, int index, int thread) {
    (void)thread;
    Trainer *trainer = context;
    FoldTraining *fold = &trainer->folds[index];
    const int *threads = &trainer->network_threads[(size_t)index * trainer->member_count];
    fold->ensemble =
        ensemble_create(fold->corpus, trainer->evaluation->seed, threads, &fold->error);
    fold->failed = fold->ensemble == NULL;
}

// Tasks go round the networks, so a thread seldom finds that the slice before is still at work.
static void train_slice(void *context, int task, int thread) {
    (void)thread;
    const Trainer *trainer = context;
    int member = task % trainer->member_count;
    Ensemble *ensemble =
        trainer->running[task / trainer->member_count % trainer->running_count]->ensemble;
    if (ensemble_train_slice(ensemble, member) && trainer->validates) {
        ensemble_predict(ensemble, member, trainer->settings->arithmetic);
    }
}

static void judge_epoch(void *context, int index, int thread) {
    (void)thread;
    const Trainer *trainer = context;
    const TrainingSettings *settings = trainer->settings;
    FoldTraining *fold = trainer->running[index];
    double loss = ensemble_loss(fold->ensemble);
    if (trainer->validates) {
        *fold->latest = ensemble_score(fold->ensemble);
        loss += metrics_get(fold->latest, "loss");
    }
    if (!isfinite(loss)) {
        fold->ended = true;
        fold->failed = fold->kept_epoch == 0 || settings->keep == KEEP_LAST;
        error_fail(&fold->error, "training diverged in epoch %d: try a lower learning_rate",
                   trainer->epoch);
    } else if (trainer->validates && is_better(settings->keep, fold->latest, fold->result)) {
        *fold->result = *fold->latest;
        fold->kept_epoch = trainer->epoch;
        ensemble_keep(fold->ensemble);
    }
}

// The fewest slices to an epoch that give every thread equally many: two, for three networks on
// two.
static int count_slices(const Trainer *trainer, int networks) {
    int threads = threads_count(trainer->threads);
    int slices = 1;
    while (trainer->is_sliced && networks > threads && slices * networks % threads != 0) {
        slices++;
    }
    return slices;
}

static void run_epoch(Trainer *trainer) {
    trainer->validates = trainer->evaluation->on_step != NULL ||
                         trainer->settings->keep != KEEP_LAST ||
                         trainer->epoch == trainer->settings->epochs;
    int networks = trainer->running_count * trainer->member_count;
    int slices = count_slices(trainer, networks);
    for (int f = 0; f < trainer->running_count; f++) {
        ensemble_start_epoch(trainer->running[f]->ensemble, trainer->epoch, slices);
    }
    threads_run(trainer->threads, slices * networks, train_slice, NULL, trainer);
    threads_run(trainer->threads, trainer->running_count, judge_epoch, NULL, trainer);
}

// Lists the folds that have not ended, and returns whether there are any. After a failure none are.
static bool list_running(Trainer *trainer) {
    trainer->running_count = 0;
    for (FoldTraining *fold = trainer->folds; fold < trainer->folds + trainer->fold_count; fold++) {
        if (fold->failed) {
            return false;
        }
        if (fold->ended) {
            *fold->latest = *fold->result;
        } else {
            trainer->running[trainer->running_count++] = fold;
        }
    }
    return trainer->running_count > 0;
}

static void end_impatient_folds(const Trainer *trainer) {
    int patience = trainer->validates ? trainer->settings->patience : 0;
    for (int f = 0; patience > 0 && f < trainer->running_count; f++) {
        trainer->running[f]->ended = trainer->epoch - trainer->running[f]->kept_epoch >= patience;
    }
}

static void transfer_folds(void *context, Checkpoint *checkpoint) {
    Trainer *trainer = context;
    CHECKPOINT_VALUE(checkpoint, trainer->validates);
    for (FoldTraining *fold = trainer->folds; fold < trainer->folds + trainer->fold_count; fold++) {
        CHECKPOINT_VALUE(checkpoint, *fold->result);
        CHECKPOINT_VALUE(checkpoint, fold->kept_epoch);
        CHECKPOINT_VALUE(checkpoint, fold->ended);
        ensemble_transfer(fold->ensemble, checkpoint);
    }
}

// A checkpoint is saved while its epoch is reported, so it lacks what follows that.
static void restore_checkpoint(Trainer *trainer) {
    if (trainer->settings->device == DEVICE_CPU && list_running(trainer)) {
        trainer->epoch =
            checkpoint_restore(trainer->evaluation->checkpoint, transfer_folds, trainer);
        list_running(trainer);
        end_impatient_folds(trainer);
    }
}

// Returns false if the evaluation's owner stopped it.
static bool run_epochs(Trainer *trainer) {
    const Evaluation *evaluation = trainer->evaluation;
    while (trainer->epoch < trainer->settings->epochs && list_running(trainer)) {
        trainer->epoch++;
        run_epoch(trainer);
        if (!list_running(trainer)) {
            break;
        }
        if (evaluation->on_step != NULL) {
            Metrics mean = mean_over_folds(trainer->latest, trainer->fold_count);
            if (!evaluation->on_step(evaluation->context, trainer->epoch, &mean)) {
                return false;
            }
        }
        end_impatient_folds(trainer);
        core_turn_offer(evaluation->turn);
    }
    return true;
}

// A saved model predicts in float32, and the result must be what it gives.
static void rescore_in_float32(void *context, int index, int thread) {
    (void)thread;
    const Trainer *trainer = context;
    const FoldTraining *fold = &trainer->folds[index];
    for (int member = 0; member < trainer->member_count; member++) {
        ensemble_predict(fold->ensemble, member, GCN_FLOAT32);
    }
    *fold->result = ensemble_score(fold->ensemble);
}

bool train_networks(Corpus *const *folds, int count, const Evaluation *evaluation, Metrics *results,
                    Error *error) {
    Trainer trainer = trainer_make(folds, count, evaluation, results);
    threads_run(trainer.threads, count, open_fold, NULL, &trainer);
    restore_checkpoint(&trainer);
    bool finished = run_epochs(&trainer);
    bool ok = true;
    for (int f = 0; ok && f < count; f++) {
        ok = !trainer.folds[f].failed;
        if (!ok) {
            *error = trainer.folds[f].error;
        }
    }
    for (int f = 0; ok && f < count; f++) {
        ensemble_restore(trainer.folds[f].ensemble);
    }
    if (ok && finished && trainer.settings->arithmetic != GCN_FLOAT32) {
        threads_run(trainer.threads, count, rescore_in_float32, NULL, &trainer);
    }
    trainer_free(&trainer);
    return ok;
}

Metrics mean_over_folds(const Metrics *results, int count) {
    Metrics mean = results[0];
    for (Metric *metric = mean.items; metric < mean.items + mean.count; metric++) {
        double sum = 0;
        int known = 0;
        for (int f = 0; f < count; f++) {
            double value = metrics_get(&results[f], metric->name);
            sum += isnan(value) ? 0 : value;
            known += !isnan(value);
        }
        metric->value = known > 0 ? sum / known : NAN;
    }
    return mean;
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
