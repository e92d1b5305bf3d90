#include "worker/evaluator.h"

#include "common/base/json.h"
#include "worker/protocol.h"
#include "worker/worker_config.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

typedef struct {
    WorkerConfig worker_config;
    void *model;
    bool is_open;
    Error opening; // why it is not
} Evaluator;

static atomic_bool interrupted;

static void note_interruption(int signal_number) {
    (void)signal_number;
    interrupted = true;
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

static bool report_step(void *context, int step, const Metrics *metrics) {
    (void)context;
    if (!interrupted) {
        protocol_print(stdout, &(Report){.step = step, .metrics = *metrics});
    }
    return !interrupted;
}

static bool evaluate(const Evaluator *evaluator, const char *line, Metrics *result, Error *error) {
    if (!evaluator->is_open) {
        *error = evaluator->opening;
        return false;
    }
    cJSON *request = json_parse(line, strlen(line), error);
    if (request == NULL) {
        return false;
    }
    const Experiment *experiment = evaluator->worker_config.experiment;
    cJSON *settings = experiment_trial_settings(experiment, json_get(request, "params"));
    Evaluation evaluation = {
        .settings = settings,
        .seed = (uint64_t)cJSON_GetNumberValue(json_get(request, "seed")),
        .threads = evaluator->worker_config.cpu_share.threads,
        .on_step = report_step,
    };
    bool succeeded = experiment->type->evaluate(evaluator->model, &evaluation, result, error);
    cJSON_Delete(settings);
    cJSON_Delete(request);
    return succeeded;
}

bool evaluator_run(Error *error) {
    prctl(PR_SET_NAME, "wfhps-evaluate");
    signal(SIGUSR2, note_interruption);
    Evaluator evaluator = {0};
    if (!worker_config_read_file(&evaluator.worker_config, EVALUATOR_CONFIG, error)) {
        return false;
    }
    evaluator.is_open = open_model(&evaluator, &evaluator.opening);

    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        interrupted = false;
        Report report = {.step = NO_STEP};
        Error failure;
        if (!evaluate(&evaluator, line, &report.metrics, &failure)) {
            snprintf(report.failure, sizeof report.failure, "%s", failure.message);
        }
        protocol_print(stdout, &report);
    }
    free(line);
    if (evaluator.model != NULL && evaluator.worker_config.experiment->type->close != NULL) {
        evaluator.worker_config.experiment->type->close(evaluator.model);
    }
    experiment_free(evaluator.worker_config.experiment);
    return true;
}
