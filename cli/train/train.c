// wfhps train: trains one configuration, reports its figures on the test data, and saves it.
#include "cli/command.h"
#include "cli/train/retraining.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/os/threads.h"

#include <limits.h>
#include <stdlib.h>

enum { MAX_REPEATS = 1000, MAX_TOP = 100, MAX_THREADS = 1024 };

static char *store_path, *model_path;
static int trial_number = OPTION_UNSET, top = OPTION_UNSET, repeats = OPTION_UNSET,
           threads = OPTION_UNSET, confusion_only;

static const struct poptOption options[] = {
    {"from", '\0', POPT_ARG_STRING, &store_path, 0, "train the best trial of this search", "STORE"},
    {"trial", '\0', POPT_ARG_INT, &trial_number, 0, "with --from: train this trial instead", "N"},
    {"top", '\0', POPT_ARG_INT, &top, 0,
     "with --from: retrain the best K on fresh seeds, and choose by validation", "K"},
    {"repeats", '\0', POPT_ARG_INT, &repeats, 0, "train on N seeds (default 1; 3 with --top)", "N"},
    {"output", 'o', POPT_ARG_STRING, &model_path, 0, "save the first repeat's model", "MODEL"},
    {"confusion", '\0', POPT_ARG_NONE, &confusion_only, 0,
     "print only the confusion matrix, in the chosen format", NULL},
    {"threads", '\0', POPT_ARG_INT, &threads, 0, "cores to use (default: all that it may)", "N"},
    POPT_TABLEEND};

static bool check_options(Error *error) {
    if (store_path == NULL && (trial_number != OPTION_UNSET || top != OPTION_UNSET)) {
        return error_usage(error, "--trial and --top need --from STORE");
    }
    if (trial_number != OPTION_UNSET && top != OPTION_UNSET) {
        return error_usage(error, "give --trial or --top, not both");
    }
    return option_check_count("--trial", trial_number, INT_MAX, error) &&
           option_check_count("--top", top, MAX_TOP, error) &&
           option_check_count("--repeats", repeats, MAX_REPEATS, error) &&
           option_check_count("--threads", threads, MAX_THREADS, error);
}

static void print_metrics(const RetrainingResult *result, RowFormat format) {
    static const char *const columns[] = {"metric",   "mean",       "std",
                                          "baseline", "validation", "faults"};
    bool injected = result->total.injected;
    Rows *rows = rows_open(stdout, format, columns, COUNT_OF(columns) - !injected);
    for (int m = 0; m < result->test.mean.count; m++) {
        const char *name = result->test.mean.items[m].name;
        rows_text(rows, name);
        rows_number(rows, metrics_get(&result->test.mean, name));
        rows_number(rows, metrics_get(&result->test.deviation, name));
        rows_number(rows, metrics_get(&result->total.baseline, name));
        rows_number(rows, metrics_get(&result->validation.mean, name));
        if (injected) {
            rows_text(rows, "injected");
        }
    }
    rows_close(rows);
}

static void print_confusion(const Assessment *total, FILE *out, RowFormat format) {
    char *columns[1 + ASSESSMENT_MAX_CLASSES] = {text_copy("actual")};
    for (int c = 0; c < total->class_count; c++) {
        columns[1 + c] = text_format("predicted_%s", total->class_names[c]);
    }
    Rows *rows = rows_open(out, format, (const char *const *)columns, 1 + total->class_count);
    for (int actual = 0; actual < total->class_count; actual++) {
        rows_text(rows, total->class_names[actual]);
        for (int predicted = 0; predicted < total->class_count; predicted++) {
            rows_integer(rows, total->confusion[actual][predicted]);
        }
    }
    rows_close(rows);
    for (int c = 0; c <= total->class_count; c++) {
        free(columns[c]);
    }
}

static void print_result(const RetrainingResult *result, RowFormat format) {
    if (result->total.injected) {
        log_note("These figures are on injected faults. They compare models, and do not say how "
                 "many real faults will be found.");
    }
    if (confusion_only) {
        print_confusion(&result->total, stdout, format);
        return;
    }
    print_metrics(result, format);
    if (result->total.class_count > 0) {
        // A program that reads standard output expects one set of columns.
        FILE *out = format == ROWS_TABLE ? stdout : stderr;
        fputs("\nConfusion matrix on the test data, added over the repeats:\n", out);
        print_confusion(&result->total, out, ROWS_TABLE);
    }
}

static void note_reproduction(const StoredTrial *trial, const Metrics *validation) {
    const char *metric = retraining_difference(trial, validation);
    if (trial->state != TRIAL_COMPLETE) {
        log_note("Trial %d is %s in the store; here it was trained to the end.", trial->number,
                 trial_state_names[trial->state]);
    } else if (metric == NULL) {
        log_note("Reproduced the stored validation metrics of trial %d exactly.", trial->number);
    } else {
        log_warning("trial %d stored a validation %s of %s, but now gives %s: the experiment, the "
                    "processor or the version of wfhps differs",
                    trial->number, metric, text_number(metrics_get(&trial->metrics, metric)).text,
                    text_number(metrics_get(validation, metric)).text);
    }
}

static bool assess(const Retraining *retraining, const StoredTrial *trial, RowFormat format,
                   Error *error) {
    if (trial != NULL) {
        char *parameters = json_print(trial->parameters);
        log_note("Training trial %d: %s", trial->number, parameters);
        free(parameters);
    }
    RetrainingResult result;
    if (!retraining_assess(retraining, trial, model_path, &result, error)) {
        return false;
    }
    if (trial != NULL) {
        note_reproduction(trial, &result.first_validation);
    }
    if (model_path != NULL) {
        log_note("Saved the model as %s.", model_path);
    }
    print_result(&result, format);
    return true;
}

static bool assess_stored(const Retraining *retraining, const DataSummary *data, RowFormat format,
                          Error *error) {
    Shortlist shortlist;
    bool ok =
        shortlist_read(&shortlist, store_path, trial_number == OPTION_UNSET ? 0 : trial_number,
                       top == OPTION_UNSET ? 1 : top, retraining->experiment, data, error);
    int chosen = ok && shortlist.count > 1 ? retraining_choose(retraining, &shortlist, error) : 0;
    ok = ok && chosen >= 0 && assess(retraining, &shortlist.trials[chosen], format, error);
    shortlist_free(&shortlist);
    return ok;
}

static bool train(const Experiment *experiment, RowFormat format, Error *error) {
    const ModelType *type = experiment->type;
    if (type->train == NULL) {
        return error_usage(error,
                           "a model of type %s has no test data and cannot be saved; "
                           "`wfhps best STORE` prints its best configuration",
                           type->name);
    }
    DataSummary data = {0};
    int default_repeats = top == OPTION_UNSET ? 1 : 3;
    Retraining retraining = {
        .experiment = experiment,
        .model = type->open(experiment, false, &data, error),
        .repeats = repeats == OPTION_UNSET ? default_repeats : repeats,
        .threads = threads == OPTION_UNSET ? threads_available() : threads,
    };
    if (retraining.model == NULL) {
        return false;
    }
    log_note("Data: %s.", data.description);
    bool ok = store_path != NULL ? assess_stored(&retraining, &data, format, error)
                                 : assess(&retraining, NULL, format, error);
    type->close(retraining.model);
    return ok;
}

static bool run(const Invocation *invocation, Error *error) {
    if (!check_options(error)) {
        return false;
    }
    Experiment *experiment = store_path ? invocation_load_as_searched(invocation, store_path, error)
                                        : invocation_load_experiment(invocation, error);
    if (experiment == NULL) {
        return false;
    }
    const FileOption files[] = {{"-o", model_path, true}, {"--from", store_path, false}, {0}};
    bool ok = invocation_check_outputs(invocation, experiment, files, error) &&
              train(experiment, invocation->format, error);
    experiment_free(experiment);
    return ok;
}

const Command train_command = {
    .name = "train",
    .operands = "EXPERIMENT",
    .summary = "Train one configuration, test it, and save the model",
    .min_operands = 1,
    .max_operands = 1,
    .takes = TAKES_SET | TAKES_FORMAT,
    .options = options,
    .run = run,
};
