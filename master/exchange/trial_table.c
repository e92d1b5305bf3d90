#include "master/exchange/trial_table.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/exchange/cell_value.h"
#include "master/exchange/deephyper.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// How a program names its columns.
typedef struct {
    const char *parameter, *metric; // what stands before the name
    const char *objective;          // the column of a lone objective without a name, or NULL
    const char *objectives;         // what stands before the position of each of several
} TableDialect;

static const TableDialect deephyper = {"p:", "m:", "objective", "objective_"};
static const TableDialect optuna = {"params_", "user_attrs_", "value", "values_"};
static const TableDialect plain = {"", "", NULL, NULL};
// What scikit-learn, Ray Tune and MLflow put before a parameter's name in a plain table.
static const char *const other_prefixes[] = {"param_", "config/", "params."};

typedef struct {
    int column;
    double sign;
} OutcomeColumn;

// Columns are -1 where the file has none.
typedef struct {
    Table *table;
    const TableDialect *dialect;
    const Experiment *experiment;
    int parameters[SPACE_MAX_PARAMETERS];
    int state; // for DeepHyper its first objective, which shows whether a trial failed
    int submitted, gathered;
    OutcomeColumn outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
} TrialTable;

static int find_column(const Table *table, const char *prefix, const char *name) {
    char *full = text_format("%s%s", prefix, name);
    int column = table_find(table, full);
    free(full);
    return column;
}

static bool has_prefix(const char *name, const char *prefix) {
    return strncasecmp(name, prefix, strlen(prefix)) == 0;
}

static const TableDialect *recognise_dialect(const Table *table) {
    for (int i = 0; i < table_column_count(table); i++) {
        const char *name = table_column_name(table, i);
        if (has_prefix(name, deephyper.parameter)) {
            return &deephyper;
        }
        if (has_prefix(name, optuna.parameter) && table_find(table, "number") >= 0) {
            return &optuna;
        }
    }
    return &plain;
}

static int find_objective(const TrialTable *reader, int position) {
    const TableDialect *dialect = reader->dialect;
    if (!dialect->objective) {
        return -1;
    }
    int column = find_column(reader->table, dialect->objectives, text_number(position).text);
    return column < 0 && position == 0 ? table_find(reader->table, dialect->objective) : column;
}

static int find_named_metric(const TrialTable *reader, const char *metric) {
    int column = -1;
    if (reader->dialect == &optuna) {
        column = find_column(reader->table, optuna.objectives, metric);
        column = column >= 0 ? column : find_column(reader->table, "value_", metric);
    }
    return column >= 0 ? column : find_column(reader->table, reader->dialect->metric, metric);
}

static OutcomeColumn find_by_position(const TrialTable *reader, int outcome) {
    const Goals *goals = &reader->experiment->goals;
    int count = 0;
    while (find_objective(reader, count) >= 0) {
        count++;
    }
    if (outcome >= count || count != goals->objective_count) {
        return (OutcomeColumn){-1, 1};
    }
    const Objective *objective = &goals->objectives[outcome];
    int column = find_objective(reader, outcome);
    const char *name = table_column_name(reader->table, column);
    if (reader->dialect == &optuna && !table_same_name(name, objective->metric)) {
        log_note("%s: its column %s is taken for \"%s\"; the file does not say which way it goes",
                 table_name(reader->table), name, objective->metric);
    }
    return (OutcomeColumn){column, reader->dialect == &deephyper && !objective->maximize ? -1 : 1};
}

static bool find_outcome(TrialTable *reader, int outcome, Error *error) {
    const Goals *goals = &reader->experiment->goals;
    const char *metric = goals_outcome_metric(goals, outcome);
    OutcomeColumn *found = &reader->outcomes[outcome];
    for (int earlier = 0; earlier < outcome; earlier++) {
        if (text_equal(metric, goals_outcome_metric(goals, earlier))) {
            *found = reader->outcomes[earlier];
            return true;
        }
    }
    int column = find_named_metric(reader, metric);
    *found = column >= 0 ? (OutcomeColumn){column, 1} : find_by_position(reader, outcome);
    bool is_timed =
        text_equal(metric, "seconds") && reader->submitted >= 0 && reader->gathered >= 0;
    if (found->column >= 0 || is_timed) {
        return true;
    }
    const char *why = reader->dialect == &plain
                          ? " for the objective"
                          : ", and the file has another number of objectives than the experiment";
    return table_fail(reader->table, error, "there is no column %s%s%s", reader->dialect->metric,
                      metric, outcome < goals->objective_count ? why : " for the constraint on it");
}

static int find_parameter(const TrialTable *reader, const char *name) {
    if (reader->dialect != &plain) {
        return find_column(reader->table, reader->dialect->parameter, name);
    }
    int column = -1;
    for (int i = 0; column < 0 && i < COUNT_OF(other_prefixes); i++) {
        char *full = text_format("%s%s", other_prefixes[i], name);
        column =
            space_find(&reader->experiment->space, full) < 0 ? table_find(reader->table, full) : -1;
        free(full);
    }
    return column >= 0 ? column : table_find(reader->table, name);
}

static bool find_columns(TrialTable *reader, Error *error) {
    const Space *space = &reader->experiment->space;
    reader->dialect = recognise_dialect(reader->table);
    reader->state = reader->dialect == &deephyper ? find_objective(reader, 0)
                                                  : table_find(reader->table, "state");
    reader->submitted = table_find(reader->table, "m:timestamp_submit");
    reader->gathered = table_find(reader->table, "m:timestamp_gather");
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        int column = reader->parameters[i] = find_parameter(reader, parameter->name);
        if (column < 0 && parameter->condition_count == 0 && !parameter->earlier) {
            return table_fail(reader->table, error, "there is no column %s%s",
                              reader->dialect->parameter, parameter->name);
        }
        reader->state = column == reader->state ? -1 : reader->state;
    }
    for (int i = 0; i < goals_outcome_count(&reader->experiment->goals); i++) {
        if (!find_outcome(reader, i, error)) {
            return false;
        }
    }
    return true;
}

// Any column may be a parameter of a space that is yet to be learned.
static void read_undeclared(TrialTable *reader, cJSON *parameters) {
    for (int column = 0; column < table_column_count(reader->table); column++) {
        const char *name = table_column_name(reader->table, column);
        if (has_prefix(name, reader->dialect->parameter)) {
            name += strlen(reader->dialect->parameter);
            json_set(parameters, name, cell_value(reader->table, column));
        }
        for (int i = 0; reader->dialect == &plain && i < COUNT_OF(other_prefixes); i++) {
            if (has_prefix(name, other_prefixes[i])) {
                json_set(parameters, name + strlen(other_prefixes[i]),
                         cell_value(reader->table, column));
            }
        }
    }
}

static bool read_parameters(TrialTable *reader, cJSON *parameters, Error *error) {
    if (experiment_learns_space(reader->experiment)) {
        read_undeclared(reader, parameters);
    }
    const Space *space = &reader->experiment->space;
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        int column = reader->parameters[i];
        double number;
        if (column < 0) {
            continue;
        }
        if (parameter->value_count > 0) {
            json_set(parameters, parameter->name, cell_choice(reader->table, column, parameter));
        } else if (!table_number(reader->table, column, &number, error)) {
            return false;
        } else if (isfinite(number)) {
            cJSON_AddNumberToObject(parameters, parameter->name, number);
        }
    }
    return true;
}

static bool read_deephyper_state(const TrialTable *reader, TrialState *state, Error *error) {
    const char *text = table_text(reader->table, reader->state);
    if (*text != 'F' && *text != 'f') {
        double value;
        return table_number(reader->table, reader->state, &value, error);
    }
    *state = strcasecmp(text, DEEPHYPER_INFEASIBLE) == 0 ? TRIAL_COMPLETE : TRIAL_FAILED;
    *state = strcasecmp(text, DEEPHYPER_PRUNED) == 0 ? TRIAL_PRUNED : *state;
    return true;
}

static bool read_state(const TrialTable *reader, TrialState *state, Error *error) {
    // Ours, Optuna's, and those of Weights & Biases.
    static const struct {
        const char *word;
        TrialState state;
    } words[] = {
        {"complete", TRIAL_COMPLETE}, {"completed", TRIAL_COMPLETE},  {"finished", TRIAL_COMPLETE},
        {"pruned", TRIAL_PRUNED},     {"failed", TRIAL_FAILED},       {"fail", TRIAL_FAILED},
        {"crashed", TRIAL_FAILED},    {"running", TRIAL_RUNNING},     {"waiting", TRIAL_RUNNING},
        {"killed", TRIAL_RUNNING},    {"interrupted", TRIAL_RUNNING},
    };
    *state = TRIAL_COMPLETE;
    if (reader->state < 0) {
        return true;
    }
    if (reader->dialect == &deephyper) {
        return read_deephyper_state(reader, state, error);
    }
    const char *text = table_text(reader->table, reader->state);
    for (int i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i].word) == 0) {
            *state = words[i].state;
            return true;
        }
    }
    return table_fail(reader->table, error,
                      "the state \"%.40s\" is not complete, pruned, failed or running", text);
}

static bool read_outcome(TrialTable *reader, int outcome, double *value, Error *error) {
    int column = reader->outcomes[outcome].column;
    double start = 0;
    bool ok = column >= 0 ? table_number(reader->table, column, value, error)
                          : table_number(reader->table, reader->gathered, value, error) &&
                                table_number(reader->table, reader->submitted, &start, error);
    *value = reader->outcomes[outcome].sign * *value - start;
    return ok;
}

static bool read_row(TrialTable *reader, Importer *importer, Error *error) {
    const Goals *goals = &reader->experiment->goals;
    StoredTrial trial = {.parameters = cJSON_CreateObject()};
    bool ok =
        read_state(reader, &trial.state, error) && read_parameters(reader, trial.parameters, error);
    for (int i = 0; ok && trial.state != TRIAL_FAILED && i < goals_outcome_count(goals); i++) {
        double value = NAN;
        ok = read_outcome(reader, i, &value, error);
        metrics_set(&trial.metrics, goals_outcome_metric(goals, i), value);
    }
    if (ok) {
        importer_add(importer, &trial);
    }
    stored_trial_free(&trial);
    return ok;
}

bool trial_table_read(Importer *importer, const char *path, Error *error) {
    const Experiment *experiment = importer->experiment;
    const char *objective = experiment->goals.objectives[0].metric;
    const char *const header_names[] = {
        objective,
        "objective",
        "objective_0",
        "number",
        experiment->space.count > 0 ? experiment->space.parameters[0].name : NULL,
        NULL};
    TrialTable reader = {.experiment = experiment};
    reader.table = table_open(path, &(TableOptions){.header_names = header_names}, error);
    if (!reader.table) {
        return error_context(error, "expected a store, an Optuna storage, or a CSV file with a "
                                    "column for each parameter and metric");
    }
    bool ok = find_columns(&reader, error);
    for (TableStep step; ok && (step = table_next(reader.table, error)) != TABLE_END;) {
        ok = step == TABLE_ROW && read_row(&reader, importer, error);
    }
    table_close(reader.table);
    return ok;
}
