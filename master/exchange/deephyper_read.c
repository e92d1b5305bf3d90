#include "master/exchange/deephyper.h"

#include "common/base/text.h"
#include "common/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

// Columns are -1 where the file has none.
typedef struct {
    Table *table;
    const Experiment *experiment;
    int parameters[SPACE_MAX_PARAMETERS];
    int objective; // the file's first, which shows whether a trial failed
    int submitted, gathered;
    struct {
        int column;
        double sign;
    } outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
} DeepHyperReader;

static int find_column(const Table *table, const char *prefix, const char *name) {
    char *full = text_format("%s%s", prefix, name);
    int column = table_find(table, full);
    free(full);
    return column;
}

static int find_objective(const Table *table, int position) {
    int column = find_column(table, "objective_", text_number(position).text);
    return column < 0 && position == 0 ? table_find(table, "objective") : column;
}

// By name among the metadata, or else by position among the objectives.
static bool find_outcome(DeepHyperReader *reader, int outcome, Error *error) {
    const Goals *goals = &reader->experiment->goals;
    const char *metric = goals_outcome_metric(goals, outcome);
    for (int earlier = 0; earlier < outcome; earlier++) {
        if (text_equal(metric, goals_outcome_metric(goals, earlier))) {
            reader->outcomes[outcome] = reader->outcomes[earlier];
            return true;
        }
    }
    int count = 0;
    while (find_objective(reader->table, count) >= 0) {
        count++;
    }
    int column = find_column(reader->table, "m:", metric);
    reader->outcomes[outcome].sign = 1;
    if (column < 0 && outcome < count && count == goals->objective_count) {
        column = find_objective(reader->table, outcome);
        reader->outcomes[outcome].sign = goals->objectives[outcome].maximize ? 1 : -1;
    }
    reader->outcomes[outcome].column = column;
    bool is_timed =
        text_equal(metric, "seconds") && reader->submitted >= 0 && reader->gathered >= 0;
    if (column >= 0 || is_timed) {
        return true;
    }
    return table_fail(reader->table, error, "there is no column m:%s%s", metric,
                      outcome < goals->objective_count
                          ? ", and the file has another number of objectives than the experiment"
                          : " for the constraint on it");
}

static bool find_columns(DeepHyperReader *reader, Error *error) {
    const Space *space = &reader->experiment->space;
    reader->objective = find_objective(reader->table, 0);
    reader->submitted = table_find(reader->table, "m:timestamp_submit");
    reader->gathered = table_find(reader->table, "m:timestamp_gather");
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        reader->parameters[i] = find_column(reader->table, "p:", parameter->name);
        if (reader->parameters[i] < 0 && parameter->condition_count == 0) {
            return table_fail(reader->table, error, "there is no column p:%s", parameter->name);
        }
    }
    for (int i = 0; i < goals_outcome_count(&reader->experiment->goals); i++) {
        if (!find_outcome(reader, i, error)) {
            return false;
        }
    }
    return true;
}

// A cell has no type, so it is whichever choice it spells.
static cJSON *read_choice(Table *table, int column, const Parameter *parameter) {
    const char *text = table_text(table, column);
    Error ignored;
    double number;
    bool is_number = table_number(table, column, &number, &ignored) && isfinite(number);
    const cJSON *near = NULL;
    for (int i = 0; i < parameter->value_count; i++) {
        const cJSON *choice = parameter->values[i];
        if (cJSON_IsNumber(choice)) {
            near = is_number && number == choice->valuedouble ? choice : near;
            continue;
        }
        const char *spelling = cJSON_IsTrue(choice) ? "true" : "false";
        spelling = cJSON_IsString(choice) ? choice->valuestring : spelling;
        if (text_equal(spelling, text)) {
            return cJSON_Duplicate(choice, true);
        }
        // Our own export puts an apostrophe before what a spreadsheet would take for a formula.
        near = strcasecmp(spelling, text + (*text == '\'')) == 0 ? choice : near;
    }
    return near ? cJSON_Duplicate(near, true) : cJSON_CreateString(text);
}

static bool read_parameters(DeepHyperReader *reader, cJSON *parameters, Error *error) {
    const Space *space = &reader->experiment->space;
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        int column = reader->parameters[i];
        double number;
        if (column < 0) {
            continue;
        }
        if (parameter->value_count > 0) {
            cJSON_AddItemToObject(parameters, parameter->name,
                                  read_choice(reader->table, column, parameter));
        } else if (!table_number(reader->table, column, &number, error)) {
            return false;
        } else if (isfinite(number)) {
            cJSON_AddNumberToObject(parameters, parameter->name, number);
        }
    }
    return true;
}

static bool read_state(const DeepHyperReader *reader, TrialState *state, Error *error) {
    const char *text = table_text(reader->table, reader->objective);
    if (*text != 'F' && *text != 'f') {
        double value;
        *state = TRIAL_COMPLETE;
        return table_number(reader->table, reader->objective, &value, error);
    }
    *state = strcasecmp(text, DEEPHYPER_INFEASIBLE) == 0 ? TRIAL_COMPLETE : TRIAL_FAILED;
    *state = strcasecmp(text, DEEPHYPER_PRUNED) == 0 ? TRIAL_PRUNED : *state;
    return true;
}

static bool read_outcome(DeepHyperReader *reader, int outcome, double *value, Error *error) {
    int column = reader->outcomes[outcome].column;
    double start = 0;
    bool ok = column >= 0 ? table_number(reader->table, column, value, error)
                          : table_number(reader->table, reader->gathered, value, error) &&
                                table_number(reader->table, reader->submitted, &start, error);
    *value = reader->outcomes[outcome].sign * *value - start;
    return ok;
}

static bool read_row(DeepHyperReader *reader, Importer *importer, Error *error) {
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

bool deephyper_read(Importer *importer, const char *path, Error *error) {
    static const char *const header_names[] = {"objective", "objective_0", NULL};
    DeepHyperReader reader = {.experiment = importer->experiment};
    reader.table = table_open(path, &(TableOptions){.header_names = header_names}, error);
    if (!reader.table) {
        return error_context(error,
                             "expected DeepHyper's results.csv, an Optuna journal or a store");
    }
    bool ok = find_columns(&reader, error);
    for (TableStep step; ok && (step = table_next(reader.table, error)) != TABLE_END;) {
        ok = step == TABLE_ROW && read_row(&reader, importer, error);
    }
    table_close(reader.table);
    return ok;
}
