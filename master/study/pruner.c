#include "master/study/pruner.h"

#include "common/statistics/pareto.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RUNGS = 128,
    PEERS_KEPT = 200, // at each rung, the latest: this bounds the cost of a decision
    TRIALS_RESTORED = 4000,
};

typedef struct {
    double growth;     // of the step from one rung to the next
    double kept_share; // of the peers
    int min_peers;
    bool complete_peers_only;
} PruningRule;

static const PruningRule rules[PRUNER_AUTO + 1] = {
    [PRUNER_ASHA] = {.growth = 3, .kept_share = 1.0 / 3, .min_peers = 2},
    [PRUNER_MEDIAN] = {.growth = 1.2,
                       .kept_share = 0.5,
                       .min_peers = 5,
                       .complete_peers_only = true},
};

typedef struct {
    int trial;
    bool feasible;
    double losses[GOALS_MAX_OBJECTIVES];
} RungResult;

typedef struct {
    int step;
    RungResult *peers; // a ring of PEERS_KEPT, or NULL
    long added;
} Rung;

struct Pruner {
    const Goals *goals;
    PruningRule rule;
    Rung rungs[MAX_RUNGS];
    int rung_count;
};

Pruner *pruner_create(PrunerKind kind, int first_rung, const Goals *goals) {
    Pruner *pruner = memory_new(1, sizeof *pruner);
    pruner->goals = goals;
    pruner->rule = rules[kind];
    double step = first_rung;
    while (pruner->rule.growth > 0 && step <= INT_MAX && pruner->rung_count < MAX_RUNGS) {
        pruner->rungs[pruner->rung_count++].step = (int)step;
        step = ceil(step * pruner->rule.growth);
    }
    return pruner;
}

void pruner_free(Pruner *pruner) {
    for (int rung = 0; rung < pruner->rung_count; rung++) {
        free(pruner->rungs[rung].peers);
    }
    free(pruner);
}

static int peer_count(const Rung *rung) {
    return rung->added < PEERS_KEPT ? (int)rung->added : PEERS_KEPT;
}

// The outcomes at the highest rung that this step is the first to reach, or NULL if there is none.
static double *advance_to(const Pruner *pruner, RungHistory *progress, int step) {
    size_t width = goals_outcome_count(pruner->goals);
    double *reached = NULL;
    while (progress->rungs_passed < pruner->rung_count &&
           pruner->rungs[progress->rungs_passed].step <= step) {
        size_t start = progress->rungs_passed++ * width;
        progress->outcomes =
            memory_reserve(progress->outcomes, &progress->capacity, start + width, sizeof(double));
        reached = progress->outcomes + start;
        for (size_t i = 0; i < width; i++) {
            reached[i] = NAN;
        }
    }
    return reached;
}

// False if an outcome is missing.
static bool result_at(const Pruner *pruner, const RungHistory *progress, int rung,
                      RungResult *result) {
    const Goals *goals = pruner->goals;
    const double *outcomes = progress->outcomes + (size_t)rung * goals_outcome_count(goals);
    *result = (RungResult){.trial = progress->trial, .feasible = goals_feasible(goals, outcomes)};
    for (int i = 0; i < goals->objective_count; i++) {
        result->losses[i] = goals_loss(goals, outcomes, i);
    }
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        if (!isfinite(outcomes[i])) {
            return false;
        }
    }
    return true;
}

// Another attempt at a trial replaces the earlier one.
static void add_peer(Rung *rung, const RungResult *result) {
    if (rung->peers == NULL) {
        rung->peers = memory_new(PEERS_KEPT, sizeof *rung->peers);
    }
    for (int i = 0; i < peer_count(rung); i++) {
        if (rung->peers[i].trial == result->trial) {
            rung->peers[i] = *result;
            return;
        }
    }
    rung->peers[rung->added++ % PEERS_KEPT] = *result;
}

// An infeasible trial never beats a feasible one. The reverse needs better objectives too, since a
// constraint that is broken early in training may yet be met.
static bool beats(const RungResult *a, const RungResult *b, int objective_count) {
    return pareto_compare(a->losses, b->losses, objective_count) == PARETO_BETTER &&
           (a->feasible || !b->feasible);
}

static int compare_losses(const void *left, const void *right) {
    const RungResult *a = left;
    const RungResult *b = right;
    for (int i = 0; i < GOALS_MAX_OBJECTIVES; i++) {
        if (a->losses[i] != b->losses[i]) {
            return a->losses[i] < b->losses[i] ? -1 : 1;
        }
    }
    return 0;
}

// Which front it would lie in, among sorted peers whose fronts are known.
static int front_of(const RungResult *result, const RungResult *peers, const int *fronts, int count,
                    int objective_count) {
    int front = 0;
    for (int i = count - 1; i >= 0; i--) {
        if (fronts[i] >= front && beats(&peers[i], result, objective_count)) {
            front = fronts[i] + 1;
        }
    }
    return front;
}

static bool ranks_too_low(const Pruner *pruner, const Rung *rung, const RungResult *result) {
    RungResult peers[PEERS_KEPT];
    int count = 0;
    for (int i = 0; i < peer_count(rung); i++) {
        if (rung->peers[i].trial != result->trial) {
            peers[count++] = rung->peers[i];
        }
    }
    if (count < pruner->rule.min_peers) {
        return false;
    }
    // In this order, whatever beats a peer comes before it.
    qsort(peers, count, sizeof *peers, compare_losses);
    int objective_count = pruner->goals->objective_count;
    int fronts[PEERS_KEPT];
    for (int i = 0; i < count; i++) {
        fronts[i] = front_of(&peers[i], peers, fronts, i, objective_count);
    }
    int own_front = front_of(result, peers, fronts, count, objective_count);
    int ahead = 0;
    for (int i = 0; i < count; i++) {
        ahead += fronts[i] < own_front;
    }
    return ahead >= pruner->rule.kept_share * (count + 1);
}

bool pruner_judge(Pruner *pruner, RungHistory *progress, int step, const double *outcomes) {
    double *reached = advance_to(pruner, progress, step);
    if (reached == NULL) {
        return false;
    }
    memcpy(reached, outcomes, goals_outcome_count(pruner->goals) * sizeof *outcomes);
    RungResult result;
    if (!result_at(pruner, progress, progress->rungs_passed - 1, &result)) {
        return false;
    }
    Rung *rung = &pruner->rungs[progress->rungs_passed - 1];
    bool too_low = ranks_too_low(pruner, rung, &result);
    if (!pruner->rule.complete_peers_only) {
        add_peer(rung, &result);
    }
    return too_low;
}

static void add_progress(Pruner *pruner, const RungHistory *progress) {
    for (int rung = 0; rung < progress->rungs_passed; rung++) {
        RungResult result;
        if (result_at(pruner, progress, rung, &result)) {
            add_peer(&pruner->rungs[rung], &result);
        }
    }
}

void pruner_finish(Pruner *pruner, RungHistory *progress, TrialState state) {
    if (state == TRIAL_COMPLETE && pruner->rule.complete_peers_only) {
        add_progress(pruner, progress);
    }
    free(progress->outcomes);
    *progress = (RungHistory){0};
}

// The store gives one metric at a time, so each pass fills in one outcome of every trial.
typedef struct {
    const Pruner *pruner;
    RungHistory trials[TRIALS_RESTORED]; // by trial, from `first_trial`
    int first_trial;
    int outcome;
    RungHistory pass; // of the trial being read
} Restoration;

static void restore_step(void *context, int trial, int step, double value) {
    Restoration *restoration = context;
    int slot = trial - restoration->first_trial;
    if (slot < 0 || slot >= TRIALS_RESTORED) {
        return;
    }
    RungHistory *pass = &restoration->pass;
    if (pass->trial != trial) {
        pass->trial = trial;
        pass->rungs_passed = 0;
    }
    const double *reached = advance_to(restoration->pruner, pass, step);
    RungHistory *progress = &restoration->trials[slot];
    progress->trial = trial;
    advance_to(restoration->pruner, progress, step);
    if (reached != NULL) {
        progress->outcomes[reached - pass->outcomes + restoration->outcome] = value;
    }
}

bool pruner_restore(Pruner *pruner, const Store *store, const History *history, Error *error) {
    if (pruner->rung_count == 0) {
        return true;
    }
    Restoration *restoration = memory_new(1, sizeof *restoration);
    restoration->pruner = pruner;
    restoration->first_trial = 1;
    for (int i = 0; i < history->count; i++) {
        if (history->trials[i].number >= restoration->first_trial + TRIALS_RESTORED) {
            restoration->first_trial = history->trials[i].number - TRIALS_RESTORED + 1;
        }
    }
    bool read = true;
    for (int outcome = 0; read && outcome < goals_outcome_count(pruner->goals); outcome++) {
        restoration->outcome = outcome;
        restoration->pass.trial = 0;
        read = store_read_curves(store, goals_outcome_metric(pruner->goals, outcome), restore_step,
                                 restoration, error);
    }
    for (int i = 0; i < history->finished_count; i++) {
        const Trial *trial = &history->trials[history->finished[i]];
        if (trial->number >= restoration->first_trial) {
            RungHistory *progress = &restoration->trials[trial->number - restoration->first_trial];
            if (!pruner->rule.complete_peers_only) {
                add_progress(pruner, progress);
            }
            pruner_finish(pruner, progress, trial->state);
        }
    }
    for (int slot = 0; slot < TRIALS_RESTORED; slot++) {
        free(restoration->trials[slot].outcomes);
    }
    free(restoration->pass.outcomes);
    free(restoration);
    return read;
}
