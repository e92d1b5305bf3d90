#include "master/discovery/conditions.h"

#include "common/base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PARENTS = 4,
    // Of an ordered parent with more values only the ends are ruled out, as by `if layers > 2`.
    // Single values of it would fit any few trials by chance.
    FEW_LEVELS = 12,
    MAX_LEVELS = SPACE_MAX_VALUES,
};

typedef enum { LEVEL_UNSEEN, LEVEL_WITHOUT, LEVEL_WITH } LevelEvidence;

typedef struct {
    int parent, levels;
    bool *allowed; // by level
    int explained; // of the trials that were still unexplained
} ParentCandidate;

static size_t cell(const Usage *usage, int trial, int parameter) {
    return (size_t)trial * usage->space->count + parameter;
}

// -1 if the trial did not ask for it, or did so in a range that has since changed.
static int level_of(const Usage *usage, int trial, int parent) {
    const Parameter *parameter = &usage->space->parameters[parent];
    double value = usage->values[cell(usage, trial, parent)];
    if (isnan(value) || !parameter_allows(parameter, value)) {
        return -1;
    }
    return (int)rint((value - parameter->low) / parameter->step);
}

static bool can_be_parent(const Usage *usage, int parent, int child) {
    if (usage->is_relative[parent] ||
        parameter_levels(&usage->space->parameters[parent]) > MAX_LEVELS) {
        return false;
    }
    for (int trial = 0; trial < usage->trial_count; trial++) {
        int own_turn = usage->turns[cell(usage, trial, child)];
        int parent_turn = usage->turns[cell(usage, trial, parent)];
        if (own_turn > 0 && !(parent_turn > 0 && parent_turn < own_turn)) {
            return false;
        }
    }
    return true;
}

// From the first level without the child that lies beyond all those with it, going one way.
static void rule_out_end(const LevelEvidence *evidence, ParentCandidate *candidate, int end,
                         int inward) {
    int last_without = -1;
    int level = end;
    for (; level >= 0 && level < candidate->levels && evidence[level] != LEVEL_WITH;
         level += inward) {
        last_without = evidence[level] == LEVEL_WITHOUT ? level : last_without;
    }
    for (level = end; last_without >= 0 && level != last_without + inward; level += inward) {
        candidate->allowed[level] = false;
    }
}

static bool excludes(const Usage *usage, const ParentCandidate *candidate, int trial) {
    int level = level_of(usage, trial, candidate->parent);
    return level < 0 || !candidate->allowed[level];
}

static ParentCandidate weigh_parent(const Usage *usage, int parent, int child,
                                    const bool *unexplained) {
    const Parameter *parameter = &usage->space->parameters[parent];
    ParentCandidate candidate = {.parent = parent, .levels = (int)parameter_levels(parameter)};
    LevelEvidence *evidence = memory_new(candidate.levels, sizeof *evidence);
    for (int trial = 0; trial < usage->trial_count; trial++) {
        int level = level_of(usage, trial, parent);
        if (level >= 0 && usage->turns[cell(usage, trial, child)] > 0) {
            evidence[level] = LEVEL_WITH;
        } else if (level >= 0 && unexplained[trial] && evidence[level] == LEVEL_UNSEEN) {
            evidence[level] = LEVEL_WITHOUT;
        }
    }
    bool ordered = parameter->type != PARAMETER_CATEGORICAL;
    candidate.allowed = memory_new(candidate.levels, sizeof(bool));
    for (int level = 0; level < candidate.levels; level++) {
        candidate.allowed[level] =
            evidence[level] != LEVEL_WITHOUT || (ordered && candidate.levels > FEW_LEVELS);
    }
    if (ordered) {
        rule_out_end(evidence, &candidate, 0, 1);
        rule_out_end(evidence, &candidate, candidate.levels - 1, -1);
    }
    free(evidence);
    // A child that belongs to a choice that is gone can have no condition, which needs a value.
    bool allows_any = memchr(candidate.allowed, true, candidate.levels) != NULL;
    for (int trial = 0; allows_any && trial < usage->trial_count; trial++) {
        candidate.explained += unexplained[trial] && excludes(usage, &candidate, trial);
    }
    return candidate;
}

// Of parents that explain as much, the one with the fewest values is the least likely to do so by
// chance.
static ParentCandidate best_parent(const Usage *usage, int child, const bool *unexplained,
                                   const cJSON *when) {
    ParentCandidate best = {0};
    for (int parent = 0; parent < usage->space->count; parent++) {
        if (parent == child || json_get(when, usage->space->parameters[parent].name) ||
            !can_be_parent(usage, parent, child)) {
            continue;
        }
        ParentCandidate candidate = weigh_parent(usage, parent, child, unexplained);
        bool better = candidate.explained > best.explained ||
                      (candidate.explained == best.explained && candidate.levels < best.levels);
        free(better ? best.allowed : candidate.allowed);
        best = better ? candidate : best;
    }
    return best;
}

static void add_condition(cJSON *when, const Parameter *parent, const bool *allowed, int levels) {
    cJSON *values = cJSON_AddArrayToObject(when, parent->name);
    for (int level = 0; level < levels; level++) {
        if (allowed[level]) {
            cJSON_AddItemToArray(values, parameter_to_json(parent, parameter_level(parent, level)));
        }
    }
}

cJSON *conditions_infer(const Usage *usage, int parameter) {
    bool *unexplained = memory_new(usage->trial_count, sizeof(bool));
    int remaining = 0;
    for (int trial = 0; trial < usage->trial_count; trial++) {
        unexplained[trial] =
            usage->ran_to_end[trial] && usage->turns[cell(usage, trial, parameter)] == 0;
        remaining += unexplained[trial];
    }
    cJSON *when = cJSON_CreateObject();
    for (int parents = 0; remaining > 0 && parents < MAX_PARENTS; parents++) {
        ParentCandidate best = best_parent(usage, parameter, unexplained, when);
        if (best.explained == 0) {
            break;
        }
        add_condition(when, &usage->space->parameters[best.parent], best.allowed, best.levels);
        for (int trial = 0; trial < usage->trial_count; trial++) {
            unexplained[trial] = unexplained[trial] && !excludes(usage, &best, trial);
        }
        remaining -= best.explained;
        free(best.allowed);
    }
    free(unexplained);
    if (remaining > 0) {
        cJSON_Delete(when);
        return NULL;
    }
    return when;
}
