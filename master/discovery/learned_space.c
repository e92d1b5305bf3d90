#include "master/discovery/learned_space.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "master/discovery/conditions.h"
#include "master/discovery/distribution.h"
#include "master/discovery/proposal.h"

#include <math.h>
#include <stdlib.h>

// Two changes of a range within so many trials that use it are not an author's edits.
enum { EDIT_SPACING = 10 };
// How far back a parameter's distributions are searched for one to share.
enum { SHARED_DISTRIBUTIONS = 16 };

typedef struct {
    Distribution **distributions; // every one that a trial refers to
    int distribution_count;
    size_t distribution_capacity;
    const Distribution *latest, *replaced;
    Distribution *covering; // NULL unless it varies
    int uses, uses_at_change;
    bool unexplained; // no condition tells the trials that used it from the others
} LearnedParameter;

typedef struct {
    int parameter;
    const Distribution *distribution;
    double value; // as in a configuration of that distribution
} Suggestion;

typedef struct {
    Suggestion *items;
    int count;
    bool ran_to_end;
} SuggestionList;

struct LearnedSpace {
    LearnedParameter parameters[SPACE_MAX_PARAMETERS];
    int count;
    SuggestionList *trials;
    int trial_count;
    size_t trial_capacity;
    cJSON *json;
    Space space;
    bool outdated;
};

LearnedSpace *learned_space_create(void) {
    LearnedSpace *learned = memory_new(1, sizeof *learned);
    learned->json = cJSON_CreateObject();
    return learned;
}

void learned_space_free(LearnedSpace *learned) {
    for (int i = 0; i < learned->count; i++) {
        LearnedParameter *parameter = &learned->parameters[i];
        for (int j = 0; j < parameter->distribution_count; j++) {
            distribution_free(parameter->distributions[j]);
        }
        free(parameter->distributions);
        distribution_free(parameter->covering);
    }
    for (int i = 0; i < learned->trial_count; i++) {
        free(learned->trials[i].items);
    }
    free(learned->trials);
    space_free(&learned->space);
    cJSON_Delete(learned->json);
    free(learned);
}

const Space *learned_space_get(const LearnedSpace *learned) {
    return &learned->space;
}

const cJSON *learned_space_json(const LearnedSpace *learned) {
    return learned->json;
}

static bool is_relative(const LearnedSpace *learned, int parameter) {
    return learned->parameters[parameter].covering && !learned->space.parameters[parameter].values;
}

static const Distribution *in_force(const LearnedParameter *parameter) {
    return parameter->covering ? parameter->covering : parameter->latest;
}

static int find_parameter(const LearnedSpace *learned, const char *name) {
    for (int i = 0; i < learned->count; i++) {
        if (text_equal(distribution_parameter(learned->parameters[i].latest)->name, name)) {
            return i;
        }
    }
    return -1;
}

static bool same_distribution(const Distribution *a, const Distribution *b) {
    return a == b || json_identical(a->json, b->json);
}

// Takes ownership of `distribution`.
static const Distribution *share(LearnedParameter *parameter, Distribution *distribution) {
    int count = parameter->distribution_count;
    for (int i = count - 1; i >= 0 && i >= count - SHARED_DISTRIBUTIONS; i--) {
        if (same_distribution(parameter->distributions[i], distribution)) {
            distribution_free(distribution);
            return parameter->distributions[i];
        }
    }
    parameter->distributions =
        memory_reserve(parameter->distributions, &parameter->distribution_capacity, count + 1,
                       sizeof(Distribution *));
    return parameter->distributions[parameter->distribution_count++] = distribution;
}

// Returns whether the parameter's distribution in the space has changed.
static bool cover(LearnedParameter *parameter, const Distribution *other) {
    const Distribution *before = in_force(parameter);
    Error too_large;
    Distribution *covering = distribution_parse(distribution_parameter(other)->name,
                                                distribution_union(before, other), &too_large);
    if (!covering || (parameter->covering && same_distribution(covering, before))) {
        distribution_free(covering);
        return false;
    }
    distribution_free(parameter->covering);
    parameter->covering = covering;
    return true;
}

// Likewise.
static bool note_use(LearnedParameter *parameter, const Distribution *distribution) {
    parameter->uses++;
    if (parameter->latest && same_distribution(parameter->latest, distribution)) {
        return false;
    }
    if (parameter->covering) {
        return cover(parameter, distribution);
    }
    if (parameter->replaced && parameter->uses - parameter->uses_at_change <= EDIT_SPACING) {
        cover(parameter, parameter->replaced);
        cover(parameter, distribution);
    }
    parameter->replaced = parameter->latest;
    parameter->latest = distribution;
    parameter->uses_at_change = parameter->uses;
    return true;
}

static Distribution *read_suggestion(const cJSON *suggestion, double *value, Error *error) {
    cJSON *declaration = memory_check(cJSON_Duplicate(suggestion, true));
    cJSON_DeleteItemFromObjectCaseSensitive(declaration, "value");
    Distribution *distribution = distribution_parse(suggestion->string, declaration, error);
    const cJSON *taken = json_get(suggestion, "value");
    if (distribution &&
        !(taken && parameter_from_json(distribution_parameter(distribution), taken, value))) {
        error_set(error, ERROR_USAGE, "space.%s: the trial's value is not one of its values",
                  suggestion->string);
        distribution_free(distribution);
        return NULL;
    }
    return distribution;
}

// Whether the names, with those already known, can be those of one space.
static bool check_names(const LearnedSpace *learned, const cJSON *suggestions, Error *error) {
    bool has_new = false;
    for (const cJSON *item = suggestions->child; item; item = item->next) {
        has_new = has_new || find_parameter(learned, item->string) < 0;
    }
    if (!has_new) {
        return true;
    }
    static const char any[] = "{\"type\": \"int\", \"low\": 0, \"high\": 0}";
    cJSON *json = cJSON_CreateObject();
    for (int i = 0; i < learned->count; i++) {
        json_set(json, distribution_parameter(learned->parameters[i].latest)->name,
                 json_restore(any));
    }
    for (const cJSON *item = suggestions->child; item; item = item->next) {
        json_set(json, item->string, json_restore(any));
    }
    Space space;
    bool valid = space_parse(&space, json, error);
    space_free(&space);
    cJSON_Delete(json);
    return valid;
}

static bool read_value(const Parameter *parameter, const cJSON *json, double *value) {
    return parameter_from_json(parameter, json, value) && !(parameter->log && *value <= 0);
}

static bool place_suggestion(const LearnedSpace *learned, const Suggestion *suggestion,
                             double *value) {
    const Parameter *own = distribution_parameter(suggestion->distribution);
    const Parameter *parameter = &learned->space.parameters[suggestion->parameter];
    if (is_relative(learned, suggestion->parameter) && !own->values) {
        *value = parameter_from_unit(parameter, parameter_to_unit(own, suggestion->value));
        return true;
    }
    cJSON *json = parameter_to_json(own, suggestion->value);
    bool fits = read_value(parameter, json, value);
    cJSON_Delete(json);
    // A name that is a range in some trials and a choice in others.
    if (!fits && learned->parameters[suggestion->parameter].covering) {
        *value = parameter_from_unit(parameter, parameter_to_unit(own, suggestion->value));
        return true;
    }
    return fits;
}

// NaN for each parameter that the trial did not ask for. False if the space has no place for one of
// its values, such as a choice that was removed.
static bool suggested_config(const LearnedSpace *learned, int trial, double *config) {
    for (int i = 0; i < learned->space.count; i++) {
        config[i] = NAN;
    }
    bool fits = true;
    for (int i = 0; trial >= 0 && i < learned->trials[trial].count; i++) {
        const Suggestion *item = &learned->trials[trial].items[i];
        if (!place_suggestion(learned, item, &config[item->parameter])) {
            config[item->parameter] = NAN;
            fits = false;
        }
    }
    return fits;
}

// Whether the conditions are wrong about which parameters the trial would use.
static bool contradicts_conditions(const LearnedSpace *learned, int trial) {
    double config[SPACE_MAX_PARAMETERS];
    suggested_config(learned, trial, config);
    for (int i = 0; i < learned->count; i++) {
        bool active = space_is_active(&learned->space, config, i);
        bool missed = learned->trials[trial].ran_to_end && !learned->parameters[i].unexplained;
        if (isnan(config[i]) ? active && missed : !active) {
            return true;
        }
    }
    return false;
}

int learned_space_add(LearnedSpace *learned, const cJSON *suggestions, bool ran_to_end,
                      Error *error) {
    if (!cJSON_IsObject(suggestions)) {
        setting_refuse("an object of suggestions", suggestions, error);
        return -1;
    }
    Distribution *read[SPACE_MAX_PARAMETERS];
    double values[SPACE_MAX_PARAMETERS];
    int count = 0;
    bool valid = check_names(learned, suggestions, error);
    for (const cJSON *item = suggestions->child; valid && item && count < COUNT_OF(read);
         item = item->next, count++) {
        read[count] = read_suggestion(item, &values[count], error);
        valid = read[count] != NULL;
    }
    if (!valid) {
        for (int i = 0; i < count; i++) {
            distribution_free(read[i]);
        }
        return -1;
    }
    SuggestionList list = {memory_new(count, sizeof(Suggestion)), count, ran_to_end};
    for (int i = 0; i < count; i++) {
        int position = find_parameter(learned, distribution_parameter(read[i])->name);
        position = position >= 0 ? position : learned->count++;
        LearnedParameter *parameter = &learned->parameters[position];
        list.items[i] = (Suggestion){position, share(parameter, read[i]), values[i]};
        learned->outdated |= note_use(parameter, list.items[i].distribution);
    }
    int trial = learned->trial_count++;
    learned->trials =
        memory_reserve(learned->trials, &learned->trial_capacity, trial + 1, sizeof list);
    learned->trials[trial] = list;
    learned->outdated = learned->outdated || contradicts_conditions(learned, trial);
    return trial;
}

// Each declaration was valid, and each condition names values of its parent.
static void parse_json(LearnedSpace *learned) {
    Error impossible;
    space_free(&learned->space);
    if (!space_parse(&learned->space, learned->json, &impossible)) {
        abort();
    }
}

static void add_conditions(LearnedSpace *learned) {
    bool relative[SPACE_MAX_PARAMETERS];
    for (int i = 0; i < learned->count; i++) {
        relative[i] = is_relative(learned, i);
    }
    size_t cells = (size_t)learned->trial_count * learned->count;
    Usage usage = {.space = &learned->space,
                   .trial_count = learned->trial_count,
                   .values = memory_new(cells, sizeof(double)),
                   .turns = memory_new(cells, sizeof(short)),
                   .ran_to_end = memory_new(learned->trial_count, sizeof(bool)),
                   .is_relative = relative};
    for (int trial = 0; trial < learned->trial_count; trial++) {
        const SuggestionList *list = &learned->trials[trial];
        size_t row = (size_t)trial * learned->count;
        suggested_config(learned, trial, &usage.values[row]);
        usage.ran_to_end[trial] = list->ran_to_end;
        for (int i = 0; i < list->count; i++) {
            usage.turns[row + list->items[i].parameter] = (short)(i + 1);
        }
    }
    cJSON *declaration = learned->json->child;
    for (int i = 0; i < learned->count; i++, declaration = declaration->next) {
        cJSON *when = conditions_infer(&usage, i);
        learned->parameters[i].unexplained = when == NULL;
        if (when && when->child) {
            json_set(declaration, "when", when);
        } else {
            cJSON_Delete(when);
        }
    }
    free(usage.values);
    free(usage.turns);
    free(usage.ran_to_end);
}

bool learned_space_update(LearnedSpace *learned) {
    if (!learned->outdated) {
        return false;
    }
    learned->outdated = false;
    space_free(&learned->space);
    cJSON_Delete(learned->json);
    learned->json = cJSON_CreateObject();
    for (int i = 0; i < learned->count; i++) {
        const cJSON *declaration = distribution_declaration(in_force(&learned->parameters[i]));
        json_set(learned->json, declaration->string, cJSON_Duplicate(declaration, true));
    }
    parse_json(learned);
    add_conditions(learned);
    parse_json(learned);
    return true;
}

cJSON *learned_space_proposal(const LearnedSpace *learned, const double *config) {
    cJSON *proposal = memory_check(cJSON_CreateObject());
    for (int i = 0; i < learned->space.count; i++) {
        const Parameter *parameter = &learned->space.parameters[i];
        if (isnan(config[i])) {
            continue;
        }
        cJSON *member = cJSON_AddObjectToObject(proposal, parameter->name);
        if (is_relative(learned, i)) {
            cJSON_AddNumberToObject(member, "position", parameter_to_unit(parameter, config[i]));
        } else {
            json_set(member, "proposed", parameter_to_json(parameter, config[i]));
        }
    }
    return proposal;
}

static bool read_proposed(const LearnedSpace *learned, int parameter, const cJSON *proposed,
                          double *value) {
    const Parameter *declared = &learned->space.parameters[parameter];
    if (proposal_value(proposed)) {
        return read_value(declared, proposal_value(proposed), value);
    }
    double position = cJSON_GetNumberValue(json_get(proposed, "position"));
    *value = isnan(position) ? NAN : parameter_from_unit(declared, position);
    return !isnan(position);
}

bool learned_space_config(const LearnedSpace *learned, int trial, const cJSON *proposal,
                          double *config) {
    const Space *space = &learned->space;
    if (!suggested_config(learned, trial, config)) {
        return false;
    }
    bool has_any = false;
    for (int i = 0; i < space->count; i++) {
        int at = space->order[i];
        const cJSON *member = json_get(proposal, space->parameters[at].name);
        bool was_adapted = learned->parameters[at].covering &&
                           (space->parameters[at].values || !proposal_value(member));
        double proposed;
        if (!space_is_active(space, config, at)) {
            config[at] = NAN;
        } else if ((isnan(config[at]) || was_adapted) &&
                   read_proposed(learned, at, member, &proposed)) {
            config[at] = proposed;
        } else if (isnan(config[at]) && !learned->parameters[at].unexplained) {
            return false;
        }
        has_any = has_any || !isnan(config[at]);
    }
    return has_any;
}
