#include "model/workflow/detector/cross_validation.h"

#include "common/base/log.h"
#include "model/workflow/detector/threshold.h"
#include "model/workflow/detector/training.h"
#include "model/workflow/runs/groups.h"

#include <stdlib.h>

static void close_folds(CrossValidation *validation) {
    while (validation->fold_count > 0) {
        Corpus *fold = validation->folds[--validation->fold_count];
        if (fold != validation->whole) {
            corpus_close(fold);
        }
    }
}

static bool open_folds(CrossValidation *validation, int count, Error *error) {
    for (int f = 0; f < count; f++) {
        Corpus *fold =
            count == 1 ? validation->whole : corpus_open_fold(validation->whole, f, count, error);
        if (fold == NULL) {
            close_folds(validation);
            return false;
        }
        validation->folds[validation->fold_count++] = fold;
    }
    return true;
}

static bool has_several_normal_groups(const Subset *subset) {
    int seen = -1;
    for (const SubsetRun *member = subset->members; member < subset->members + subset->count;
         member++) {
        if (member->run->label == CLASS_NORMAL) {
            if (seen >= 0 && member->run->group != seen) {
                return true;
            }
            seen = member->run->group;
        }
    }
    return false;
}

static void warn_about_groups(const CrossValidation *validation) {
    const Dataset *dataset = validation->whole->dataset;
    log_note("Each of %d groups of runs stays on one side of the split.", dataset->group_count);
    for (int f = 0; !dataset->unlabelled && f < validation->fold_count; f++) {
        if (!has_several_normal_groups(&validation->folds[f]->split.parts[PART_TRAINING])) {
            log_warning("a validated model learns from the normal runs of only one group, and may "
                        "take any other group for faulty: choose by roc_auc, which suffers least, "
                        "or add groups with normal runs");
            return;
        }
    }
}

static void warn_about_split(const CrossValidation *validation, const DetectorSettings *settings) {
    const Dataset *dataset = validation->whole->dataset;
    SplitUnit unit = split_unit(dataset, settings->task.split);
    if (dataset->injected && unit != SPLIT_BY_GROUP) {
        log_warning("copies of one run fall on both sides of the split, so the figures say little "
                    "about other runs");
    } else if (!dataset->unlabelled && unit != SPLIT_BY_GROUP &&
               groups_coincide_with_labels(dataset)) {
        log_warning("the labels coincide with the %d groups in which the runs were collected, so a "
                    "model can score by recognising the group; set model.split to \"group\" for "
                    "figures that hold on other days",
                    dataset->group_count);
    }
    if (unit == SPLIT_BY_GROUP && !dataset->injected) {
        warn_about_groups(validation);
    }
}

CrossValidation *cross_validation_open(Dataset *dataset, const DetectorSettings *settings,
                                       uint64_t split_seed, bool quiet, Error *error) {
    Corpus *whole = corpus_open(dataset, settings, split_seed, error);
    if (whole == NULL) {
        return NULL;
    }
    CrossValidation *validation = memory_new(1, sizeof *validation);
    validation->whole = whole;
    int asked = settings->task.folds > 1 ? settings->task.folds : 1;
    int count = asked;
    bool opened = open_folds(validation, count, error);
    while (!opened && count > 2) {
        opened = open_folds(validation, --count, error);
    }
    if (!opened) {
        cross_validation_close(validation);
        return NULL;
    }
    if (!quiet && count < asked) {
        log_note("Using %d folds, since the data is too little for %d.", count, asked);
    }
    if (!quiet) {
        warn_about_split(validation, settings);
    }
    return validation;
}

void cross_validation_close(CrossValidation *validation) {
    close_folds(validation);
    corpus_close(validation->whole);
    free(validation);
}

// Folds already fill the cores, and a threshold is written into what sharing only borrows.
CrossValidation *cross_validation_share(CrossValidation *validation,
                                        const DetectorSettings *settings) {
    if (validation->fold_count > 1 || validation->whole->dataset->unlabelled ||
        settings->training.device != DEVICE_CPU) {
        return NULL;
    }
    corpus_prepare(validation->whole, settings);
    Corpus *shared = corpus_share(validation->whole);
    return memory_copy(&(CrossValidation){shared, {shared}, 1}, 1, sizeof *validation);
}

Metrics cross_validation_baseline(const CrossValidation *validation) {
    Metrics *results = memory_new(validation->fold_count, sizeof *results);
    for (int f = 0; f < validation->fold_count; f++) {
        corpus_baseline(validation->folds[f], PART_VALIDATION, &results[f]);
    }
    Metrics mean = mean_over_folds(results, validation->fold_count);
    free(results);
    return mean;
}

static bool train_folds(Corpus *const *folds, int count, const DetectorSettings *settings,
                        const Evaluation *evaluation, Metrics *result, Error *error) {
    Metrics *results = memory_new(count, sizeof *results);
    for (int f = 0; f < count; f++) {
        corpus_prepare(folds[f], settings);
        if (settings->kind == DETECTOR_FOREST) {
            train_forest(folds[f], evaluation, &results[f]);
        }
    }
    bool ok = settings->kind == DETECTOR_FOREST ||
              train_networks(folds, count, evaluation, results, error);
    *result = mean_over_folds(results, count);
    free(results);
    return ok;
}

bool cross_validation_evaluate(CrossValidation *validation, const DetectorSettings *settings,
                               const Evaluation *evaluation, Metrics *result, Error *error) {
    return train_folds(validation->folds, validation->fold_count, settings, evaluation, result,
                       error);
}

bool cross_validation_finish(CrossValidation *validation, const Evaluation *evaluation,
                             Error *error) {
    Corpus *whole = validation->whole;
    if (validation->fold_count > 1) {
        // No runs are left to choose an epoch by.
        DetectorSettings settings = validation->folds[0]->detector->settings;
        settings.training.keep = KEEP_LAST;
        settings.training.patience = 0;
        Evaluation unreported = *evaluation;
        unreported.on_step = NULL;
        unreported.checkpoint = NULL;
        Metrics ignored;
        if (!train_folds(&whole, 1, &settings, &unreported, &ignored, error)) {
            return false;
        }
    }
    if (whole->dataset->unlabelled) {
        threshold_set(whole, validation->folds, validation->fold_count);
    }
    return true;
}
