#include "model/workflow/detector/adaptation.h"

#include "common/base/file.h"
#include "common/base/log.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MIN_BASELINE_RUNS = 3 };

static bool add_workflow(Detector *detector, const char *dag_path, Error *error) {
    Dag *dag = dag_read(dag_path, error);
    if (dag == NULL) {
        return false;
    }
    for (int w = 0; w < detector->workflow_count; w++) {
        if (dag_hash(0, detector->workflows[w].dag) == dag_hash(0, dag)) {
            dag_free(dag);
            return true;
        }
    }
    detector_add_workflow(detector, path_name(dag_path), dag, false);
    if (detector->forest != NULL && detector->forest->shape.flattened_jobs > 0) {
        return error_usage(error,
                           "%s: this forest knows only the jobs of %s; for other workflows train "
                           "it with \"flatten\": false",
                           dag_path, detector->workflows[0].name);
    }
    if (detector->workflows[1].vectors == NULL) {
        log_warning("the model was trained on one workflow, so its verdicts on another are "
                    "doubtful: train it on several");
    }
    return true;
}

// The normal runs of one workflow.
typedef struct {
    float **features;
    int count, workflow;
} BaselineRuns;

static bool read_baseline(const Detector *detector, const PathList *files, BaselineRuns *baseline,
                          Error *error) {
    RunReader *reader = detector_run_reader(detector);
    NewRun run;
    while (baseline->count < files->count &&
           run_reader_read(reader, files->paths[baseline->count], &run, error)) {
        if (baseline->count > 0 && run.dag != baseline->workflow) {
            error_set(error, ERROR_USAGE, "%s and %s are runs of different workflows",
                      files->paths[0], files->paths[baseline->count]);
            break;
        }
        size_t job_count = detector->workflows[run.dag].dag->job_count;
        baseline->workflow = run.dag;
        baseline->features[baseline->count++] =
            memory_copy(run.features, job_count * detector->columns->feature_count, sizeof(float));
    }
    run_reader_free(reader);
    return baseline->count == files->count;
}

static void fit_baseline(Detector *detector, const BaselineRuns *baseline) {
    KnownWorkflow *workflow = &detector->workflows[baseline->workflow];
    int job_count = workflow->dag->job_count;
    int8_t *all_normal = memory_new(job_count, sizeof *all_normal);
    WorkflowRun *runs = memory_new(baseline->count, sizeof *runs);
    SubsetRun *members = memory_new(baseline->count, sizeof *members);
    for (int r = 0; r < baseline->count; r++) {
        runs[r].features = baseline->features[r];
        members[r] = (SubsetRun){.run = &runs[r], .job_count = job_count, .job_labels = all_normal};
    }
    free(workflow->profile);
    workflow->profile = scaler_fit_profile(&detector->scaler, members, baseline->count, job_count);
    free(members);
    free(runs);
    free(all_normal);
}

// A model errs towards "anomalous" on whatever is unfamiliar. This makes it call nine tenths of the
// baseline normal, if it did not already.
static void calibrate(Detector *detector, const BaselineRuns *baseline) {
    const double margin = 1.01;
    int cases = detector_case_count(detector, baseline->workflow);
    size_t count = (size_t)cases * baseline->count;
    float *normal = memory_new(count, sizeof *normal);
    for (int r = 0; r < baseline->count; r++) {
        float *inputs = detector_encode(detector, baseline->workflow, baseline->features[r]);
        float *probabilities =
            detector_predict(detector, &(EncodedRun){baseline->workflow, inputs}, 1);
        for (int c = 0; c < cases; c++) {
            normal[(size_t)r * cases + c] = probabilities[c * detector->output_count];
        }
        free(probabilities);
        free(inputs);
    }
    floats_sort(normal, count);
    double tenth_percentile = fmaxf(normal[count / 10], FLT_MIN);
    detector->workflows[baseline->workflow].normal_odds =
        fmax(margin * (1 - tenth_percentile) / tenth_percentile, 1);
    free(normal);
}

static bool use_baseline(Detector *detector, const PathList *files, Error *error) {
    if (detector->scaler.compared_count == 0 ||
        detector->settings.features.reference != REFERENCE_NORMAL) {
        return error_usage(error, "this model does not compare jobs with normal runs: train it "
                                  "with z_scores or ranks, and \"reference\": \"normal\"");
    }
    if (files->count < MIN_BASELINE_RUNS) {
        return error_usage(error, "needs at least %d normal runs, but matches %d; quote a pattern",
                           MIN_BASELINE_RUNS, files->count);
    }
    BaselineRuns baseline = {.features = memory_new(files->count, sizeof(float *))};
    bool ok = read_baseline(detector, files, &baseline, error);
    if (ok) {
        fit_baseline(detector, &baseline);
        calibrate(detector, &baseline);
    }
    for (int r = 0; r < baseline.count; r++) {
        free(baseline.features[r]);
    }
    free(baseline.features);
    return ok;
}

static bool apply_baseline(Detector *detector, const char *const *patterns, Error *error) {
    PathList files = {0};
    bool ok = true;
    for (const char *const *pattern = patterns; ok && *pattern != NULL; pattern++) {
        ok = path_list_glob(&files, *pattern, error);
    }
    ok = ok && use_baseline(detector, &files, error);
    path_list_free(&files);
    return ok || error_context(error, "--baseline");
}

bool detector_adapt(Detector *detector, const char *dag_path, const char *const *baseline_patterns,
                    Error *error) {
    if ((dag_path != NULL && !add_workflow(detector, dag_path, error)) ||
        (baseline_patterns != NULL && !apply_baseline(detector, baseline_patterns, error))) {
        return false;
    }
    const KnownWorkflow *last = &detector->workflows[detector->workflow_count - 1];
    if (last->profile == NULL && detector->scaler.compared_count > 0) {
        log_warning("nothing is known of how %s normally runs: verdicts are much better with "
                    "--baseline 'PATTERN' naming some normal runs",
                    last->name);
    }
    return true;
}
