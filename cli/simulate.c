#include "cli/command.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "model/workflow/runs/trace.h"
#include "model/workflow/simulation/injector.h"
#include "model/workflow/simulation/run_writer.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static char *output, *dag_path, *jobs, *runs, *seed, *faults, *scope, *anomalous;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output, 0, "a new folder for the runs", "DIR"},
    {"dag", '\0', POPT_ARG_STRING, &dag_path, 0,
     "the DAG of the normal runs that get the faults, if they are CSV traces", "FILE"},
    {"jobs", '\0', POPT_ARG_STRING, &jobs, 0, "the jobs of the simulated workflow (default 38)",
     "N"},
    {"runs", '\0', POPT_ARG_STRING, &runs, 0, "how many runs to write (default 400)", "N"},
    {"seed", '\0', POPT_ARG_STRING, &seed, 0, "another seed gives other runs (default 1)", "N"},
    {"faults", '\0', POPT_ARG_STRING, &faults, 0,
     "such as cpu_2,hdd_10,loss_0.5 (default: three strengths of each)", "LIST"},
    {"scope", '\0', POPT_ARG_STRING, &scope, 0,
     "what a fault hits: run, workers, job, or mixed (the default: run or workers)", "SCOPE"},
    {"anomalous", '\0', POPT_ARG_STRING, &anomalous, 0,
     "the share of runs that have a fault (default 0.6)", "SHARE"},
    POPT_TABLEEND};

static void set_option(cJSON *json, const char *key, const char *text) {
    if (text) {
        Error ignored;
        cJSON *value = json_parse(text, strlen(text), &ignored);
        json_set(json, key, value ? value : cJSON_CreateString(text));
    }
}

// The options are the keys of an experiment's data.simulate.
static bool read_options(SimulationSettings *simulation, Error *error) {
    cJSON *json = memory_check(cJSON_CreateObject());
    set_option(json, "jobs", jobs);
    set_option(json, "runs", runs);
    set_option(json, "seed", seed);
    set_option(json, "scope", scope);
    set_option(json, "anomalous", anomalous);
    if (faults) {
        cJSON *list = cJSON_AddArrayToObject(json, "faults");
        for (const char *fault = strtok(faults, ", "); fault; fault = strtok(NULL, ", ")) {
            cJSON_AddItemToArray(list, cJSON_CreateString(fault));
        }
    }
    bool valid = simulation_parse(simulation, json, "simulate", error);
    cJSON_Delete(json);
    return valid;
}

static bool simulate(const SimulationSettings *simulation, Error *error) {
    Simulator *simulator = simulator_new(simulation);
    RunWriter writer = {output, simulator_dag(simulator), simulation->runs, FIELDS_ALL};
    bool written = run_writer_begin(&writer, true, error);
    for (int i = 0; written && i < simulation->runs; i++) {
        written = run_writer_add(&writer, i, simulator_run(simulator, i), error);
    }
    simulator_free(simulator);
    return written;
}

static bool inject(const SimulationSettings *simulation, const Invocation *invocation,
                   Error *error) {
    Dag *dag = dag_path
                   ? recorded_run_read_dag(dag_path, error)
                   : trace_common_dag(invocation->operands, invocation->operand_count, NULL, error);
    if (!dag && !dag_path) {
        return error_context(error, "there is no --dag, and no run holds one");
    }
    Injector *injector =
        dag ? injector_new(simulation, dag, invocation->operands, invocation->operand_count, error)
            : NULL;
    RunWriter writer = {output, dag, simulation->runs, injector ? injector_fields(injector) : 0};
    bool written = injector && run_writer_begin(&writer, true, error);
    for (int i = 0; written && i < simulation->runs; i++) {
        written = run_writer_add(&writer, i, injector_run(injector, i), error);
    }
    injector_free(injector);
    dag_free(dag);
    return written;
}

static bool run(const Invocation *invocation, Error *error) {
    if (!output || !output[0]) {
        return error_usage(error, "expected -o DIR, a new folder for the runs");
    }
    bool injects = invocation->operand_count > 0;
    if (injects ? jobs != NULL : dag_path != NULL) {
        return error_usage(error, "to inject faults, give normal runs of one workflow, with --dag "
                                  "FILE if they are CSV traces, and no --jobs");
    }
    SimulationSettings simulation;
    if (!read_options(&simulation, error) ||
        !(injects ? inject(&simulation, invocation, error) : simulate(&simulation, error))) {
        return false;
    }
    char *folder = text_shell_word(output);
    log_note("Wrote %d %s to %s/runs. To learn from them:", simulation.runs,
             injects ? "runs with simulated faults" : "simulated runs", output);
    log_note("  wfhps train %s/experiment.json -o detector.safetensors", folder);
    free(folder);
    return true;
}

const Command simulate_command = {
    .name = "simulate",
    .operands = "[RUN...] -o DIR",
    .summary = "Write simulated workflow runs, or inject faults into normal ones",
    .max_operands = INT_MAX,
    .options = options,
    .run = run,
};
