#include "tests/support/testing.h"

#include "common/base/text.h"
#include "model/workflow/detector/model_types.h"
#include "model/workflow/explain/drawing.h"
#include "model/workflow/explain/layout.h"
#include "model/workflow/runs/dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { JOBS = 20, FAULTY_RUNS = 10 };

static Error error;

static Detector *train(const char *level) {
    char *text = text_format("{'model': {'type': 'gcn', 'level': '%s', 'hidden_size': 32, "
                             "'epochs': 80, 'ensemble': 1}, 'data': {'simulate': {'jobs': %d, "
                             "'runs': 200, 'scope': 'workers', 'faults': ['cpu_3', 'loss_3']}}}",
                             level, JOBS);
    Experiment *experiment = test_experiment(text, (const ModelType *[]){&gcn_model, NULL});
    void *model = gcn_model.open(experiment, true, &(DataSummary){0}, &error);
    assert_ok(model, &error);
    cJSON *settings = experiment_trial_settings(experiment, NULL);
    Evaluation evaluation = {.settings = settings, .seed = 1, .threads = 1};
    assert_ok(gcn_model.train(model, &evaluation, "model", &(Assessment){0}, &error), &error);
    gcn_model.close(model);
    cJSON_Delete(settings);
    experiment_free(experiment);
    free(text);
    Detector *detector = detector_load("model", 1, &error);
    assert_ok(detector, &error);
    return detector;
}

// Every second run is normal, and the others have the fault in one job.
static Dataset *simulate_fault(const char *fault) {
    char *text = text_format("{'simulate': {'jobs': %d, 'runs': %d, 'seed': 4, 'scope': 'job', "
                             "'anomalous': 0.5, 'faults': ['%s']}}",
                             JOBS, 2 * FAULTY_RUNS, fault);
    cJSON *data = test_json(text);
    Dataset *dataset = dataset_load(data, true, &error);
    assert_ok(dataset, &error);
    cJSON_Delete(data);
    free(text);
    return dataset;
}

static int faulty_job_of(const WorkflowRun *run) {
    return (int)((const uint8_t *)memchr(run->job_labels, 1, JOBS) - run->job_labels);
}

static NewRun whole(const WorkflowRun *run) {
    static const uint8_t finished[1000];
    return (NewRun){.features = run->features, .states = finished};
}

// By chance, the job and a symptom would come first in under 1% of runs.
static int count_found(Detector *detector, const char *fault, const char *const *symptoms) {
    Dataset *dataset = simulate_fault(fault);
    int found = 0;
    for (int i = 0; i < FAULTY_RUNS; i++) {
        const WorkflowRun *run = &dataset->workflows->runs[2 * i + 1];
        ExplanationRequest request = {whole(run), .job = EXPLAIN_WHOLE_RUN};
        Explanation *explanation = explanation_new(detector, &request);
        int *jobs = explanation_rank(explanation->jobs, JOBS);
        int feature = explanation_top_feature(explanation, jobs[0]);
        for (int q = 0; q < JOBS * explanation->quantities->count; q++) {
            bool is_usual = fabsf(explanation->values[q] - explanation->usual[q]) <=
                            0.02F * fabsf(explanation->usual[q]);
            assert_false(is_usual && explanation->features[q] > 0);
        }
        found += jobs[0] == faulty_job_of(run) &&
                 text_find(symptoms, explanation->quantities->names[feature]) >= 0;
        free(jobs);
        explanation_free(explanation);
    }
    dataset_free(dataset);
    return found;
}

static const char *const cpu_symptoms[] = {"runtime", "overhead", "cpu_share", NULL};
static const char *const loss_symptoms[] = {"stage_in_delay", "stage_in_rate", "stage_out_delay",
                                            "stage_out_rate", NULL};

TEST(a_node_model_finds_the_faulty_job_and_feature) {
    Detector *detector = train("node");
    assert_in_range(count_found(detector, "cpu_3", cpu_symptoms), 6, FAULTY_RUNS);
    assert_in_range(count_found(detector, "loss_3", loss_symptoms), 6, FAULTY_RUNS);
    detector_free(detector);
}

TEST(a_graph_model_finds_them_too) {
    Detector *detector = train("graph");
    assert_in_range(count_found(detector, "cpu_3", cpu_symptoms), 4, FAULTY_RUNS);
    detector_free(detector);
}

TEST(a_job_is_explained_by_its_neighbourhood_alone) {
    Detector *detector = train("node");
    Dataset *dataset = simulate_fault("cpu_3");
    const WorkflowRun *run = &dataset->workflows->runs[1];
    int faulty_job = faulty_job_of(run);
    Explanation *explanation =
        explanation_new(detector, &(ExplanationRequest){whole(run), faulty_job, 1});
    assert_true(explanation->verdict.anomalous && explanation->fidelity.masked > 0.5);
    assert_true(explanation->jobs[faulty_job] > 0.5);
    const Dag *dag = explanation->dag;
    bool near[JOBS] = {false};
    for (const DagEdge *edge = dag->edges; edge < dag->edges + dag->edge_count; edge++) {
        if (edge->parent == faulty_job || edge->child == faulty_job) {
            near[edge->parent] = near[edge->child] = true;
        } else {
            assert_close(explanation->edges[edge - dag->edges], 0, 0);
        }
    }
    assert_memory_equal(explanation->in_scope, near, sizeof near);
    for (int job = 0; job < JOBS; job++) {
        assert_true(near[job] || explanation->jobs[job] == 0);
    }
    explanation_free(explanation);
    dataset_free(dataset);
    detector_free(detector);
}

static char *draw(void (*write)(const Explanation *, const char *, FILE *)) {
    cJSON *json = test_json("{'<a>&amp;': ['b\\'\\\\N'], 'b\\'\\\\N': ['hidden']}");
    Dag *dag = dag_from_json(json, &error);
    assert_ok(dag, &error);
    Explanation explanation = {
        .dag = dag,
        .quantities = &(Quantities){.count = 1, .names = {"runtime"}},
        .in_scope = (bool[]){true, true, false},
        .flagged = (bool[]){true, false, false},
        .features = (float[]){1, 0, 0},
        .jobs = (float[]){1, 0, 0},
        .edges = (float[]){1, 0},
    };
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    write(&explanation, "<\"title\">", out);
    fclose(out);
    assert_null(strstr(text, "hidden"));
    dag_free(dag);
    cJSON_Delete(json);
    return text;
}

TEST(names_stay_text_in_drawings) {
    char *svg = draw(drawing_write_svg);
    assert_contains(svg, ">&lt;a&gt;&amp;amp;: runtime</text>");
    assert_contains(svg, ">&lt;&quot;title&quot;&gt;</text>");
    char *dot = draw(drawing_write_dot);
    assert_contains(dot, "label=\"<a>&amp;amp;: runtime\"");
    assert_contains(dot, "label=\"b\\\"\\\\N\"");
    assert_contains(dot, "job0 -> job1");
    free(svg);
    free(dot);
}

TEST(jobs_are_placed_apart_and_after_their_parents) {
    Dataset *dataset = simulate_fault("cpu_3");
    const Dag *dag = dataset->workflows->dag;
    bool shown[JOBS];
    memset(shown, true, sizeof shown);
    JobPosition *places = layout_place(dag, shown);
    for (const DagEdge *edge = dag->edges; edge < dag->edges + dag->edge_count; edge++) {
        assert_true(places[edge->parent].column < places[edge->child].column);
    }
    for (int a = 0; a < JOBS; a++) {
        for (int b = 0; b < a; b++) {
            assert_true(places[a].column != places[b].column ||
                        fabs(places[a].row - places[b].row) > 0.999);
        }
    }
    free(places);
    dataset_free(dataset);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_node_model_finds_the_faulty_job_and_feature),
        scratch_test(a_graph_model_finds_them_too),
        scratch_test(a_job_is_explained_by_its_neighbourhood_alone),
        cmocka_unit_test(names_stay_text_in_drawings),
        cmocka_unit_test(jobs_are_placed_apart_and_after_their_parents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
