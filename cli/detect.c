// wfhps detect: verdicts on new workflow runs.
#include "cli/command.h"
#include "common/base/log.h"
#include "model/workflow/detector/adaptation.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

static char *dag_path;
static char **baseline_patterns;
static double threshold = NAN;
static int per_run, anomalous_only, fail_on_anomaly;

static const struct poptOption options[] = {
    {"per-run", '\0', POPT_ARG_NONE, &per_run, 0,
     "with a node-level model: one row a run, for its most suspect job", NULL},
    {"anomalous", '\0', POPT_ARG_NONE, &anomalous_only, 0, "print only the anomalous rows", NULL},
    {"fail-on-anomaly", '\0', POPT_ARG_NONE, &fail_on_anomaly, 0,
     "exit with status 3 if anything is anomalous", NULL},
    {"threshold", '\0', POPT_ARG_DOUBLE, &threshold, 0,
     "call anomalous whatever has at least this probability", "P"},
    {"dag", '\0', POPT_ARG_STRING, &dag_path, 0,
     "the DAG of a workflow that the model was not trained on", "FILE"},
    {"baseline", '\0', POPT_ARG_ARGV, &baseline_patterns, 0,
     "normal runs to compare with, for a new workflow or site (repeatable)", "'PATTERN'"},
    POPT_TABLEEND};

static bool judges_jobs(const Detector *detector) {
    return detector->settings.task.level == GCN_NODE_LEVEL;
}

static Rows *open_rows(const Detector *detector, RowFormat format) {
    static const char *const by_job[] = {"run", "job", "verdict", "cause", "probability"};
    static const char *const by_run[] = {"run", "verdict", "cause", "probability"};
    return judges_jobs(detector) ? rows_open(stdout, format, by_job, COUNT_OF(by_job))
                                 : rows_open(stdout, format, by_run, COUNT_OF(by_run));
}

// Runs are judged in batches, since preparing the network costs as much as judging one.
enum { BATCH_RUNS = 32 };

typedef struct {
    const char *path;
    float *inputs;
    uint8_t *states;
} BatchedRun;

typedef struct {
    Detector *detector;
    Rows *rows;
    BatchedRun batch[BATCH_RUNS];
    EncodedRun encoded[BATCH_RUNS];
    int count;
    bool found_anomaly;
} Detection;

static void print_verdict(Detection *detection, const char *path, const char *job,
                          Verdict verdict) {
    bool anomalous = isnan(threshold) ? verdict.anomalous : verdict.probability >= threshold;
    detection->found_anomaly = detection->found_anomaly || anomalous;
    if (anomalous_only && !anomalous) {
        return;
    }
    Rows *rows = detection->rows;
    rows_text(rows, path);
    if (judges_jobs(detection->detector)) {
        rows_text(rows, job);
    }
    rows_text(rows, anomalous ? "anomalous" : "normal");
    rows_text(rows, anomalous ? detector_cause(detection->detector, verdict) : NULL);
    // Single precision holds no more digits.
    rows_number(rows, round(verdict.probability * 1e6) / 1e6);
}

// With NULL probabilities, only failures get a verdict.
static void print_run(Detection *detection, const char *path, const NewRun *run,
                      const float *probabilities) {
    const Detector *detector = detection->detector;
    const Dag *dag = detector->workflows[run->dag].dag;
    if (probabilities == NULL && job_states_culprit(run->states, dag) < 0) {
        return;
    }
    int suspect = per_run ? detector_most_suspect(detector, run, probabilities) : -1;
    for (int c = 0; c < detector_case_count(detector, run->dag); c++) {
        bool has_verdict = probabilities != NULL
                               ? detector_case_is_decided(detector, run, c)
                               : !judges_jobs(detector) || job_state_is_failure(run->states[c]);
        if (has_verdict && (!per_run || c == suspect)) {
            print_verdict(detection, path, dag->keys[c],
                          detector_judge(detector, run, probabilities, c));
        }
    }
}

// Leaves the batch empty.
static void judge_batch(Detection *detection) {
    Detector *detector = detection->detector;
    if (detection->count == 0) {
        return;
    }
    float *probabilities = detector_predict(detector, detection->encoded, detection->count);
    const float *next = probabilities;
    for (int r = 0; r < detection->count; r++) {
        BatchedRun *batched = &detection->batch[r];
        NewRun run = {.dag = detection->encoded[r].workflow, .states = batched->states};
        print_run(detection, batched->path, &run, next);
        next += detector_case_count(detector, run.dag) * detector->output_count;
        free(batched->inputs);
        free(batched->states);
    }
    free(probabilities);
    detection->count = 0;
}

static bool add_run(Detection *detection, RunReader *reader, const char *path, Error *error) {
    Detector *detector = detection->detector;
    NewRun run;
    if (!detector_read_run(detector, reader, path, &run, error)) {
        return false;
    }
    detector_note_run(detector, path, &run);
    if (!detector_check_workflow(detector, run.dag, error)) {
        judge_batch(detection);
        print_run(detection, path, &run, NULL);
        return error_context(error, "%s", path);
    }
    if (detection->count == BATCH_RUNS) {
        judge_batch(detection);
        rows_flush(detection->rows);
    }
    float *inputs = detector_encode(detector, run.dag, run.features);
    int job_count = detector->workflows[run.dag].dag->job_count;
    detection->encoded[detection->count] = (EncodedRun){run.dag, inputs};
    detection->batch[detection->count++] =
        (BatchedRun){path, inputs, memory_copy(run.states, job_count, 1)};
    return true;
}

// A run that does not fit is reported, and the others are still judged.
static bool judge_runs(Detector *detector, const Invocation *invocation, Error *error) {
    RunReader *reader = detector_run_reader(detector);
    Detection detection = {.detector = detector, .rows = open_rows(detector, invocation->format)};
    int refused = 0;
    for (const char *const *path = invocation->operands + 1; *path != NULL; path++) {
        if (!add_run(&detection, reader, *path, error)) {
            log_error(error);
            refused++;
        }
    }
    judge_batch(&detection);
    rows_close(detection.rows);
    run_reader_free(reader);
    *error = (Error){0};
    if (refused > 0) {
        error_set(error, ERROR_FAILURE, "%d of %d runs got no verdict", refused,
                  invocation->operand_count - 1);
    }
    if (fail_on_anomaly && detection.found_anomaly) {
        error->kind = ERROR_ANOMALY;
        return false;
    }
    return refused == 0;
}

static bool run(const Invocation *invocation, Error *error) {
    if (threshold < 0 || threshold > 1) {
        return error_usage(error, "--threshold: expected a probability from 0 to 1");
    }
    Detector *detector = detector_load(invocation->operands[0], 1, error);
    bool ok = detector != NULL &&
              detector_adapt(detector, dag_path, (const char *const *)baseline_patterns, error) &&
              judge_runs(detector, invocation, error);
    detector_free(detector);
    return ok;
}

const Command detect_command = {
    .name = "detect",
    .operands = "MODEL RUN...",
    .summary = "Give verdicts on new workflow runs",
    .min_operands = 2,
    .max_operands = INT_MAX,
    .takes = TAKES_FORMAT,
    .options = options,
    .run = run,
};
