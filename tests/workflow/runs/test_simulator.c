#include "tests/support/testing.h"

#include "model/workflow/runs/dataset.h"
#include "model/workflow/simulation/injector.h"
#include "model/workflow/simulation/run_writer.h"

#include <stdlib.h>

static Error error;

static SimulationSettings simulation_of(const char *text) {
    cJSON *json = test_json(text);
    SimulationSettings simulation;
    assert_ok(simulation_parse(&simulation, json, "simulate", &error), &error);
    cJSON_Delete(json);
    return simulation;
}

static void write_runs(const char *text) {
    SimulationSettings simulation = simulation_of(text);
    Simulator *simulator = simulator_new(&simulation);
    RunWriter writer = {"out", simulator_dag(simulator), simulation.runs, FIELDS_ALL};
    assert_ok(run_writer_begin(&writer, true, &error), &error);
    for (int i = 0; i < simulation.runs; i++) {
        assert_ok(run_writer_add(&writer, i, simulator_run(simulator, i), &error), &error);
    }
    assert_false(run_writer_begin(&writer, true, &error));
    assert_contains(error.message, "out is not empty");
    simulator_free(simulator);
}

static void assert_consistent(const Dag *dag, const SimulatedRun *run) {
    int affected = 0;
    for (int job = 0; job < dag->job_count; job++) {
        const double *fields = run->jobs[job].fields;
        assert_close(fields[FIELD_EXECUTE_END] - fields[FIELD_EXECUTE_START], fields[FIELD_RUNTIME],
                     0);
        assert_close(fields[FIELD_EXECUTE_START] - fields[FIELD_SUBMIT], fields[FIELD_QUEUE_DELAY],
                     0);
        assert_true(fields[FIELD_RUNTIME] >= fields[FIELD_CPU_TIME]);
        affected += run->affected[job];
    }
    assert_int_equal(affected > 0, run->fault != NULL);
    for (const DagEdge *edge = dag->edges; edge < dag->edges + dag->edge_count; edge++) {
        assert_true(run->jobs[edge->child].fields[FIELD_READY] >=
                    run->jobs[edge->parent].fields[FIELD_POST_SCRIPT_END]);
    }
}

TEST(runs_of_any_size_respect_their_dag) {
    static const int sizes[] = {6, 7, 17, 18, 35, 36, 100, 5390};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        SimulationSettings simulation = simulation_of("{}");
        simulation.jobs = sizes[i];
        Simulator *simulator = simulator_new(&simulation);
        const Dag *dag = simulator_dag(simulator);
        assert_int_equal(dag->job_count, sizes[i]);
        assert_true(dag->edge_count < 2 * sizes[i]);
        for (int number = 0; number < 15; number++) {
            assert_consistent(dag, simulator_run(simulator, number));
        }
        simulator_free(simulator);
    }
}

static uint64_t fingerprint(const char *text) {
    cJSON *data = test_json(text);
    Dataset *dataset = dataset_load(data, true, &error);
    assert_ok(dataset, &error);
    uint64_t result = dataset->fingerprint;
    dataset_free(dataset);
    cJSON_Delete(data);
    return result;
}

TEST(written_runs_read_back_as_those_in_memory) {
    setenv("WFHPS_CACHE", "", true);
    write_runs("{'runs': 15}");
    uint64_t written =
        fingerprint("{'workflows': [{'dag': 'out/dag.json', 'runs': ['out/runs/*']}]}");
    assert_true(written == fingerprint("{'simulate': {'runs': 15}}"));
    assert_true(written != fingerprint("{'simulate': {'runs': 15, 'seed': 2}}"));
}

static double extra_time(const char *fault, TraceField field) {
    JobRecord job = {{[FIELD_TYPE] = JOB_COMPUTE,
                      [FIELD_RUNTIME] = 130,
                      [FIELD_CPU_TIME] = 100,
                      [FIELD_STAGE_IN_DELAY] = 20,
                      [FIELD_STAGE_IN_BYTES] = 1e9}};
    JobRecord slowed = job;
    cJSON *labels = cJSON_CreateStringArray(&fault, 1);
    FaultPlan plan;
    assert_ok(fault_plan_parse(&plan, labels, &error), &error);
    cJSON_Delete(labels);
    Rng rng = rng_make(1, 0);
    job_record_apply_fault(&slowed, plan.faults, SCOPE_JOB, &rng);
    return slowed.fields[field] - job.fields[field];
}

TEST(each_fault_slows_its_own_phase) {
    assert_close(extra_time("cpu_2", FIELD_RUNTIME), 100, 0);
    assert_close(extra_time("cpu_3", FIELD_RUNTIME), 300, 0);
    assert_close(extra_time("cpu_3", FIELD_STAGE_IN_DELAY), 0, 0);
    assert_true(extra_time("hdd_10", FIELD_STAGE_IN_DELAY) >= 80);
    assert_true(extra_time("hdd_5", FIELD_RUNTIME) > extra_time("hdd_10", FIELD_RUNTIME));
    assert_close(extra_time("hdd_1000", FIELD_RUNTIME), 0, 0);
    assert_true(extra_time("loss_3", FIELD_STAGE_IN_DELAY) >
                extra_time("loss_1", FIELD_STAGE_IN_DELAY));
}

TEST(injection_changes_only_the_faulty_job_and_what_waits_for_it) {
    write_runs("{'runs': 2, 'anomalous': 0.5}");
    Dag *dag = dag_read("out/dag.json", &error);
    assert_ok(dag, &error);
    const char *const paths[] = {"out/runs/run-0002.csv", "out/runs/run-0001.csv"};
    SimulationSettings simulation =
        simulation_of("{'scope': 'job', 'faults': ['cpu_3'], 'anomalous': 0.5}");
    assert_null(injector_new(&simulation, dag, paths, 1, &error));
    assert_contains(error.message, "already has the fault cpu_2");
    Injector *injector = injector_new(&simulation, dag, paths, 2, &error);
    assert_ok(injector, &error);
    JobRecord *normal =
        memory_copy(injector_run(injector, 0)->jobs, dag->job_count, sizeof *normal);
    for (int number = 1; number < 20; number += 2) {
        const SimulatedRun *run = injector_run(injector, number);
        assert_consistent(dag, run);
        for (int job = 0; job < dag->job_count; job++) {
            double extra = run->jobs[job].fields[FIELD_RUNTIME] - normal[job].fields[FIELD_RUNTIME];
            assert_true(run->affected[job] ? extra > 0 : extra == 0);
        }
    }
    free(normal);
    injector_free(injector);
    dag_free(dag);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_of_any_size_respect_their_dag),
        scratch_test(written_runs_read_back_as_those_in_memory),
        cmocka_unit_test(each_fault_slows_its_own_phase),
        scratch_test(injection_changes_only_the_faulty_job_and_what_waits_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
