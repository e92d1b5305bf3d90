#include "master/store/front.h"

#include "common/statistics/pareto.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Writes the point just past the end, and returns it.
static double *stage_point(StoredFront *front, const Goals *goals, int trial,
                           const double *outcomes) {
    size_t width = goals->objective_count + 1;
    front->points =
        memory_reserve(front->points, &front->capacity, (front->count + 1) * width, sizeof(double));
    double *point = front->points + front->count * width;
    point[0] = trial;
    for (int i = 0; i < goals->objective_count; i++) {
        point[i + 1] = goals_loss(goals, outcomes, i);
    }
    return point;
}

static void insert_member(Database *database, double leader, int trial) {
    sqlite3_stmt *insert = database_prepare(database, "INSERT INTO _front VALUES (?, ?)", NULL);
    sqlite3_bind_int(insert, 1, (int)leader);
    sqlite3_bind_int(insert, 2, trial);
    database_step(database, insert);
}

static void delete_members(Database *database, double leader) {
    sqlite3_stmt *removal = database_prepare(database, "DELETE FROM _front WHERE leader = ?", NULL);
    sqlite3_bind_int(removal, 1, (int)leader);
    database_step(database, removal);
}

bool front_admits(const Goals *goals, const double *outcomes) {
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        if (!isfinite(outcomes[i])) {
            return false;
        }
    }
    return goals_feasible(goals, outcomes);
}

void front_offer(StoredFront *front, Database *database, const Goals *goals, int trial,
                 const double *outcomes) {
    if (!front_admits(goals, outcomes)) {
        return;
    }
    size_t width = goals->objective_count + 1;
    const double *offered = stage_point(front, goals, trial, outcomes);
    int kept = 0;
    for (int i = 0; i < front->count; i++) {
        const double *point = front->points + i * width;
        // No point of a front dominates another, so nothing has been removed before either return.
        ParetoRelation relation = pareto_compare(offered + 1, point + 1, goals->objective_count);
        if (relation == PARETO_WORSE) {
            return;
        }
        if (relation == PARETO_EQUAL) {
            insert_member(database, point[0], trial);
            return;
        }
        if (relation == PARETO_BETTER) {
            delete_members(database, point[0]);
        } else if (kept++ < i) {
            memcpy(front->points + (kept - 1) * width, point, width * sizeof(double));
        }
    }
    memmove(front->points + kept * width, offered, width * sizeof(double));
    front->count = kept + 1;
    insert_member(database, trial, trial);
}

// Rows of a trial's number and outcomes.
static sqlite3_stmt *select_outcomes(Database *database, const Fields *fields, const Goals *goals,
                                     const char *condition) {
    const FieldList *metrics = &fields->of[FIELD_METRIC];
    sqlite3_str *sql = sqlite3_str_new(database->handle);
    sqlite3_str_appendall(sql, "SELECT trial");
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        sqlite3_str_appendf(sql, ", f%d", fields_id(metrics, goals_outcome_metric(goals, i)));
    }
    sqlite3_str_appendf(sql, " FROM _trials WHERE %s", condition);
    char *text = memory_check(sqlite3_str_finish(sql));
    sqlite3_stmt *rows = database_prepare(database, text, NULL);
    sqlite3_free(text);
    return rows;
}

static bool step_outcomes(Database *database, sqlite3_stmt *rows, int *trial, double *outcomes) {
    if (!database_step(database, rows)) {
        return false;
    }
    *trial = sqlite3_column_int(rows, 0);
    for (int i = 1; i < sqlite3_column_count(rows); i++) {
        outcomes[i - 1] = column_number(rows, i);
    }
    return true;
}

void front_rebuild(StoredFront *front, Database *database, const Fields *fields,
                   const Goals *goals) {
    front->count = 0;
    database_run(database, "DELETE FROM _front");
    sqlite3_stmt *rows =
        select_outcomes(database, fields, goals, "state = 'complete' AND NOT excluded");
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS] = {0};
    for (int trial; step_outcomes(database, rows, &trial, outcomes);) {
        front_offer(front, database, goals, trial, outcomes);
    }
}

void front_load(StoredFront *front, Database *database, const Fields *fields, const Goals *goals) {
    front->count = 0;
    sqlite3_stmt *rows =
        select_outcomes(database, fields, goals, "trial IN (SELECT leader FROM _front)");
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS] = {0};
    for (int trial; step_outcomes(database, rows, &trial, outcomes); front->count++) {
        stage_point(front, goals, trial, outcomes);
    }
}

void front_free(StoredFront *front) {
    free(front->points);
}
