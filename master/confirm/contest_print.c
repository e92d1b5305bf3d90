#include "master/confirm/contest_print.h"

#include "common/base/log.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

cJSON *contest_rows(const Contest *contest) {
    cJSON *rows = memory_check(cJSON_CreateArray());
    for (int i = 0; i < contest->count; i++) {
        for (int j = 0; j < contest->goals->objective_count; j++) {
            Estimate estimate = contest_estimate(contest, i, j);
            cJSON *row = cJSON_CreateObject();
            cJSON_AddNumberToObject(row, "trial", contest->contenders[i].trial);
            cJSON_AddStringToObject(row, "objective", contest->goals->objectives[j].metric);
            cJSON_AddNumberToObject(row, "searched", contest->contenders[i].searched[j]);
            cJSON_AddNumberToObject(row, "mean", estimate.mean);
            cJSON_AddNumberToObject(row, "std", estimate.deviation);
            cJSON_AddNumberToObject(row, "repeats", estimate.repeats);
            cJSON_AddNumberToObject(row, "low", estimate.low);
            cJSON_AddNumberToObject(row, "high", estimate.high);
            cJSON_AddItemToArray(rows, row);
        }
    }
    return rows;
}

static void print_rows(const Contest *contest, FILE *out, RowFormat format) {
    static const char *const columns[] = {"trial", "objective", "searched", "mean",
                                          "std",   "repeats",   "low",      "high"};
    Rows *rows = rows_open(out, format, columns, COUNT_OF(columns));
    cJSON *table = contest_rows(contest);
    for (const cJSON *row = table->child; row; row = row->next) {
        for (const cJSON *cell = row->child; cell; cell = cell->next) {
            if (cJSON_IsString(cell)) {
                rows_text(rows, cell->valuestring);
            } else {
                rows_number(rows, cell->valuedouble);
            }
        }
    }
    cJSON_Delete(table);
    rows_close(rows);
}

static void print_verdict(const Contest *contest, FILE *out, RowFormat format) {
    const Contender *winner = &contest->contenders[0], *next = winner + 1;
    int repeats = contender_count(winner, REPEAT_COMPLETE);
    if (repeats < 2) {
        rows_remark(out, format, "One repeat shows no spread, so nothing can be told apart.");
    } else if (contest_beats(contest, winner, next)) {
        rows_remark(out, format,
                    "Trial %d wins, and is distinguishable from the runner-up, trial %d, at 95%% "
                    "confidence.",
                    winner->trial, next->trial);
    } else {
        rows_remark(out, format,
                    "Trial %d wins, but is not distinguishable from the runner-up, trial %d, at "
                    "95%% confidence.",
                    winner->trial, next->trial);
    }
}

static void print_dominated(const Contest *contest, FILE *out, RowFormat format) {
    int beaten = 0;
    for (int i = 0; i < contest->count; i++) {
        for (int j = 0; j < contest->count; j++) {
            if (contest_beats(contest, &contest->contenders[j], &contest->contenders[i])) {
                rows_remark(
                    out, format,
                    "Trial %d is worse than trial %d in every objective, at 95%% confidence.",
                    contest->contenders[i].trial, contest->contenders[j].trial);
                beaten++;
                break;
            }
        }
    }
    if (beaten == 0) {
        rows_remark(out, format,
                    "None is worse than another in every objective, at 95%% confidence.");
    }
}

static void print_doubts(const Contest *contest, FILE *out, RowFormat format) {
    bool constant = true;
    for (int i = 0; i < contest->count; i++) {
        const Contender *contender = &contest->contenders[i];
        int complete = contender_count(contender, REPEAT_COMPLETE);
        int failed = contender_count(contender, REPEAT_FAILED);
        if (failed > 0) {
            rows_remark(out, format,
                        "Trial %d failed on %d of %d seeds, which ranks it lower. The view "
                        "`confirmations` says why, and the same command tries them again.",
                        contender->trial, failed, failed + complete);
        }
        if (complete > 0 && !contest_is_feasible(contest, contender)) {
            rows_remark(out, format,
                        "Trial %d's means break the constraints, which ranks it lower.",
                        contender->trial);
        }
        constant = constant && contest_estimate(contest, i, 0).deviation == 0;
    }
    if (constant) {
        log_warning("every seed gave the same %s. If the program is random, seed it from "
                    "WFHPS_SEED, {trial.seed} or trial.seed",
                    contest->goals->objectives[0].metric);
    }
}

void contest_print(const Contest *contest, FILE *out, RowFormat format) {
    print_rows(contest, out, format);
    if (contest->count > 1) {
        (contest->goals->objective_count == 1 ? print_verdict : print_dominated)(contest, out,
                                                                                 format);
    }
    print_doubts(contest, out, format);
}

char *contest_mention(const Contest *contest) {
    if (contest->count == 0 || contender_count(contest->contenders, REPEAT_COMPLETE) == 0) {
        return NULL;
    }
    const Objective *goal = &contest->goals->objectives[0];
    Estimate winner = contest_estimate(contest, 0, 0);
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    fprintf(out, "Confirmed on %d fresh seed%s, trial %d has a mean %s of %.4g", winner.repeats,
            winner.repeats == 1 ? "" : "s", contest->contenders[0].trial, goal->metric,
            winner.mean);
    if (winner.repeats > 1) {
        fprintf(out, " (95%% interval %.4g to %.4g)", winner.low, winner.high);
    }
    if (contest->count > 1) {
        fprintf(out, ", the best of the %d that were run again", contest->count);
    }
    int favourite = 0;
    for (int i = 1; i < contest->count; i++) {
        double lead =
            contest->contenders[i].searched[0] - contest->contenders[favourite].searched[0];
        favourite = (goal->maximize ? lead > 0 : lead < 0) ? i : favourite;
    }
    if (favourite > 0) {
        fprintf(out, ". Trial %d had %.4g in the search, but averages %.4g",
                contest->contenders[favourite].trial, contest->contenders[favourite].searched[0],
                contest_estimate(contest, favourite, 0).mean);
    }
    fputc('.', out);
    fclose(out);
    return text;
}
