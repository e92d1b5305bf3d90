#include "worker/evaluator.h"

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "model/checkpoint.h"
#include "model/kernels/kernels.h"
#include "transport/build_id.h"
#include "worker/protocol.h"
#include "worker/worker_config.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

// About so much work is lost with a worker that gets no time to save.
#define SECONDS_BETWEEN_CHECKPOINTS 60.0

typedef struct {
    WorkerConfig worker_config;
    void *model;
    bool is_open;
    Error opening;     // why it is not
    uint64_t identity; // of what every trial's results depend on; 0 until it is needed
} Evaluator;

typedef struct {
    Checkpoint *checkpoint; // NULL if the trial keeps none
    bool may_be_paused;
    double save_time;
} EvaluatedTrial;

static atomic_bool cancelled, terminated;

static void note_signal(int signal_number) {
    *(signal_number == SIGTERM ? &terminated : &cancelled) = true;
}

static bool open_model(Evaluator *evaluator, Error *error) {
    const Experiment *experiment = evaluator->worker_config.experiment;
    if (experiment->type->open == NULL) {
        return true;
    }
    DataSummary data = {0};
    evaluator->model = experiment->type->open(experiment, true, &data, error);
    if (evaluator->model == NULL) {
        return false;
    }
    return data.fingerprint == evaluator->worker_config.fingerprint ||
           error_fail(error, "this worker's data is not what the master read when it started");
}

static uint64_t hash_json(uint64_t hash, const cJSON *json) {
    char *text = json_print(json);
    hash = hash_text(hash, text);
    free(text);
    return hash;
}

static uint64_t identity_of(Evaluator *evaluator, const Evaluation *evaluation) {
    if (evaluator->identity == 0) {
        const Experiment *experiment = evaluator->worker_config.experiment;
        // Each set of kernels rounds in its own way.
        const uint64_t facts[] = {build_id(),
                                  hash_text(0, kernels_get()->name),
                                  kernels_bfloat16(kernels_get()) != NULL,
                                  kernels_prefer_bfloat16(),
                                  hash_text(0, experiment->type->name),
                                  hash_json(evaluator->worker_config.fingerprint, experiment->data),
                                  experiment->seed};
        evaluator->identity = hash_bytes(0, facts, sizeof facts);
    }
    return hash_bytes(hash_json(evaluator->identity, evaluation->settings), &evaluation->seed,
                      sizeof evaluation->seed);
}

// SIGTERM ends the process as it would have without our handler.
static void end_if_terminated(void) {
    if (terminated) {
        signal(SIGTERM, SIG_DFL);
        raise(SIGTERM);
    }
}

static void print_now(const char *lines) {
    fputs(lines, stdout);
    fflush(stdout);
}

// The caller frees the line.
static char *note_report(const EvaluatedTrial *trial, const Report *report) {
    char *line;
    size_t size;
    FILE *out = text_stream(&line, &size);
    protocol_print(out, report);
    fclose(out);
    if (trial->checkpoint != NULL) {
        checkpoint_add_report(trial->checkpoint, line);
    }
    return line;
}

// Without a checkpoint the trial starts again, which costs only time.
static void save(EvaluatedTrial *trial, bool (*save_part)(Checkpoint *, Error *)) {
    Error error;
    if (trial->checkpoint != NULL && !save_part(trial->checkpoint, &error)) {
        log_warning("%s", error.message);
    }
    trial->save_time = clock_monotonic() + SECONDS_BETWEEN_CHECKPOINTS;
}

static bool report_step(void *context, int step, const Metrics *metrics) {
    EvaluatedTrial *trial = context;
    bool stops = cancelled, ends = terminated;
    char *line = note_report(trial, &(Report){.step = step, .metrics = *metrics});
    print_now(stops ? "" : line);
    free(line);
    if (ends || (stops && trial->may_be_paused) || clock_monotonic() >= trial->save_time) {
        save(trial, checkpoint_save_training);
    }
    if (ends) {
        end_if_terminated();
    }
    if (stops) {
        // The result so far is not the trial's.
        trial->checkpoint = NULL;
    }
    return !stops;
}

static void print_failure(const Error *error) {
    Report report = {.step = NO_STEP};
    snprintf(report.failure, sizeof report.failure, "%s", error->message);
    protocol_print(stdout, &report);
}

static void train(const Evaluator *evaluator, Evaluation *evaluation) {
    const Experiment *experiment = evaluator->worker_config.experiment;
    EvaluatedTrial trial = {.checkpoint = evaluation->checkpoint,
                            .may_be_paused = experiment->search.pruner == PRUNER_AUTO,
                            .save_time = clock_monotonic() + SECONDS_BETWEEN_CHECKPOINTS};
    evaluation->on_step = report_step;
    evaluation->context = &trial;
    signal(SIGTERM, trial.checkpoint != NULL ? note_signal : SIG_DFL);
    Report report = {.step = NO_STEP};
    Error failure;
    if (!experiment->type->evaluate(evaluator->model, evaluation, &report.metrics, &failure)) {
        snprintf(report.failure, sizeof report.failure, "%s", failure.message);
    }
    char *line = note_report(&trial, &report);
    // The order to pause at an earlier step may still be on its way.
    if (trial.may_be_paused || terminated) {
        save(&trial, checkpoint_save_result);
    }
    signal(SIGTERM, SIG_DFL);
    end_if_terminated();
    print_now(line);
    free(line);
}

static void evaluate(Evaluator *evaluator, const cJSON *request) {
    const Experiment *experiment = evaluator->worker_config.experiment;
    cJSON *settings = experiment_trial_settings(experiment, json_get(request, "params"));
    Evaluation evaluation = {
        .settings = settings,
        .seed = (uint64_t)cJSON_GetNumberValue(json_get(request, "seed")),
        .threads = evaluator->worker_config.cpu_share.threads,
        .earlier_steps = (int)cJSON_GetNumberValue(json_get(request, "earlier_steps")),
    };
    const char *folder = cJSON_GetStringValue(json_get(request, "dir"));
    Checkpoint *checkpoint =
        folder ? checkpoint_create(folder, identity_of(evaluator, &evaluation)) : NULL;
    evaluation.checkpoint = checkpoint;
    // A trial learns of a pause a step or more late, so its checkpoint is ahead of its curve.
    if (checkpoint != NULL && evaluation.earlier_steps > 0 && checkpoint_load(checkpoint)) {
        print_now(checkpoint_reports(checkpoint, evaluation.earlier_steps));
    }
    if (checkpoint == NULL || !checkpoint_has_result(checkpoint)) {
        train(evaluator, &evaluation);
    }
    checkpoint_free(checkpoint);
    cJSON_Delete(settings);
}

bool evaluator_run(Error *error) {
    prctl(PR_SET_NAME, "wfhps-evaluate");
    signal(SIGUSR2, note_signal);
    Evaluator evaluator = {0};
    if (!worker_config_read_file(&evaluator.worker_config, EVALUATOR_CONFIG, error)) {
        return false;
    }
    evaluator.is_open = open_model(&evaluator, &evaluator.opening);

    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        cancelled = false;
        Error failure = evaluator.opening;
        cJSON *request = evaluator.is_open ? json_parse(line, strlen(line), &failure) : NULL;
        if (request != NULL) {
            evaluate(&evaluator, request);
        } else {
            print_failure(&failure);
        }
        cJSON_Delete(request);
    }
    free(line);
    if (evaluator.model != NULL && evaluator.worker_config.experiment->type->close != NULL) {
        evaluator.worker_config.experiment->type->close(evaluator.model);
    }
    experiment_free(evaluator.worker_config.experiment);
    return true;
}
