#include "master/report/advice.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

enum { LEADERS = 5, ENOUGH_FOR_EDGES = 15, ENOUGH_FOR_TRENDS = 30 };

static const double EDGE_WIDTH = 0.05;       // of a range
static const double NEGLIGIBLE_SHARE = 0.02; // of importance

// Takes ownership of `text`. Several objectives may suggest the same thing, which is said once.
static void advise(cJSON *advice, const char *title, char *text) {
    if (!json_get(advice, title)) {
        cJSON_AddStringToObject(advice, title, text);
    }
    free(text);
}

static void advise_on_states(cJSON *advice, const Results *results, const TrialSet *set) {
    int counts[TRIAL_FAILED + 1] = {0};
    int eligible = 0;
    for (int i = 0; i < set->count; i++) {
        counts[set->trials[i].state]++;
        eligible += set->trials[i].eligible;
    }
    int finished = counts[TRIAL_COMPLETE] + counts[TRIAL_PRUNED] + counts[TRIAL_FAILED];
    if (10 * counts[TRIAL_FAILED] > finished) {
        advise(advice, "Look into the failures",
               text_format("%d of %d trials failed. Their reasons and logs are below.",
                           counts[TRIAL_FAILED], finished));
    }
    if (counts[TRIAL_COMPLETE] > 0 && eligible == 0) {
        advise(advice, "Relax the constraints",
               text_format("None of the %d complete trials meets them. Constraints may change when "
                           "the search resumes.",
                           counts[TRIAL_COMPLETE]));
    }
    RunState state = results_latest_run(results)->state;
    int budget = results_budget(set->results);
    budget += budget > 0 ? results_retry_count(set->results) : 0;
    static const char *const final_reasons[] = {"exhausted", "steps", "target", "patience", NULL};
    bool used_up = text_find(final_reasons, results_latest_run(results)->reason) >= 0;
    if ((state == RUN_DEAD || state == RUN_STOPPED) && !used_up && finished < budget) {
        advise(advice, "Resume the search",
               text_format("It stopped after %d of %d trials. The same command continues it.",
                           finished, budget));
    }
    // Over a few seconds, starting up is most of a worker's time.
    if (set->worker_use < 0.6 && set->attempt_count > 0 &&
        set->attempts[set->attempt_count - 1].end > 60) {
        advise(advice, "Use fewer workers",
               text_format("They were idle %.0f%% of the time.", 100 * (1 - set->worker_use)));
    }
}

// `end` is 0 for the lower end of the range, and 1 for the upper.
static bool is_near_end(const TrialRecord *trial, const Parameter *parameter, int end) {
    double edge = parameter_to_unit(parameter, end ? parameter->high : parameter->low);
    const cJSON *json = json_get(trial->parameters, parameter->name);
    double value;
    return json && parameter_from_json(parameter, json, &value) &&
           (parameter_to_unit(parameter, value) - edge) * (end ? 1 : -1) > -EDGE_WIDTH;
}

static void advise_widening(cJSON *advice, const Parameter *parameter, int end, const char *who) {
    cJSON *edge = parameter_to_json(parameter, end ? parameter->high : parameter->low);
    // Zero is usually where a setting's meaning ends.
    if (parameter->type != PARAMETER_CATEGORICAL && parameter_levels(parameter) >= 3 &&
        cJSON_GetNumberValue(edge) != 0) {
        char *title = text_format("Widen the range of %s", parameter->name);
        char *value = json_print(edge);
        advise(advice, title,
               text_format("%s lie at its %s end, %s. A resumed search keeps its history when a "
                           "range changes.",
                           who, end ? "upper" : "lower", value));
        free(value);
        free(title);
    }
    cJSON_Delete(edge);
}

// If the best trial and most of the next best lie at one end of the range.
static void advise_on_edge(cJSON *advice, const TrialSet *set, const int *ranked,
                           const char *metric, const Parameter *parameter) {
    for (int end = 0; end < 2; end++) {
        int near = 0;
        for (int i = 0; i < LEADERS; i++) {
            near += is_near_end(&set->trials[ranked[i]], parameter, end);
        }
        if (2 * near > LEADERS && is_near_end(&set->trials[ranked[0]], parameter, end)) {
            char *who = text_format("The best trials by %s", metric);
            advise_widening(advice, parameter, end, who);
            free(who);
        }
    }
}

// With several objectives the whole front is the answer, and it may lie along a bound that the best
// trials by any one objective do not crowd.
static void advise_on_front(cJSON *advice, const TrialSet *set, const Parameter *parameter) {
    for (int end = 0; end < 2; end++) {
        int size = 0, near = 0;
        for (int i = 0; i < set->count; i++) {
            size += set->trials[i].on_front;
            near += set->trials[i].on_front && is_near_end(&set->trials[i], parameter, end);
        }
        // Against chance, which puts a third of the trials at an end of three levels.
        double by_chance = fmax(EDGE_WIDTH, 1 / parameter_levels(parameter));
        if (2 * near > size && gsl_cdf_binomial_Q(near - 1, by_chance, size) < 0.05) {
            char *who = text_format("%d of the front's %d trials", near, size);
            advise_widening(advice, parameter, end, who);
            free(who);
        }
    }
}

// The share of all progress, from the median to the best, that came after the given trial.
static double late_gain(const TrialSet *set, int objective, const int *ranked, int count,
                        int after) {
    int early = 0;
    while (early < count / 2 && ranked[early] >= after) {
        early++;
    }
    double best = set->trials[ranked[0]].outcomes[objective];
    double range = set->trials[ranked[count / 2]].outcomes[objective] - best;
    return range == 0 ? 0 : (set->trials[ranked[early]].outcomes[objective] - best) / range;
}

static void advise_on_budget(cJSON *advice, const TrialSet *set, int objective, const int *ranked,
                             int count) {
    const char *metric = set->experiment->goals.objectives[objective].metric;
    if (late_gain(set, objective, ranked, count, set->count * 4 / 5) > 0.1) {
        advise(advice, "Search for longer",
               text_format("%s was still improving in the last fifth of the trials. Raise "
                           "search.trials and resume.",
                           metric));
    } else if (set->experiment->goals.objective_count == 1 &&
               late_gain(set, objective, ranked, count, set->count / 2) < 0.01) {
        advise(advice, "More trials may not help",
               text_format("%s barely improved in the second half of the search.", metric));
    }
}

static void advise_on_objective(cJSON *advice, const Results *results, const TrialSet *set,
                                int objective, const Importance *importance) {
    const Objective *goal = &set->experiment->goals.objectives[objective];
    const Space *space = &set->experiment->space;
    int count;
    int *ranked = trial_set_rank(set, objective, &count);
    double baseline = metrics_get(&results_data(results)->baseline, goal->metric);
    double best = count > 0 ? set->trials[ranked[0]].outcomes[objective] : NAN;
    if (goal->maximize ? best <= baseline : best >= baseline) {
        advise(advice, "No trial beats the baseline",
               text_format("The best %s is %.4g, and the trivial model's is %.4g. Check the data "
                           "and the ranges.",
                           goal->metric, best, baseline));
    }
    // The fastest trial is always the smallest one, and no reason to look further.
    if (!text_equal(goal->metric, "seconds")) {
        for (int i = 0; count >= ENOUGH_FOR_EDGES && importance->effects && i < space->count; i++) {
            if (importance->effects[i].share > NEGLIGIBLE_SHARE) {
                advise_on_edge(advice, set, ranked, goal->metric, &space->parameters[i]);
            }
        }
        if (count >= ENOUGH_FOR_TRENDS) {
            advise_on_budget(advice, set, objective, ranked, count);
        }
    }
    free(ranked);
}

static void advise_on_idle_parameters(cJSON *advice, const TrialSet *set,
                                      const Importance *importances) {
    const Space *space = &set->experiment->space;
    const char *idle[SPACE_MAX_PARAMETERS + 1] = {0};
    int count = 0;
    for (int i = 0; i < space->count; i++) {
        bool negligible = parameter_levels(&space->parameters[i]) > 1;
        for (int j = 0; j < set->experiment->goals.objective_count; j++) {
            negligible = negligible && importances[j].effects && importances[j].fit > 0.8 &&
                         importances[j].effects[i].share < NEGLIGIBLE_SHARE / 4;
        }
        if (negligible) {
            idle[count++] = space->parameters[i].name;
        }
    }
    if (count > 0) {
        char *names = text_alternatives(idle);
        advise(advice, "Search fewer parameters",
               text_format("Little depends on %s over the whole space. Making a parameter an "
                           "ordinal of one value leaves more trials for the rest.",
                           names));
        free(names);
    }
}

cJSON *advice_gather(const Results *results, const TrialSet *set, const Importance *importances) {
    cJSON *advice = memory_check(cJSON_CreateObject());
    advise_on_states(advice, results, set);
    for (int i = 0; i < set->experiment->goals.objective_count; i++) {
        advise_on_objective(advice, results, set, i, &importances[i]);
    }
    const Experiment *experiment = set->experiment;
    bool has_front = experiment->goals.objective_count > 1 && set->count >= ENOUGH_FOR_EDGES;
    for (int i = 0; has_front && i < experiment->space.count; i++) {
        advise_on_front(advice, set, &experiment->space.parameters[i]);
    }
    if (set->count >= ENOUGH_FOR_TRENDS) {
        advise_on_idle_parameters(advice, set, importances);
    }
    return advice;
}
