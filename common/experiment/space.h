// The search space. A configuration is one double for each parameter: the number itself for float
// and int, the position among `values` for ordinal and categorical, and NaN where `when` makes the
// parameter inactive.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/experiment/choice_index.h"
#include "common/experiment/setting.h"

#include <cJSON.h>

enum { SPACE_MAX_PARAMETERS = 256, SPACE_MAX_VALUES = 10000, SPACE_MAX_NAME = 80 };

typedef enum {
    PARAMETER_FLOAT,
    PARAMETER_INT,
    PARAMETER_ORDINAL,
    PARAMETER_CATEGORICAL,
} ParameterType;

// Holds when the parent is active and has one of the allowed values.
typedef struct {
    int parent;
    double *allowed; // as in a configuration
    int allowed_count;
} Condition;

typedef struct {
    const char *name;
    ParameterType type;
    double low, high; // for ordinal and categorical: 0 and the last position
    double step;      // 0 for a continuous float, else the spacing of the values from `low`
    bool log;
    const cJSON **values; // ordinal and categorical: any JSON but objects
    int value_count;
    const cJSON *list;     // the array that holds them
    ChoiceIndex index;     // of `values`
    const cJSON *earlier;  // "default": what trials had before the parameter was added, or NULL
    Condition *conditions; // all must hold
    int condition_count;
} Parameter;

typedef struct Rules Rules;

typedef struct {
    Parameter *parameters; // in the file's order
    int count;
    int *order;   // positions with every parent before its children
    Rules *rules; // NULL if there are none; see rules.h
} Space;

// The keys of one parameter.
extern const Setting parameter_settings[];

// Reads an experiment's "space", borrowing from `json`. Free the space even after a failure.
bool space_parse(Space *space, const cJSON *json, Error *error);
// Release 0.1.0 passed a whole number as 1.0 in a list of numbers with a fraction, and otherwise as
// 1, however it was written. Respells the choices so, in the borrowed JSON, for a store that it
// began. Returns the name of a parameter that this changed, or NULL.
const char *space_respell_as_released(const Space *space);
void space_free(Space *space);

// The parameter's position, or -1.
int space_find(const Space *space, const char *name);
// Raises text_unknown's error among the parameters' names.
bool space_unknown(const Space *space, const char *name, Error *error);

// How many values it can take: infinity for a continuous float.
double parameter_levels(const Parameter *parameter);
// A discrete parameter's value number `level`, counted from 0.
double parameter_level(const Parameter *parameter, double level);
// Maps the range onto [0, 1], through the logarithm if `log`. Each discrete value maps into its own
// cell. A number outside the range, from a search that was narrowed, maps outside [0, 1].
double parameter_to_unit(const Parameter *parameter, double value);
// The allowed value whose cell holds `unit`, which is clamped to [0, 1].
double parameter_from_unit(const Parameter *parameter, double unit);
// The value as users write it; null for NaN. The caller deletes it.
ALLOCATES cJSON *parameter_to_json(const Parameter *parameter, double value);
// False for a wrong type or a choice that is not listed. Numbers may lie outside the range. 1
// stands for the choice 1.0, and the reverse, unless both are listed.
bool parameter_from_json(const Parameter *parameter, const cJSON *json, double *value);
// Whether the parameter can take exactly this value.
bool parameter_allows(const Parameter *parameter, double value);
// The allowed value that is nearest to this one.
double parameter_nearest(const Parameter *parameter, double value);
// Whether it is a float, or a list of numbers that are not all whole.
bool parameter_is_real(const Parameter *parameter);

// Whether its conditions hold. The parents' entries must already be NaN where inactive.
bool space_is_active(const Space *space, const double *config, int parameter);
// From one coordinate for each parameter, with the inactive ones set to NaN.
void space_from_unit(const Space *space, const double *unit, double *config);
// A random configuration that keeps the rules.
void space_sample(const Space *space, Rng *rng, double *config);
// Whether every value is allowed, or is its number's "default", and every rule holds.
bool space_allows(const Space *space, const double *config);
bool space_equal(const Space *space, const double *a, const double *b);

// An object of the active parameters. The caller deletes it.
ALLOCATES cJSON *space_to_json(const Space *space, const double *config);
// Gives stored parameters the types that their trial got, which a store of format 1 did not keep.
void space_restore_types(const Space *space, cJSON *parameters);
// Adds each active parameter that is missing and has a default. False if there was none.
bool space_add_defaults(const Space *space, cJSON *parameters);
// Fails if an active parameter is missing and has no default, or fails parameter_from_json. Ignores
// other keys.
bool space_from_json(const Space *space, const cJSON *json, double *config, Error *error);
// Likewise for a finished trial. An ordinal of one value is how a parameter is held fixed, so its
// earlier values are accepted too, as position -1: outside the range, but still of use to a model.
bool space_from_result(const Space *space, const cJSON *json, double *config, Error *error);
