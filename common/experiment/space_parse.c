#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/rules.h"
#include "common/experiment/space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const double LARGEST_INT = 1e15;

typedef struct {
    ParameterType type;
    double low, high, step;
    bool log;
    const cJSON *values, *when, *earlier;
} Declaration;

static const char *const type_names[] = {"float", "int", "ordinal", "categorical", NULL};

const Setting parameter_settings[] = {
    {SETTING(Declaration, type, SETTING_CHOICE), .choices = type_names, .flags = SETTING_REQUIRED,
     .help = "The kind of parameter: float, int, ordinal or categorical."},
    {SETTING(Declaration, low, SETTING_FLOAT), .low = -1e100, .high = 1e100,
     .help = "The least value of a float or int."},
    {SETTING(Declaration, high, SETTING_FLOAT), .low = -1e100, .high = 1e100,
     .help = "The greatest value of a float or int."},
    {SETTING(Declaration, step, SETTING_FLOAT), .low = 1e-100, .high = 1e100,
     .help = "The spacing of the values from low (default: 1 for an int, none for a float)."},
    {SETTING(Declaration, log, SETTING_BOOL),
     .help = "Searches on a logarithmic scale (default false)."},
    {SETTING(Declaration, values, SETTING_ANY),
     .help = "The choices of an ordinal or categorical: numbers, texts, booleans, null or lists."},
    {SETTING(Declaration, when, SETTING_OBJECT),
     .help = "Other parameters, each with the values for which this one is used."},
    {.name = "default",
     .type = SETTING_ANY,
     .offset = offsetof(Declaration, earlier),
     .help = "The value that trials had before this parameter was added to the search."},
    {0},
};

static bool is_whole(double value) {
    return value == rint(value) && fabs(value) <= LARGEST_INT;
}

static bool take_range(Parameter *parameter, const Declaration *declared, Error *error) {
    double low = declared->low;
    double high = declared->high;
    bool is_int = declared->type == PARAMETER_INT;
    if (isnan(low) || isnan(high) || declared->values) {
        return error_usage(error, "type %s needs \"low\" and \"high\", and no \"values\"",
                           type_names[declared->type]);
    }
    if (is_int && !(is_whole(low) && is_whole(high) && is_whole(declared->step))) {
        return error_usage(error, "an int needs whole numbers, of at most %g", LARGEST_INT);
    }
    if (low == high && !is_int) {
        return error_usage(error,
                           "the range is empty: low must be below high. To hold it fixed, write "
                           "{\"type\": \"ordinal\", \"values\": [%s]}",
                           text_number(low).text);
    }
    if (low > high) {
        return error_usage(error, "the range is empty: low (%g) must be below high (%g)", low,
                           high);
    }
    if (declared->log && low <= 0) {
        return error_usage(error, "a log range must stay above zero, but low is %g", low);
    }
    parameter->low = low;
    parameter->high = high;
    parameter->log = declared->log;
    parameter->step = is_int && declared->step == 0 ? 1 : declared->step;
    if (parameter->step > 0) {
        double steps = floor((high - low) / parameter->step + (is_int ? 0 : 1e-9));
        if (steps < 1 && low < high) {
            return error_usage(error, "step (%g) is wider than the range", parameter->step);
        }
        parameter->high = parameter_level(parameter, steps);
    }
    return true;
}

static bool holds_object(const cJSON *value) {
    bool found = cJSON_IsObject(value);
    for (const cJSON *item = value->child; item && !found; item = item->next) {
        found = holds_object(item);
    }
    return found;
}

static bool are_numbers_with_a_fraction(const cJSON *values) {
    bool has_fraction = false;
    for (const cJSON *value = values->child; value; value = value->next) {
        if (!cJSON_IsNumber(value)) {
            return false;
        }
        has_fraction |= value->valuedouble != rint(value->valuedouble);
    }
    return has_fraction;
}

// 1e3 is a count in [1e3, 1e4] and a real number in [1e-3, 1e3]; its neighbours decide.
static void respell_exponents(const cJSON *values) {
    bool real = are_numbers_with_a_fraction(values);
    for (cJSON *value = values->child; value; value = value->next) {
        if (cJSON_IsNumber(value) && value->valuestring && strpbrk(value->valuestring, "eE")) {
            json_set_real(value, real);
        }
    }
}

static bool take_values(Parameter *parameter, const Declaration *declared, Error *error) {
    int count = cJSON_IsArray(declared->values) ? cJSON_GetArraySize(declared->values) : 0;
    if (!isnan(declared->low) || !isnan(declared->high) || declared->step > 0 || declared->log) {
        return error_usage(error, "type %s takes \"values\", not low, high, step or log",
                           type_names[declared->type]);
    }
    if (count < 1 || count > SPACE_MAX_VALUES) {
        return error_usage(error, "\"values\" must be a list of 1 to %d values", SPACE_MAX_VALUES);
    }
    parameter->values = memory_new((size_t)count, sizeof(cJSON *));
    parameter->list = declared->values;
    parameter->high = count - 1;
    parameter->step = 1;
    respell_exponents(declared->values);
    for (const cJSON *value = declared->values->child; value; value = value->next) {
        if (holds_object(value)) {
            return setting_refuse("numbers, texts, booleans, null or lists in \"values\"", value,
                                  error);
        }
        parameter->values[parameter->value_count++] = value;
    }
    parameter->index = choice_index_make(parameter->values, count);
    const cJSON *repeat = choice_index_repeat(&parameter->index);
    return !repeat || setting_refuse("no repeats in \"values\"", repeat, error);
}

// It may lie outside the range or the list, as 0 does for a logarithmic weight decay.
static bool take_default(Parameter *parameter, const cJSON *value, Error *error) {
    parameter->earlier = value;
    if (!value) {
        return true;
    }
    if (parameter->values) {
        return !holds_object(value) || setting_refuse("no object as \"default\"", value, error);
    }
    return cJSON_IsNumber(value) || setting_refuse("a number as \"default\"", value, error);
}

static bool check_name(const char *name, Error *error) {
    return (*name && strlen(name) <= SPACE_MAX_NAME) ||
           error_usage(error, "a name needs 1 to %d bytes", SPACE_MAX_NAME);
}

static bool add_parameter(Space *space, const cJSON *json, Error *error) {
    Parameter *parameter = &space->parameters[space->count++];
    parameter->name = json->string;
    Declaration declared = {.low = NAN, .high = NAN};
    char *where = text_format("space.%.200s", json->string);
    bool ok = settings_read(parameter_settings, json, where, &declared, error);
    if (ok) {
        parameter->type = declared.type;
        bool ranged = declared.type == PARAMETER_FLOAT || declared.type == PARAMETER_INT;
        ok = (check_name(parameter->name, error) &&
              (ranged ? take_range : take_values)(parameter, &declared, error) &&
              take_default(parameter, declared.earlier, error)) ||
             error_context(error, "%s", where);
    }
    free(where);
    return ok;
}

static bool parse_condition(const Space *space, const cJSON *json, Condition *condition,
                            Error *error) {
    condition->parent = space_find(space, json->string);
    if (condition->parent < 0) {
        return space_unknown(space, json->string, error);
    }
    const Parameter *parent = &space->parameters[condition->parent];
    // A list holds the allowed values, unless it is itself one of the parent's choices and its
    // first item is not.
    double position;
    bool is_list = cJSON_IsArray(json) &&
                   (!parameter_from_json(parent, json, &position) ||
                    (json->child && parameter_from_json(parent, json->child, &position)));
    int count = is_list ? cJSON_GetArraySize(json) : 1;
    if (parent->step == 0 || count == 0) {
        return error_usage(error, "\"%s\" must be discrete, and have at least one value listed",
                           parent->name);
    }
    condition->allowed = memory_new((size_t)count, sizeof(double));
    const cJSON *item = is_list ? json->child : json;
    for (; condition->allowed_count < count; item = item->next) {
        double *value = &condition->allowed[condition->allowed_count++];
        if (!parameter_from_json(parent, item, value) || !parameter_allows(parent, *value)) {
            setting_refuse("values that this parameter can take", item, error);
            return error_context(error, "%s", parent->name);
        }
    }
    return true;
}

static bool parse_conditions(const Space *space, Parameter *parameter, const cJSON *when,
                             Error *error) {
    if (!when || !when->child) {
        return true;
    }
    parameter->conditions = memory_new((size_t)cJSON_GetArraySize(when), sizeof(Condition));
    for (const cJSON *json = when->child; json; json = json->next) {
        Condition *condition = &parameter->conditions[parameter->condition_count++];
        if (!parse_condition(space, json, condition, error)) {
            return error_context(error, "space.%s.when", parameter->name);
        }
    }
    return true;
}

static bool parents_placed(const Parameter *parameter, const bool *placed) {
    for (int i = 0; i < parameter->condition_count; i++) {
        if (!placed[parameter->conditions[i].parent]) {
            return false;
        }
    }
    return true;
}

static bool order_parents_first(Space *space, Error *error) {
    bool placed[SPACE_MAX_PARAMETERS] = {false};
    for (int count = 0; count < space->count; count++) {
        int next = 0;
        int blocked = 0;
        while (next < space->count &&
               (placed[next] || !parents_placed(&space->parameters[next], placed))) {
            blocked = placed[next] ? blocked : next;
            next++;
        }
        if (next == space->count) {
            return error_usage(error, "space.%s.when: the conditions form a cycle",
                               space->parameters[blocked].name);
        }
        placed[next] = true;
        space->order[count] = next;
    }
    return true;
}

bool space_parse(Space *space, const cJSON *json, Error *error) {
    *space = (Space){0};
    int count = cJSON_GetArraySize(json);
    if (count > SPACE_MAX_PARAMETERS) {
        return error_usage(error, "space: %d parameters are more than the limit of %d", count,
                           SPACE_MAX_PARAMETERS);
    }
    space->parameters = memory_new((size_t)count, sizeof(Parameter));
    space->order = memory_new((size_t)count, sizeof(int));
    for (const cJSON *item = json ? json->child : NULL; item; item = item->next) {
        if (!add_parameter(space, item, error)) {
            return false;
        }
    }
    for (int i = 0; i < space->count; i++) {
        Parameter *parameter = &space->parameters[i];
        const cJSON *when = json_get(json_get(json, parameter->name), "when");
        if (!parse_conditions(space, parameter, when, error)) {
            return false;
        }
    }
    return order_parents_first(space, error);
}

static bool has_equal_numbers(const Parameter *parameter) {
    for (int i = 1; i < parameter->index.count; i++) {
        if (json_equal(parameter->index.entries[i - 1].value, parameter->index.entries[i].value)) {
            return true;
        }
    }
    return false;
}

const char *space_respell_as_released(const Space *space) {
    const char *changed = NULL;
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        const cJSON *values = parameter->list;
        // That release refused [1, 1.0], so no trial of its own is at stake there.
        if (!values || has_equal_numbers(parameter)) {
            continue;
        }
        bool real = are_numbers_with_a_fraction(values);
        char *before = json_print(values);
        for (cJSON *value = values->child; value; value = value->next) {
            if (cJSON_IsNumber(value)) {
                json_set_real(value, real);
            }
        }
        char *after = json_print(values);
        changed = text_equal(before, after) ? changed : parameter->name;
        free(before);
        free(after);
    }
    return changed;
}

void space_free(Space *space) {
    rules_free(space->rules);
    for (int i = 0; i < space->count; i++) {
        Parameter *parameter = &space->parameters[i];
        for (int j = 0; j < parameter->condition_count; j++) {
            free(parameter->conditions[j].allowed);
        }
        free(parameter->conditions);
        free(parameter->values);
        choice_index_free(&parameter->index);
    }
    free(space->parameters);
    free(space->order);
    *space = (Space){0};
}
