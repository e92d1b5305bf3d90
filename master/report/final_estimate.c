#include "master/report/final_estimate.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_TERMS = 4, MAX_COMPLETE = 300, MAX_CATEGORIES = 8, MIN_ROWS_A_TERM = 3 };

// A term must lower the leave-one-out error to this share.
static const double REQUIRED_GAIN = 0.7;

typedef struct {
    const EstimateRow *rows;
    int count, cursor;
    int *last_steps; // by row
    int *steps;      // the distinct last steps of pruned rows, ascending
    int step_count;
    int *complete; // the rows whose curves are kept
    int complete_count;
    double *values_at; // [step][complete row]; NaN if it reported none
} StepTable;

static int compare_ints(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static void take_step(void *context, int number, int step, double value) {
    StepTable *table = context;
    while (table->cursor < table->complete_count &&
           table->rows[table->complete[table->cursor]].trial->number < number) {
        table->cursor++;
    }
    const int *found = bsearch(&step, table->steps, table->step_count, sizeof(int), compare_ints);
    if (found && table->cursor < table->complete_count &&
        table->rows[table->complete[table->cursor]].trial->number == number) {
        table->values_at[(found - table->steps) * table->complete_count + table->cursor] = value;
    }
}

static StepTable read_steps(const TrialSet *set, int objective, const EstimateRow *rows,
                            int count) {
    StepTable table = {.rows = rows,
                       .count = count,
                       .last_steps = memory_new(count, sizeof(int)),
                       .steps = memory_new(count, sizeof(int)),
                       .complete = memory_new(count, sizeof(int))};
    int pruned = 0;
    for (int i = 0; i < count; i++) {
        if (rows[i].trial->state == TRIAL_PRUNED) {
            table.last_steps[i] = results_last_step(set->results, rows[i].trial->number);
            table.steps[pruned++] = table.last_steps[i];
        } else if (table.complete_count < MAX_COMPLETE) {
            // The earliest, since later ones crowd around the best.
            table.complete[table.complete_count++] = i;
        }
    }
    qsort(table.steps, pruned, sizeof(int), compare_ints);
    for (int i = 0; i < pruned; i++) {
        if (i == 0 || table.steps[i] != table.steps[table.step_count - 1]) {
            table.steps[table.step_count++] = table.steps[i];
        }
    }
    int cells = table.step_count * table.complete_count;
    table.values_at = memory_new(cells, sizeof(double));
    for (int i = 0; i < cells; i++) {
        table.values_at[i] = NAN;
    }
    Error leaves_them_out;
    if (cells > 0) {
        results_each_step(set->results, set->experiment->goals.objectives[objective].metric,
                          take_step, &table, &leaves_them_out);
    }
    return table;
}

// Forward selection by Gram-Schmidt. Each vector holds the rows to learn from, then the rows to
// predict, which follow every linear operation but enter no inner product.
typedef struct {
    int known, count;
    const float **features;
    double *residual; // for a row to predict: minus its prediction
    double *leverage;
    double *basis[MAX_TERMS + 1];
    int terms;
} ChangeRegression;

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

// Makes the term orthonormal to the basis. Returns the leave-one-out error with it added.
static double try_term(const ChangeRegression *fit, double *term) {
    for (int t = 0; t < fit->terms; t++) {
        double weight = dot(term, fit->basis[t], fit->known);
        for (int i = 0; i < fit->count; i++) {
            term[i] -= weight * fit->basis[t][i];
        }
    }
    double norm = sqrt(dot(term, term, fit->known));
    if (norm < 1e-4) {
        return INFINITY;
    }
    for (int i = 0; i < fit->count; i++) {
        term[i] /= norm;
    }
    double weight = dot(term, fit->residual, fit->known);
    double error = 0;
    for (int i = 0; i < fit->known; i++) {
        double held_out = fmax(1e-9, 1 - fit->leverage[i] - term[i] * term[i]);
        error += pow((fit->residual[i] - weight * term[i]) / held_out, 2);
    }
    return error;
}

static void add_term(ChangeRegression *fit, double *term) {
    double weight = dot(term, fit->residual, fit->known);
    for (int i = 0; i < fit->count; i++) {
        fit->residual[i] -= weight * term[i];
        fit->leverage[i] += term[i] * term[i];
    }
    fit->basis[fit->terms++] = term;
}

// A number's terms are its two lowest powers, and a category's is its indicator.
static double term_value(const Parameter *parameter, int kind, double unit) {
    if (parameter->type == PARAMETER_CATEGORICAL) {
        return unit >= 0 && parameter_from_unit(parameter, unit) == kind;
    }
    return kind == 0 ? unit : unit * unit;
}

// NULL if none lowers the error enough.
static double *best_term(const ChangeRegression *fit, const Space *space, double *error) {
    double *best = NULL;
    *error *= REQUIRED_GAIN;
    for (int p = 0; p < space->count; p++) {
        const Parameter *parameter = &space->parameters[p];
        bool categorical = parameter->type == PARAMETER_CATEGORICAL;
        for (int kind = 0; kind < (categorical ? MAX_CATEGORIES : 2); kind++) {
            double *term = memory_new(fit->count, sizeof(double));
            for (int i = 0; i < fit->count; i++) {
                term[i] = term_value(parameter, kind, fit->features[i][p]);
            }
            double with_term = try_term(fit, term);
            if (with_term < *error) {
                *error = with_term;
                free(best);
                best = term;
            } else {
                free(term);
            }
        }
    }
    return best;
}

static void regress(ChangeRegression *fit, const Space *space) {
    double *term = memory_new(fit->count, sizeof(double));
    for (int i = 0; i < fit->count; i++) {
        term[i] = 1;
    }
    double error = try_term(fit, term);
    while (term) {
        add_term(fit, term);
        bool has_room = fit->terms <= MAX_TERMS && fit->known > MIN_ROWS_A_TERM * fit->terms;
        term = has_room ? best_term(fit, space, &error) : NULL;
    }
    for (int t = 0; t < fit->terms; t++) {
        free(fit->basis[t]);
    }
}

static void estimate_at(const StepTable *table, int slot, const Space *space, EstimateRow *rows) {
    ChangeRegression fit = {.features = memory_new(table->count, sizeof(float *)),
                            .residual = memory_new(table->count, sizeof(double)),
                            .leverage = memory_new(table->count, sizeof(double))};
    for (int c = 0; c < table->complete_count; c++) {
        const EstimateRow *row = &rows[table->complete[c]];
        double change = row->value - table->values_at[slot * table->complete_count + c];
        if (isfinite(change)) {
            fit.features[fit.count] = row->features;
            fit.residual[fit.count++] = change;
        }
    }
    fit.known = fit.count;
    int *predicted = memory_new(table->count, sizeof(int));
    for (int i = 0; i < table->count; i++) {
        if (rows[i].trial->state == TRIAL_PRUNED && table->last_steps[i] == table->steps[slot]) {
            predicted[fit.count] = i;
            fit.features[fit.count++] = rows[i].features;
        }
    }
    if (fit.known > 0) {
        regress(&fit, space);
    }
    for (int i = fit.known; i < fit.count; i++) {
        rows[predicted[i]].value -= fit.known > 0 ? fit.residual[i] : NAN;
    }
    free(predicted);
    free(fit.leverage);
    free(fit.residual);
    free(fit.features);
}

void final_estimate(const TrialSet *set, int objective, EstimateRow *rows, int count) {
    StepTable table = read_steps(set, objective, rows, count);
    for (int slot = 0; slot < table.step_count; slot++) {
        estimate_at(&table, slot, &set->experiment->space, rows);
    }
    // A regression may overshoot, and nothing shows that a pruned trial would have been the best.
    double sign = set->experiment->goals.objectives[objective].maximize ? -1 : 1;
    double best = INFINITY;
    for (int i = 0; i < count; i++) {
        best = rows[i].trial->state == TRIAL_COMPLETE ? fmin(best, sign * rows[i].value) : best;
    }
    for (int i = 0; i < count; i++) {
        rows[i].value = sign * rows[i].value < best ? sign * best : rows[i].value;
    }
    free(table.values_at);
    free(table.complete);
    free(table.steps);
    free(table.last_steps);
}
