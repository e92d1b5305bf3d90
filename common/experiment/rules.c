#include "common/experiment/rules.h"

#include "common/base/json.h"
#include "common/experiment/rule_sql.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RULES = 64,
    REJECTION_DRAWS = 2000,
    WALK_STEPS_PER_PARAMETER = 100,
    BISECTIONS = 10,
    SATISFY_STEPS = 400000,
};

typedef struct {
    const char *text;
    sqlite3_stmt *negation;
    int parameters[SPACE_MAX_PARAMETERS]; // those that it names
    int parameter_count;
} Rule;

struct Rules {
    pthread_mutex_t mutex;
    sqlite3 *database;
    Rule items[MAX_RULES];
    int count;
    double example[SPACE_MAX_PARAMETERS]; // a point of the unit cube that keeps them all
};

// False if the value is NULL.
static bool bind_value(sqlite3_stmt *statement, int variable, const Parameter *parameter,
                       double value) {
    // A stored trial's value may be one that is no longer listed.
    bool unknown = isnan(value) || (parameter->values && value < 0);
    const cJSON *choice = parameter->values && !unknown ? parameter->values[(int)value] : NULL;
    if (unknown || cJSON_IsNull(choice)) {
        sqlite3_bind_null(statement, variable);
        return false;
    }
    if (choice && cJSON_IsString(choice)) {
        sqlite3_bind_text(statement, variable, choice->valuestring, -1, SQLITE_STATIC);
    } else if (choice && cJSON_IsArray(choice)) {
        sqlite3_bind_text(statement, variable, json_print(choice), -1, free);
    } else if (cJSON_IsBool(choice)) {
        sqlite3_bind_int(statement, variable, cJSON_IsTrue(choice));
    } else {
        // Always real, so that 3 / 2 is 1.5 here as it is in the user's Python.
        sqlite3_bind_double(statement, variable, choice ? choice->valuedouble : value);
    }
    return true;
}

static bool rule_holds(const Space *space, const Rule *rule, const double *config) {
    pthread_mutex_lock(&space->rules->mutex);
    bool all_set = true;
    for (int i = 0; i < rule->parameter_count; i++) {
        int at = rule->parameters[i];
        all_set &= bind_value(rule->negation, at + 1, &space->parameters[at], config[at]);
    }
    bool holds = sqlite3_step(rule->negation) == SQLITE_ROW &&
                 (sqlite3_column_type(rule->negation, 0) == SQLITE_NULL
                      ? !all_set
                      : sqlite3_column_int(rule->negation, 0) == 0);
    sqlite3_reset(rule->negation);
    pthread_mutex_unlock(&space->rules->mutex);
    return holds;
}

const char *rules_broken(const Space *space, const double *config) {
    for (int i = 0; space->rules && i < space->rules->count; i++) {
        if (!rule_holds(space, &space->rules->items[i], config)) {
            return space->rules->items[i].text;
        }
    }
    return NULL;
}

// Lists the rules that the point breaks, and returns how many.
static int list_broken(const Space *space, const double *unit, const Rule **broken) {
    double config[SPACE_MAX_PARAMETERS];
    space_from_unit(space, unit, config);
    int count = 0;
    for (int i = 0; space->rules && i < space->rules->count; i++) {
        broken[count] = &space->rules->items[i];
        count += !rule_holds(space, broken[count], config);
    }
    return count;
}

// Draws the rule's parameters anew, and now and then the others, on which they may be conditional.
// Half the draws lean towards the ends of the ranges, where a bound on a long sum or product holds.
static void redraw(const Space *space, const Rule *rule, const bool *fixed, Rng *rng,
                   double *unit) {
    bool all = rng_below(rng, 8) == 0;
    double reach = rng_below(rng, 2) ? 1 : pow(1e-4, rng_uniform(rng));
    double share_high = rng_below(rng, 3) / 2.0;
    for (int i = 0; i < (all ? space->count : rule->parameter_count); i++) {
        int at = all ? i : rule->parameters[i];
        double offset = reach < 1e-3 ? 0 : reach * rng_uniform(rng);
        if (!fixed[at] && rng_below(rng, 4) > 0) {
            unit[at] = rng_uniform(rng) < share_high ? 1 - offset : offset;
        }
    }
}

// A local search on the number of broken rules, after WalkSAT.
const char *rules_satisfy(const Space *space, const bool *fixed, Rng *rng, double *unit) {
    const Rule *broken[MAX_RULES];
    const Rule *broken_next[MAX_RULES];
    int count = list_broken(space, unit, broken);
    for (int step = 0; count > 0 && step < SATISFY_STEPS; step += space->rules->count) {
        double next[SPACE_MAX_PARAMETERS];
        memcpy(next, unit, space->count * sizeof(double));
        redraw(space, broken[rng_below(rng, count)], fixed, rng, next);
        int next_count = list_broken(space, next, broken_next);
        if (next_count <= count || rng_below(rng, 100) == 0) {
            count = next_count;
            memcpy(unit, next, space->count * sizeof(double));
            memcpy(broken, broken_next, count * sizeof(Rule *));
        }
    }
    return count > 0 ? broken[0]->text : NULL;
}

static bool keeps_rules(const Space *space, const double *unit, double *config) {
    space_from_unit(space, unit, config);
    return !rules_broken(space, config);
}

void rules_retreat(const Space *space, const double *inside, double *unit) {
    double config[SPACE_MAX_PARAMETERS];
    if (!space->rules || keeps_rules(space, unit, config) || !keeps_rules(space, inside, config)) {
        return;
    }
    size_t size = space->count * sizeof(double);
    double outside[SPACE_MAX_PARAMETERS];
    memcpy(outside, unit, size);
    memcpy(unit, inside, size);
    for (int step = 0; step < BISECTIONS; step++) {
        double middle[SPACE_MAX_PARAMETERS];
        for (int i = 0; i < space->count; i++) {
            middle[i] = (unit[i] + outside[i]) / 2;
        }
        memcpy(keeps_rules(space, middle, config) ? unit : outside, middle, size);
    }
}

// A Metropolis walk from the example. Moving two coordinates at once lets it follow an equality.
static void walk(const Space *space, Rng *rng, double *unit, double *config) {
    memcpy(unit, space->rules->example, space->count * sizeof(double));
    for (int step = 0; step < WALK_STEPS_PER_PARAMETER * space->count; step++) {
        double next[SPACE_MAX_PARAMETERS];
        memcpy(next, unit, space->count * sizeof(double));
        double scale = pow(0.01, rng_uniform(rng));
        bool inside = true;
        for (int moves = 1 + rng_below(rng, 2); moves > 0; moves--) {
            double *coordinate = &next[rng_below(rng, space->count)];
            *coordinate += scale * (2 * rng_uniform(rng) - 1);
            inside = inside && *coordinate >= 0 && *coordinate <= 1;
        }
        if (inside && keeps_rules(space, next, config)) {
            memcpy(unit, next, space->count * sizeof(double));
        }
    }
    space_from_unit(space, unit, config);
}

void rules_sample(const Space *space, Rng *rng, double *config) {
    double unit[SPACE_MAX_PARAMETERS];
    for (int draw = 0; draw < REJECTION_DRAWS; draw++) {
        for (int i = 0; i < space->count; i++) {
            unit[i] = rng_uniform(rng);
        }
        if (keeps_rules(space, unit, config)) {
            return;
        }
    }
    walk(space, rng, unit, config);
}

static bool add_rule(Space *space, const char *text, Error *error) {
    Rules *rules = space->rules;
    Rule *rule = &rules->items[rules->count++];
    bool named[SPACE_MAX_PARAMETERS] = {false};
    rule->text = text;
    rule->negation = rule_sql_prepare(rules->database, space, text, named, error);
    for (int i = 0; i < space->count; i++) {
        if (named[i]) {
            rule->parameters[rule->parameter_count++] = i;
        }
    }
    return rule->negation &&
           (rule->parameter_count > 0 || error_usage(error, "it names no parameter"));
}

bool rules_parse(Space *space, const cJSON *texts, Error *error) {
    if (!texts || !texts->child) {
        return true;
    }
    if (cJSON_GetArraySize(texts) > MAX_RULES) {
        return error_usage(error, "rules: there may be at most %d", MAX_RULES);
    }
    Rules *rules = space->rules = memory_new(1, sizeof *rules);
    pthread_mutex_init(&rules->mutex, NULL);
    rules->database = rule_sql_open();
    for (const cJSON *text = texts->child; text; text = text->next) {
        if (!add_rule(space, text->valuestring, error)) {
            return error_context(error, "rules.%d: \"%.200s\"", rules->count - 1,
                                 text->valuestring);
        }
    }
    for (int i = 0; i < space->count; i++) {
        rules->example[i] = 0.5;
    }
    Rng rng = rng_make(0, 0);
    const char *broken =
        rules_satisfy(space, (bool[SPACE_MAX_PARAMETERS]){false}, &rng, rules->example);
    return !broken ||
           error_usage(error,
                       "rules: found no configuration that satisfies \"%.200s\"%s. If there are "
                       "very few, narrow the ranges, or let the program compute one parameter from "
                       "the others",
                       broken, rules->count > 1 ? " and the other rules" : "");
}

void rules_free(Rules *rules) {
    if (rules) {
        for (int i = 0; i < rules->count; i++) {
            sqlite3_finalize(rules->items[i].negation);
        }
        sqlite3_close(rules->database);
        pthread_mutex_destroy(&rules->mutex);
        free(rules);
    }
}
