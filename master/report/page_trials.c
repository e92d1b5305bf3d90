#include "master/report/page_trials.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "master/results/results_private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ROWS = 20000, MAX_COMMANDS = 200, MAX_TEXT = 300, ATTEMPT_BYTES = 48, PROBES = 50 };

cJSON *page_value(const Parameter *parameter, const cJSON *value) {
    if (!value || (!parameter->values && cJSON_IsNumber(value))) {
        return memory_check(value ? cJSON_CreateNumber(value->valuedouble) : cJSON_CreateNull());
    }
    // A text keeps its quotes where it would pass for another value.
    Error not_json;
    const char *plain = cJSON_GetStringValue(value);
    cJSON *other = plain ? json_parse(plain, strlen(plain), &not_json) : NULL;
    char *text = plain && !other ? text_copy(plain) : json_print(value);
    cJSON *label = memory_check(cJSON_CreateString(text));
    free(text);
    cJSON_Delete(other);
    return label;
}

static void append_number(cJSON *array, double value) {
    cJSON_AddItemToArray(array, cJSON_CreateNumber(value));
}

static void add_attributes(cJSON *more, Results *results, int number) {
    sqlite3_stmt *rows = database_prepare(results->database,
                                          "SELECT name, CASE WHEN length(value) > ?2 AND name != "
                                          "'dir' THEN substr(value, 1, ?2) || '...' ELSE value END "
                                          "FROM _attributes WHERE trial = ?1",
                                          NULL);
    sqlite3_bind_int(rows, 1, number);
    sqlite3_bind_int(rows, 2, MAX_TEXT);
    cJSON *attributes = NULL;
    while (database_step(results->database, rows)) {
        attributes = attributes ? attributes : cJSON_AddObjectToObject(more, "attributes");
        cJSON_AddStringToObject(attributes, column_text(rows, 0), column_text(rows, 1));
    }
}

// [number, state, worker, eligible, on the front, parameters, metrics, {what few trials have}]
static char *print_row(const TrialSet *set, const TrialRecord *trial, const char *command) {
    const Space *space = &set->experiment->space;
    cJSON *row = cJSON_CreateArray(), *values = cJSON_CreateArray(), *more = cJSON_CreateObject();
    append_number(row, trial->number);
    cJSON_AddItemToArray(row, cJSON_CreateString(trial_state_names[trial->state]));
    append_number(row, trial->worker);
    append_number(row, trial->eligible);
    append_number(row, trial->on_front);
    for (const Parameter *each = space->parameters; each < space->parameters + space->count;
         each++) {
        cJSON_AddItemToArray(values, page_value(each, json_get(trial->parameters, each->name)));
    }
    cJSON_AddItemToArray(row, values);
    cJSON_AddItemToArray(row, cJSON_CreateDoubleArray(trial->metrics, set->metric_count));
    cJSON_AddItemToArray(row, more);
    if (trial->reason) {
        cJSON_AddStringToObject(more, "reason", trial->reason);
    }
    if (trial->excluded) {
        cJSON_AddTrueToObject(more, "excluded");
    }
    if (command) {
        cJSON_AddStringToObject(more, "command", command);
    }
    add_attributes(more, set->results, trial->number);
    char *text = json_print(row);
    cJSON_Delete(row);
    return text;
}

static int count_affordable_rows(const TrialSet *set, size_t bytes) {
    double total = 0;
    for (int probe = 0; probe < PROBES && set->count > 0; probe++) {
        char *row = print_row(set, &set->trials[(long)probe * set->count / PROBES], NULL);
        total += (double)strlen(row) + ATTEMPT_BYTES;
        free(row);
    }
    return (int)fmin(MAX_ROWS, (double)bytes * PROBES / fmax(total, 1));
}

// Marks up to `room` of the positions, evenly spread and with both ends.
static void mark_spread(bool *marks, const int *positions, int count, int room) {
    room = room < count ? room : count;
    for (int i = 0; i < room; i++) {
        marks[positions[room > 1 ? (long)i * (count - 1) / (room - 1) : 0]] = true;
    }
}

static void mark_front(const TrialSet *set, int room, bool *marks) {
    int count, size = 0;
    int *ranked = trial_set_rank(set, 0, &count);
    for (int i = 0; i < count; i++) {
        ranked[size] = ranked[i];
        size += set->trials[ranked[i]].on_front;
    }
    mark_spread(marks, ranked, size, room);
    free(ranked);
}

static void mark_best(const TrialSet *set, int room, bool *marks) {
    int objectives = set->experiment->goals.objective_count;
    for (int objective = 0; objective < objectives; objective++) {
        int count;
        int *ranked = trial_set_rank(set, objective, &count);
        for (int i = 0; i < count && i <= room / objectives; i++) {
            marks[ranked[i]] = true;
        }
        free(ranked);
    }
}

// Those that were the best so far, by number or by the time that they finished.
static void mark_records(const TrialSet *set, int objective, bool by_time, int room, bool *marks) {
    int *records = memory_new(set->count, sizeof(int));
    int count = 0;
    double best = INFINITY;
    for (int i = 0; i < (by_time ? set->attempt_count : set->count); i++) {
        const TrialRecord *trial =
            by_time ? trial_set_find(set, set->attempts[i].trial) : &set->trials[i];
        if (trial && trial->eligible && (!by_time || set->attempts[i].state == TRIAL_COMPLETE) &&
            goals_loss(&set->experiment->goals, trial->outcomes, objective) < best) {
            best = goals_loss(&set->experiment->goals, trial->outcomes, objective);
            records[count++] = (int)(trial - set->trials);
        }
    }
    mark_spread(marks, records, count, room);
    free(records);
}

static void choose_trials(const TrialSet *set, int room, bool *shown) {
    int objectives = set->experiment->goals.objective_count;
    mark_front(set, room / 5, shown);
    mark_best(set, room / 10, shown);
    for (int i = 0; i < 2 * objectives; i++) {
        mark_records(set, i / 2, i % 2, room / (20 * objectives), shown);
    }
    int *rest = memory_new(set->count, sizeof(int));
    int count = 0;
    for (int i = 0; i < set->count; i++) {
        shown[i] |= i >= set->count - 1 - room / 20;
        rest[count] = i;
        count += !shown[i];
    }
    mark_spread(shown, rest, count, room - (set->count - count));
    free(rest);
}

// [trial, state, worker, start, end]. Of a trial that was paused very often, only the last are
// kept.
static void add_attempts(cJSON *data, const TrialSet *set, const bool *shown, int room) {
    cJSON *rows = cJSON_AddArrayToObject(data, "attempts");
    for (int i = set->attempt_count - 1; i >= 0; i--) {
        const StoredAttempt *attempt = &set->attempts[i];
        const TrialRecord *trial = trial_set_find(set, attempt->trial);
        if (trial && shown[trial - set->trials] &&
            (attempt->state != TRIAL_INTERRUPTED || room-- > 0)) {
            char *row = text_format("[%d,\"%s\",%d,%.4f,%.4f]", attempt->trial,
                                    trial_state_names[attempt->state], attempt->worker,
                                    attempt->start, attempt->end);
            cJSON_InsertItemInArray(rows, 0, cJSON_CreateRaw(row));
            free(row);
        }
    }
}

void page_trials_add(cJSON *data, const TrialSet *set, TrialCommandWriter *write_command,
                     size_t bytes, bool *shown) {
    int room = count_affordable_rows(set, bytes);
    choose_trials(set, room, shown);
    bool *with_command = memory_new(set->count, sizeof(bool));
    int commands = (int)fmin(MAX_COMMANDS, room / 20.0);
    mark_front(set, commands, with_command);
    mark_best(set, commands, with_command);
    // Rows are kept as text, which takes a fraction of a tree's memory.
    cJSON *rows = cJSON_AddArrayToObject(data, "trials");
    for (int i = 0; i < set->count; i++) {
        if (shown[i]) {
            bool wanted = write_command && (with_command[i] || set->count <= commands);
            char *command = wanted ? write_command(set->experiment, &set->trials[i]) : NULL;
            char *row = print_row(set, &set->trials[i], command);
            cJSON_AddItemToArray(rows, cJSON_CreateRaw(row));
            free(row);
            free(command);
        }
    }
    free(with_command);
    add_attempts(data, set, shown, room / 2);
}
