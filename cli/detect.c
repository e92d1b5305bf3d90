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
static int per_run, anomalous_only;

static const struct poptOption options[] = {
    {"per-run", '\0', POPT_ARG_NONE, &per_run, 0,
     "with a node-level model: one row a run, for its most suspect job", NULL},
    {"anomalous", '\0', POPT_ARG_NONE, &anomalous_only, 0, "print only the anomalous rows", NULL},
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

static void print_verdict(Rows *rows, const Detector *detector, const char *path, const char *job,
                          Verdict verdict) {
    bool anomalous = isnan(threshold) ? verdict.anomalous : verdict.probability >= threshold;
    if (anomalous_only && !anomalous) {
        return;
    }
    rows_text(rows, path);
    if (judges_jobs(detector)) {
        rows_text(rows, job);
    }
    rows_text(rows, anomalous ? "anomalous" : "normal");
    bool has_cause = anomalous && detector_knows_causes(detector);
    rows_text(rows, has_cause ? detector->outputs[verdict.fault] : NULL);
    // Single precision holds no more digits.
    rows_number(rows, round(verdict.probability * 1e6) / 1e6);
}

// Runs are judged in batches, since preparing the network costs as much as judging one.
enum { BATCH_RUNS = 32 };

typedef struct {
    const char *paths[BATCH_RUNS];
    float *inputs[BATCH_RUNS];
    EncodedRun runs[BATCH_RUNS];
    int count;
} RunBatch;

// Leaves the batch empty.
static void judge_batch(Rows *rows, Detector *detector, RunBatch *batch) {
    float *probabilities = detector_predict(detector, batch->runs, batch->count);
    const float *next = probabilities;
    for (int r = 0; r < batch->count; r++) {
        int workflow = batch->runs[r].workflow;
        int count = detector_case_count(detector, workflow);
        int first = per_run ? detector_most_suspect(detector, next, count) : 0;
        for (int c = first; c < (per_run ? first + 1 : count); c++) {
            print_verdict(rows, detector, batch->paths[r],
                          detector->workflows[workflow].dag->keys[c],
                          detector_verdict(detector, next + c * detector->output_count));
        }
        next += count * detector->output_count;
        free(batch->inputs[r]);
    }
    free(probabilities);
    batch->count = 0;
}

// A run that does not fit is reported, and the others are still judged.
static bool judge_runs(Detector *detector, const Invocation *invocation, Error *error) {
    RunReader *reader = detector_run_reader(detector);
    Rows *rows = open_rows(detector, invocation->format);
    RunBatch batch = {0};
    int refused = 0;
    for (const char *const *path = invocation->operands + 1; *path != NULL; path++) {
        NewRun run;
        if (!run_reader_read(reader, *path, &run, error)) {
            log_error(error);
            refused++;
            continue;
        }
        if (batch.count == BATCH_RUNS) {
            judge_batch(rows, detector, &batch);
            rows_flush(rows);
        }
        int r = batch.count++;
        batch.paths[r] = *path;
        batch.inputs[r] = detector_encode(detector, run.dag, run.features);
        batch.runs[r] = (EncodedRun){run.dag, batch.inputs[r]};
    }
    if (batch.count > 0) {
        judge_batch(rows, detector, &batch);
    }
    rows_close(rows);
    run_reader_free(reader);
    return refused == 0 || error_fail(error, "%d of %d runs got no verdict", refused,
                                      invocation->operand_count - 1);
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
