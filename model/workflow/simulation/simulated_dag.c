#include "model/workflow/simulation/simulated_dag.h"

#include "common/base/hash.h"
#include "common/base/rng.h"
#include "common/base/text.h"

#include <math.h>

enum { LANE_JOBS = 18 };

typedef enum { CREATE_DIR, EXTRACT, MERGE, ANALYSE, STAGE_OUT, CLEANUP } SimulatedStage;

static const struct {
    const char *name;
    JobProfile profile;
} stages[] = {
    [CREATE_DIR] = {"create_dir", {JOB_AUXILIARY, 0.3, NAN, NAN}},
    [EXTRACT] = {"extract", {JOB_COMPUTE, 60, 5e8, 2e7}},
    [MERGE] = {"merge", {JOB_COMPUTE, 25, 1.5e8, 1e8}},
    [ANALYSE] = {"analyse", {JOB_COMPUTE, 35, 1e8, 8e6}},
    [STAGE_OUT] = {"stage_out", {JOB_TRANSFER, 1.5, NAN, 5e7}},
    [CLEANUP] = {"cleanup", {JOB_AUXILIARY, 0.3, NAN, NAN}},
};

typedef struct {
    cJSON *json;
    int count;
} DagBuilder;

// Returns its list of children, whose key is its name.
static cJSON *add_job(DagBuilder *builder, SimulatedStage stage) {
    char name[40];
    snprintf(name, sizeof name, "%s_ID%07d", stages[stage].name, ++builder->count);
    return memory_check(cJSON_AddArrayToObject(builder->json, name));
}

static void add_edge(cJSON *parent, const cJSON *child) {
    cJSON_AddItemToArray(parent, cJSON_CreateString(child->string));
}

static void add_lane(DagBuilder *builder, int job_count, cJSON *first, const cJSON *last) {
    cJSON *merge = add_job(builder, MERGE);
    cJSON *stage_out = add_job(builder, STAGE_OUT);
    add_edge(stage_out, last);
    int parallel = job_count - 2;
    for (int i = 0; i < parallel; i++) {
        bool extracts = i < (parallel + 1) / 2;
        cJSON *job = add_job(builder, extracts ? EXTRACT : ANALYSE);
        add_edge(extracts ? first : merge, job);
        add_edge(job, extracts ? merge : stage_out);
    }
}

Dag *simulated_dag_new(int job_count) {
    DagBuilder builder = {.json = memory_check(cJSON_CreateObject())};
    cJSON *first = add_job(&builder, CREATE_DIR);
    const cJSON *last = add_job(&builder, CLEANUP);
    for (int lanes = job_count < LANE_JOBS ? 1 : job_count / LANE_JOBS; lanes > 0; lanes--) {
        add_lane(&builder, (job_count - builder.count) / lanes, first, last);
    }
    Error unused;
    Dag *dag = memory_check(dag_from_json(builder.json, &unused));
    cJSON_Delete(builder.json);
    return dag;
}

JobProfile simulated_job_profile(const char *name) {
    SimulatedStage stage = CREATE_DIR;
    while (stage < CLEANUP && !text_starts_with(name, stages[stage].name)) {
        stage++;
    }
    JobProfile profile = stages[stage].profile;
    Rng rng = rng_make(hash_text(0, name), 0);
    profile.cpu_time *= exp(0.5 * rng_normal(&rng));
    profile.input_bytes *= exp(0.5 * rng_normal(&rng));
    profile.output_bytes *= exp(0.5 * rng_normal(&rng));
    return profile;
}
