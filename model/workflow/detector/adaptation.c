#include "model/workflow/detector/adaptation.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "model/workflow/runs/formats/recorded_run.h"
#include "model/workflow/runs/formats/run_format.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MIN_BASELINE_RUNS = 3 };

static bool is_flattened(const Detector *detector) {
    return detector->forest != NULL && detector->forest->shape.flattened_jobs > 0;
}

// It takes on the threshold of the first.
static void add_untrained(Detector *detector, const char *name, Dag *dag) {
    KnownWorkflow *workflow = detector_add_workflow(detector, name, dag, false);
    workflow->normal_odds = detector->unlabelled ? detector->workflows[0].normal_odds : 1;
}

bool detector_read_run(Detector *detector, RunReader *reader, const char *path, NewRun *run,
                       Error *error) {
    if (!run_reader_read(reader, path, run, error)) {
        return false;
    }
    if (run->new_dag != NULL) {
        add_untrained(detector, path, run->new_dag);
    }
    return true;
}

bool detector_check_workflow(const Detector *detector, int workflow, Error *error) {
    const KnownWorkflow *known = &detector->workflows[workflow];
    if (known->vectors == NULL && is_flattened(detector)) {
        return error_usage(error,
                           "this forest knows only the jobs of %s; for other workflows train it "
                           "with \"flatten\": false",
                           detector->workflows[0].name);
    }
    return known->profile != NULL || !detector->unlabelled ||
           error_usage(error,
                       "its %d jobs are not the %d of %s, and a model that was trained without "
                       "labels judges another workflow only with --baseline 'PATTERN' naming some "
                       "normal runs",
                       known->dag->job_count, detector->workflows[0].dag->job_count,
                       detector->workflows[0].name);
}

static void note_workflow(const Detector *detector, const char *path, const NewRun *run) {
    const KnownWorkflow *workflow = &detector->workflows[run->dag];
    Error reported_later;
    if (!detector_check_workflow(detector, run->dag, &reported_later)) {
        return;
    }
    if (workflow->vectors == NULL && detector->workflows[1].vectors == NULL) {
        log_warning("the model was trained on one workflow, so its verdicts on another, as in %s, "
                    "are doubtful: train it on several",
                    path);
    }
    if (workflow->profile == NULL && detector->scaler.compared_count > 0) {
        log_warning("nothing is known of how %s normally runs: verdicts are much better with "
                    "--baseline 'PATTERN' naming some normal runs",
                    workflow->name);
    }
}

void detector_note_run(Detector *detector, const char *path, const NewRun *run) {
    KnownWorkflow *workflow = &detector->workflows[run->dag];
    if (!workflow->was_noted) {
        note_workflow(detector, path, run);
        workflow->was_noted = true;
    }
    char *lacking =
        workflow->lack_was_noted ? NULL : columns_describe(detector->columns, run->lacks);
    if (lacking != NULL) {
        log_warning("%s does not record %s, which the model takes to be as usual: one that is "
                    "trained on such runs does better",
                    path, lacking);
        workflow->lack_was_noted = true;
    }
    free(lacking);
    char *unfinished = job_states_describe(run->states, workflow->dag);
    if (unfinished != NULL) {
        log_note("%s: %s.", path, unfinished);
    }
    free(unfinished);
    if (run->recovered != NULL) {
        log_note("%s: %s finished only after a retry or a hold.", path, run->recovered);
    }
}

static bool add_workflow(Detector *detector, const char *dag_path, Error *error) {
    Dag *dag = recorded_run_read_dag(dag_path, error);
    if (dag == NULL) {
        return false;
    }
    for (int w = 0; w < detector->workflow_count; w++) {
        if (dag_hash(0, detector->workflows[w].dag) == dag_hash(0, dag)) {
            dag_free(dag);
            return true;
        }
    }
    add_untrained(detector, path_name(dag_path), dag);
    return !is_flattened(detector) ||
           detector_check_workflow(detector, detector->workflow_count - 1, error) ||
           error_context(error, "%s", dag_path);
}

// The normal runs of one workflow.
typedef struct {
    float **features;
    int count, workflow;
} BaselineRuns;

static bool read_baseline(Detector *detector, const PathList *files, BaselineRuns *baseline,
                          Error *error) {
    RunReader *reader = detector_run_reader(detector);
    NewRun run;
    while (baseline->count < files->count &&
           detector_read_run(detector, reader, files->paths[baseline->count], &run, error)) {
        if (baseline->count > 0 && run.dag != baseline->workflow) {
            error_set(error, ERROR_USAGE, "%s and %s are runs of different workflows",
                      files->paths[0], files->paths[baseline->count]);
            break;
        }
        const Dag *dag = detector->workflows[run.dag].dag;
        char *unfinished = job_states_describe(run.states, dag);
        if (unfinished != NULL) {
            error_set(error, ERROR_USAGE, "%s is no normal run: %s", files->paths[baseline->count],
                      unfinished);
            free(unfinished);
            break;
        }
        size_t job_count = dag->job_count;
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
    detector->workflows[baseline->workflow].normal_odds *=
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
    if (ok && is_flattened(detector)) {
        ok = detector_check_workflow(detector, baseline.workflow, error);
    }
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
        ok = run_format_glob(&files, *pattern, error);
    }
    ok = ok && use_baseline(detector, &files, error);
    path_list_free(&files);
    return ok || error_context(error, "--baseline");
}

bool detector_adapt(Detector *detector, const char *dag_path, const char *const *baseline_patterns,
                    Error *error) {
    return (dag_path == NULL || add_workflow(detector, dag_path, error)) &&
           (baseline_patterns == NULL || apply_baseline(detector, baseline_patterns, error));
}
