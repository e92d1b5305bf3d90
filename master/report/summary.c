#include "master/report/summary.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "master/confirm/contest_print.h"
#include "master/confirm/stored_contest.h"
#include "master/report/trial_rows.h"
#include "master/results/results_private.h"
#include "master/store/parameter_columns.h"

#include <math.h>
#include <stdlib.h>

enum { FRONT_ROWS = 20 };

// The columns that answer the question: the outcomes, then the parameters. A long front is thinned
// evenly, keeping both ends.
static char *select_answer(const Results *results, int size) {
    const Experiment *experiment = results->experiment;
    const Goals *goals = &experiment->goals;
    const FieldList *metrics = &results->fields.of[FIELD_METRIC];
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql, "SELECT trial");
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *metric = goals_outcome_metric(goals, i);
        bool repeated = false;
        for (int j = 0; j < i; j++) {
            repeated = repeated || text_equal(metric, goals_outcome_metric(goals, j));
        }
        if (!repeated) {
            sqlite3_str_appendf(sql, ", f%d AS \"%w\"", fields_id(metrics, metric), metric);
        }
    }
    cJSON *columns = parameter_column_names(&results->fields, goals);
    const StoreField *field = results->fields.of[FIELD_PARAMETER].items;
    for (const cJSON *column = columns->child; column; column = column->next, field++) {
        if (space_find(&experiment->space, field->name) >= 0 || experiment->space.count == 0) {
            sqlite3_str_appendf(sql, ", f%d AS \"%w\"", field->id, column->valuestring);
        }
    }
    cJSON_Delete(columns);
    sqlite3_str_appendf(
        sql,
        " FROM (SELECT row_number() OVER (ORDER BY f%d %s, trial) - 1 AS place, * "
        "FROM _front CROSS JOIN _trials USING (trial)) AS ranked WHERE ranked.place IN (0",
        fields_id(metrics, goals->objectives[0].metric),
        goals->objectives[0].maximize ? "DESC" : "ASC");
    for (int i = 1; goals->objective_count > 1 && i < FRONT_ROWS; i++) {
        sqlite3_str_appendf(sql, ", %lld", (long long)i * (size - 1) / (FRONT_ROWS - 1));
    }
    sqlite3_str_appendall(sql, ") ORDER BY ranked.place");
    return memory_check(sqlite3_str_finish(sql));
}

static void print_baseline(const Results *results, FILE *out, RowFormat format) {
    const Goals *goals = &results->experiment->goals;
    char *text;
    size_t length;
    FILE *line = text_stream(&text, &length);
    bool classifies = metrics_has(&results->data.baseline, "accuracy");
    const char *label = classifies ? "Baseline (always the majority class):" : "Baseline:";
    int shown = 0;
    for (int i = 0; i < goals->objective_count; i++) {
        const char *metric = goals->objectives[i].metric;
        double value = metrics_get(&results->data.baseline, metric);
        if (!isnan(value)) {
            fprintf(line, "%s %s %.4g", shown++ ? "," : label, metric, value);
        }
    }
    fclose(line);
    if (shown > 0) {
        rows_remark(out, format, "%s", text);
    }
    free(text);
}

static int count_front(Results *results) {
    double size = database_number(results->database, "SELECT count(*) FROM _front");
    if (size == 0) {
        log_note("%s has no complete trial%s", results_path(results),
                 results->experiment->goals.constraint_count ? " that meets the constraints" : "");
    }
    return size > 0 ? (int)size : 0;
}

bool summary_print(Results *results, FILE *out, RowFormat format, Error *error) {
    const Goals *goals = &results->experiment->goals;
    int size = count_front(results);
    if (size == 0) {
        return database_check(results->database, error);
    }
    char *sql = select_answer(results, size);
    bool ok = trial_rows_print(results, sql, out, format, error);
    sqlite3_free(sql);
    if (ok && goals->objective_count > 1 && size > FRONT_ROWS) {
        rows_remark(out, format, "These are %d of the front's %d trials; `wfhps pareto` shows all.",
                    FRONT_ROWS, size);
    }
    if (ok) {
        print_baseline(results, out, format);
    }
    return ok;
}

// The search may have gone on since. 0 if its best trial was run again, or it has none.
static int unconfirmed_best(Results *results, const Contest *contest) {
    int best = 0;
    Error none;
    results_top(results, &best, 1, &none);
    for (int i = 0; i < contest->count; i++) {
        best = contest->contenders[i].trial == best ? 0 : best;
    }
    return best;
}

char *summary_of_confirmations(Results *results) {
    Contest contest = stored_contest_read(results);
    char *mention = contest_mention(&contest);
    int best = mention ? unconfirmed_best(results, &contest) : 0;
    contest_free(&contest);
    if (best > 0) {
        char *longer =
            text_format("%s The search's best, trial %d, has not been run again.", mention, best);
        free(mention);
        return longer;
    }
    return mention;
}

bool summary_print_best(Results *results, FILE *out, RowFormat format, Error *error) {
    count_front(results);
    bool has_folders =
        database_number(results->database, "SELECT count(*) FROM best CROSS JOIN _attributes a ON "
                                           "a.trial = best.trial AND a.name = 'dir'") > 0;
    const char *sql =
        has_folders
            ? "SELECT * FROM (SELECT *, (SELECT value FROM "
              "_attributes a WHERE a.trial = best.trial AND a.name = 'dir') AS dir FROM best)"
            : "SELECT * FROM best";
    if (!trial_rows_print(results, sql, out, format, error)) {
        return false;
    }
    char *mention = summary_of_confirmations(results);
    if (mention) {
        log_note("%s", mention);
    }
    free(mention);
    return true;
}

bool summary_print_pareto(Results *results, FILE *out, RowFormat format, Error *error) {
    count_front(results);
    return trial_rows_print(results, "SELECT * FROM pareto", out, format, error);
}
