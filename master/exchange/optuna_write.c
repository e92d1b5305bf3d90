#include "master/exchange/optuna.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

// Optuna wants one distribution that holds every value that a parameter ever took, though the
// search's range or choices may have changed since.
typedef struct {
    cJSON *choices; // NULL for a range
    bool is_real;   // Optuna hands back a float's value as it was written, so 1 would be an int
    char *text;     // the distribution as Optuna serialises it
} OptunaDistribution;

static int find_choice(const cJSON *choices, const cJSON *value) {
    int position = 0;
    for (const cJSON *choice = choices->child; choice; choice = choice->next, position++) {
        if (json_identical(choice, value)) {
            return position;
        }
    }
    return -1;
}

static cJSON *gather_choices(const TrialSet *set, const Parameter *parameter) {
    cJSON *choices = cJSON_CreateArray();
    for (int i = 0; i < parameter->value_count; i++) {
        cJSON_AddItemToArray(choices, cJSON_Duplicate(parameter->values[i], true));
    }
    for (int i = 0; i < set->count; i++) {
        const cJSON *value = json_get(set->trials[i].parameters, parameter->name);
        if (value && find_choice(choices, value) < 0) {
            cJSON_AddItemToArray(choices, cJSON_Duplicate(value, true));
        }
    }
    return choices;
}

// Fills the attributes, and returns the class.
static const char *describe_range(const TrialSet *set, const Parameter *parameter,
                                  cJSON *attributes) {
    double low = parameter->low;
    double high = parameter->high;
    bool whole = parameter->type == PARAMETER_INT;
    bool stepped = parameter->step > 0 && !parameter->log;
    for (int i = 0; i < set->count; i++) {
        double value = cJSON_GetNumberValue(json_get(set->trials[i].parameters, parameter->name));
        if (!isnan(value)) {
            low = fmin(low, value);
            high = fmax(high, value);
            whole = whole && value == rint(value);
            stepped = stepped && parameter_allows(parameter, value);
        }
    }
    cJSON_AddNumberToObject(attributes, "low", low);
    cJSON_AddNumberToObject(attributes, "high", high);
    cJSON_AddBoolToObject(attributes, "log", parameter->log && low > 0);
    if (stepped) {
        cJSON_AddNumberToObject(attributes, "step", parameter->step);
    }
    return whole ? "IntDistribution" : "FloatDistribution";
}

static OptunaDistribution make_distribution(const TrialSet *set, const Parameter *parameter) {
    OptunaDistribution distribution = {0};
    cJSON *attributes = cJSON_CreateObject();
    const char *name = "CategoricalDistribution";
    if (parameter->value_count > 0) {
        distribution.choices = gather_choices(set, parameter);
        cJSON_AddItemReferenceToObject(attributes, "choices", distribution.choices);
    } else {
        name = describe_range(set, parameter, attributes);
        distribution.is_real = text_equal(name, "FloatDistribution");
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", name);
    cJSON_AddItemToObject(json, "attributes", attributes);
    distribution.text = json_print(json);
    cJSON_Delete(json);
    return distribution;
}

static cJSON *begin_operation(int code) {
    cJSON *operation = cJSON_CreateObject();
    cJSON_AddNumberToObject(operation, "op_code", code);
    cJSON_AddStringToObject(operation, "worker_id", "wfhps");
    if (code != OPTUNA_CREATE_STUDY) {
        cJSON_AddNumberToObject(operation, "study_id", 0);
    }
    return operation;
}

static void end_operation(FILE *out, cJSON *operation) {
    char *line = json_print(operation);
    fprintf(out, "%s\n", line);
    free(line);
    cJSON_Delete(operation);
}

static void write_study(FILE *out, const Experiment *experiment) {
    cJSON *creation = begin_operation(OPTUNA_CREATE_STUDY);
    cJSON *naming = begin_operation(OPTUNA_SET_STUDY_SYSTEM_ATTRIBUTE);
    cJSON_AddStringToObject(creation, "study_name", experiment->name);
    cJSON *directions = cJSON_AddArrayToObject(creation, "directions");
    cJSON *names =
        cJSON_AddArrayToObject(cJSON_AddObjectToObject(naming, "system_attr"), OPTUNA_METRIC_NAMES);
    for (int i = 0; i < experiment->goals.objective_count; i++) {
        const Objective *objective = &experiment->goals.objectives[i];
        int direction = objective->maximize ? OPTUNA_MAXIMIZE : OPTUNA_MINIMIZE;
        cJSON_AddItemToArray(directions, cJSON_CreateNumber(direction));
        cJSON_AddItemToArray(names, cJSON_CreateString(objective->metric));
    }
    end_operation(out, creation);
    end_operation(out, naming);
}

// Local time with no offset is the one form that every version of Optuna reads.
static void add_time(cJSON *operation, const char *key, double wall) {
    time_t whole = (time_t)wall;
    struct tm local;
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", localtime_r(&whole, &local));
    char *text = text_format("%s.%06d", date, (int)((wall - (double)whole) * 1e6));
    cJSON_AddStringToObject(operation, key, text);
    free(text);
}

static void add_parameters(cJSON *operation, const Space *space,
                           const OptunaDistribution *distributions, const TrialRecord *trial) {
    cJSON *values = cJSON_AddObjectToObject(operation, "params");
    cJSON *texts = cJSON_AddObjectToObject(operation, "distributions");
    for (int i = 0; i < space->count; i++) {
        const char *name = space->parameters[i].name;
        const cJSON *value = json_get(trial->parameters, name);
        const cJSON *choices = distributions[i].choices;
        if (choices ? value != NULL : cJSON_IsNumber(value)) {
            double number = choices ? find_choice(choices, value) : value->valuedouble;
            cJSON_AddItemToObject(values, name,
                                  distributions[i].is_real ? json_real(number)
                                                           : cJSON_CreateNumber(number));
            cJSON_AddStringToObject(texts, name, distributions[i].text);
        }
    }
}

static void add_outcomes(cJSON *operation, const Goals *goals, const TrialRecord *trial) {
    bool valued = trial->state != TRIAL_FAILED;
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        valued = valued && (!isnan(trial->outcomes[i]) ||
                            (i >= goals->objective_count && trial->state == TRIAL_PRUNED));
    }
    int state = valued ? OPTUNA_COMPLETE : OPTUNA_FAILED;
    cJSON_AddNumberToObject(operation, "state",
                            trial->state == TRIAL_PRUNED ? OPTUNA_PRUNED : state);
    if (valued) {
        cJSON *values = cJSON_AddArrayToObject(operation, "values");
        for (int i = 0; i < goals->objective_count; i++) {
            cJSON_AddItemToArray(values, json_real(trial->outcomes[i]));
        }
    }
    cJSON *system = cJSON_AddObjectToObject(operation, "system_attrs");
    if (trial->reason) {
        cJSON_AddStringToObject(system, "fail_reason", trial->reason);
    }
    if (goals->constraint_count > 0 && valued && trial->state == TRIAL_COMPLETE) {
        // Optuna's constraints hold at or below zero.
        cJSON *excesses = cJSON_AddArrayToObject(system, "constraints");
        for (int i = 0; i < goals->constraint_count; i++) {
            double value = trial->outcomes[goals->objective_count + i];
            double excess =
                fmax(goals->constraints[i].min - value, value - goals->constraints[i].max);
            cJSON_AddItemToArray(excesses, cJSON_CreateNumber(excess));
        }
    }
}

typedef struct {
    const TrialSet *set;
    Results *results;
    FILE *out;
    OptunaDistribution distributions[SPACE_MAX_PARAMETERS];
    int next;     // the position of the first trial not yet written
    cJSON *curve; // its steps so far
} JournalWriter;

static void write_trial(JournalWriter *journal, const TrialRecord *trial) {
    const TrialSet *set = journal->set;
    cJSON *operation = begin_operation(OPTUNA_CREATE_TRIAL);
    add_time(operation, "datetime_start", trial->started);
    add_time(operation, "datetime_complete", trial->finished);
    add_parameters(operation, &set->experiment->space, journal->distributions, trial);
    add_outcomes(operation, &set->experiment->goals, trial);
    cJSON *attributes = results_attributes(journal->results, trial->number);
    cJSON_AddItemToObject(operation, "user_attrs", attributes);
    json_set(attributes, "wfhps_trial", cJSON_CreateNumber(trial->number));
    for (int i = 0; i < set->metric_count; i++) {
        if (!isnan(trial->metrics[i])) {
            json_set(attributes, set->metric_names[i], cJSON_CreateNumber(trial->metrics[i]));
        }
    }
    cJSON_AddItemToObject(operation, "intermediate_values", journal->curve);
    journal->curve = cJSON_CreateObject();
    end_operation(journal->out, operation);
}

static void write_trials_before(JournalWriter *journal, int number) {
    const TrialSet *set = journal->set;
    for (; journal->next < set->count && set->trials[journal->next].number < number;
         journal->next++) {
        if (trial_is_exported(&set->trials[journal->next])) {
            write_trial(journal, &set->trials[journal->next]);
        }
    }
}

static void add_step(void *context, int number, int step, double value) {
    JournalWriter *journal = context;
    write_trials_before(journal, number);
    if (trial_is_exported(trial_set_find(journal->set, number))) {
        cJSON_AddItemToObject(journal->curve, text_number(step).text, json_real(value));
    }
}

bool optuna_write(const TrialSet *set, Results *results, FILE *out, Error *error) {
    const Space *space = &set->experiment->space;
    const Goals *goals = &set->experiment->goals;
    JournalWriter journal = {
        .set = set, .results = results, .out = out, .curve = cJSON_CreateObject()};
    for (int i = 0; i < space->count; i++) {
        journal.distributions[i] = make_distribution(set, &space->parameters[i]);
    }
    write_study(out, set->experiment);
    // Optuna keeps learning curves only for a single objective.
    bool ok = goals->objective_count > 1 ||
              results_each_step(results, goals->objectives[0].metric, add_step, &journal, error);
    write_trials_before(&journal, INT32_MAX);
    for (int i = 0; i < space->count; i++) {
        cJSON_Delete(journal.distributions[i].choices);
        free(journal.distributions[i].text);
    }
    cJSON_Delete(journal.curve);
    return ok;
}
