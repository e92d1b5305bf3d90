#include "master/discovery/distribution.h"

#include "common/base/json.h"

#include <math.h>
#include <stdlib.h>

Distribution *distribution_parse(const char *name, cJSON *declaration, Error *error) {
    Distribution *distribution = memory_new(1, sizeof *distribution);
    distribution->json = cJSON_CreateObject();
    json_set(distribution->json, name, declaration);
    if (space_parse(&distribution->space, distribution->json, error)) {
        return distribution;
    }
    distribution_free(distribution);
    return NULL;
}

void distribution_free(Distribution *distribution) {
    if (distribution) {
        space_free(&distribution->space);
        cJSON_Delete(distribution->json);
        free(distribution);
    }
}

const Parameter *distribution_parameter(const Distribution *distribution) {
    return &distribution->space.parameters[0];
}

const cJSON *distribution_declaration(const Distribution *distribution) {
    return distribution->json->child;
}

static bool lists_choice(const Parameter *parameter, const cJSON *choice) {
    double position;
    return parameter_from_json(parameter, choice, &position) &&
           json_identical(parameter->values[(int)position], choice);
}

static int compare_numbers(const void *a, const void *b) {
    double first = (*(const cJSON *const *)a)->valuedouble;
    double second = (*(const cJSON *const *)b)->valuedouble;
    return (first > second) - (first < second);
}

static cJSON *unite_choices(const Parameter *a, const Parameter *b) {
    const cJSON **all = memory_new(a->value_count + b->value_count, sizeof(cJSON *));
    int count = 0;
    for (int i = 0; i < a->value_count; i++) {
        all[count++] = a->values[i];
    }
    for (int i = 0; i < b->value_count && count < SPACE_MAX_VALUES; i++) {
        if (!lists_choice(a, b->values[i])) {
            all[count++] = b->values[i];
        }
    }
    bool ordered = a->type == PARAMETER_ORDINAL && b->type == PARAMETER_ORDINAL;
    if (ordered && count > a->value_count) {
        qsort(all, count, sizeof(cJSON *), compare_numbers);
    }
    cJSON *declaration = cJSON_CreateObject();
    cJSON_AddStringToObject(declaration, "type", ordered ? "ordinal" : "categorical");
    cJSON *values = cJSON_AddArrayToObject(declaration, "values");
    for (int i = 0; i < count; i++) {
        cJSON_AddItemToArray(values, cJSON_Duplicate(all[i], true));
    }
    free(all);
    return declaration;
}

// Choices that are all numbers, such as a float whose bounds met, become the range that they span,
// of the same kind as `other`.
static bool as_range(const Parameter *parameter, const Parameter *other, Parameter *range) {
    *range = *parameter;
    if (!parameter->values) {
        return true;
    }
    *range = (Parameter){.type = other->type, .low = INFINITY, .high = -INFINITY, .log = true};
    for (int i = 0; i < parameter->value_count; i++) {
        double value = cJSON_GetNumberValue(parameter->values[i]);
        if (isnan(value)) {
            return false;
        }
        range->low = fmin(range->low, value);
        range->high = fmax(range->high, value);
        range->type = value == rint(value) ? range->type : PARAMETER_FLOAT;
    }
    return true;
}

static double common_step(const Parameter *a, const Parameter *b) {
    double step = a->low == a->high ? b->step : a->step;
    double offset = step > 0 ? (a->low - b->low) / step : 0;
    bool shared = (b->low == b->high || b->step == step) && fabs(offset - rint(offset)) < 1e-9;
    return shared ? step : 0;
}

static cJSON *unite_ranges(const Parameter *a, const Parameter *b) {
    bool whole = a->type == PARAMETER_INT && b->type == PARAMETER_INT;
    double low = fmin(a->low, b->low);
    double step = common_step(a, b);
    cJSON *declaration = cJSON_CreateObject();
    cJSON_AddStringToObject(declaration, "type", whole ? "int" : "float");
    cJSON_AddNumberToObject(declaration, "low", low);
    cJSON_AddNumberToObject(declaration, "high", fmax(a->high, b->high));
    if (step > 0 && !(whole && step == 1)) {
        cJSON_AddNumberToObject(declaration, "step", step);
    }
    if (a->log && b->log && low > 0) {
        cJSON_AddTrueToObject(declaration, "log");
    }
    return declaration;
}

cJSON *distribution_union(const Distribution *a, const Distribution *b) {
    const Parameter *first = distribution_parameter(a);
    const Parameter *second = distribution_parameter(b);
    if (first->values && second->values) {
        return unite_choices(first, second);
    }
    Parameter ranges[2];
    if (as_range(first, second, &ranges[0]) && as_range(second, first, &ranges[1])) {
        return unite_ranges(&ranges[0], &ranges[1]);
    }
    return memory_check(cJSON_Duplicate(distribution_declaration(a), true));
}
