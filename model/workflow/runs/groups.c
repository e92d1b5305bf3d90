#include "model/workflow/runs/groups.h"

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/statistics/quantile.h"

#include <math.h>
#include <regex.h>
#include <stdlib.h>

typedef struct {
    WorkflowRun *run;
    uint64_t key;
    int position;
} KeyedRun;

static bool compile(regex_t *regex, const char *pattern, Error *error) {
    int code = regcomp(regex, pattern, REG_EXTENDED);
    if (code != 0) {
        char reason[200];
        regerror(code, regex, reason, sizeof reason);
        return error_usage(error, "data.group: not a POSIX extended regular expression: %s",
                           reason);
    }
    if (regex->re_nsub == 0) {
        regfree(regex);
        return error_usage(error, "data.group: put the part that names the group in parentheses");
    }
    return true;
}

// POSIX lacks the \d that most people write. The caller frees the result.
static char *spell_out_digits(const char *pattern) {
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    bool in_brackets = false;
    for (const char *c = pattern; *c; c++) {
        if (c[0] == '\\' && c[1] == 'd') {
            fputs(in_brackets ? "0-9" : "[0-9]", out);
            c++;
        } else if (c[0] == '\\' && c[1]) {
            fwrite(c++, 1, 2, out);
        } else {
            in_brackets = *c == '[' || (in_brackets && *c != ']');
            fputc(*c, out);
        }
    }
    fclose(out);
    return text;
}

static bool compile_pattern(regex_t *regex, const char *pattern, Error *error) {
    char *posix = spell_out_digits(pattern);
    bool compiled = compile(regex, posix, error);
    free(posix);
    return compiled;
}

bool groups_check_pattern(const char *pattern, Error *error) {
    regex_t regex;
    bool valid = compile_pattern(&regex, pattern, error);
    if (valid) {
        regfree(&regex);
    }
    return valid;
}

static bool key_by_pattern(KeyedRun *runs, int count, const char *pattern, Error *error) {
    regex_t regex;
    if (!compile_pattern(&regex, pattern, error)) {
        return false;
    }
    bool ok = true;
    for (KeyedRun *keyed = runs; ok && keyed < runs + count; keyed++) {
        const char *path = keyed->run->name;
        regmatch_t parts[2];
        if (regexec(&regex, path, COUNT_OF(parts), parts, 0) == 0 && parts[1].rm_so >= 0) {
            keyed->key = hash_bytes(0, path + parts[1].rm_so, parts[1].rm_eo - parts[1].rm_so);
        } else {
            ok = error_usage(error, "data.group: %s does not match %s", pattern, path);
        }
    }
    regfree(&regex);
    return ok;
}

// Runs without a time come last.
static int compare_starts(const void *a, const void *b) {
    double left = fmin(((const KeyedRun *)a)->run->started, INFINITY);
    double right = fmin(((const KeyedRun *)b)->run->started, INFINITY);
    return (left > right) - (left < right);
}

// A batch ends at a gap of three times the usual one, but never under 10 minutes or over 6 hours.
// A run without a time is a group of its own.
static void key_by_gaps(KeyedRun *runs, int count) {
    qsort(runs, count, sizeof *runs, compare_starts);
    double *gaps = memory_new(count, sizeof *gaps);
    int gap_count = 0;
    for (; gap_count + 1 < count && isfinite(runs[gap_count + 1].run->started); gap_count++) {
        gaps[gap_count] = runs[gap_count + 1].run->started - runs[gap_count].run->started;
    }
    double usual = gap_count > 0 ? quantile_of(gaps, gap_count, 0.5) : 0;
    double longest = fmin(fmax(3 * usual, 600), 6 * 3600);
    for (int i = 0; i < count; i++) {
        bool continues = i > 0 && i <= gap_count && gaps[i - 1] <= longest;
        runs[i].key = continues ? runs[i - 1].key : (uint64_t)runs[i].position;
    }
    free(gaps);
}

static int compare_keys(const void *a, const void *b) {
    const KeyedRun *left = a;
    const KeyedRun *right = b;
    int order = (left->key > right->key) - (left->key < right->key);
    return order != 0 ? order : left->position - right->position;
}

// In the order of their first runs, so that the numbers do not depend on where the files lie.
static int number_groups(KeyedRun *runs, int count) {
    qsort(runs, count, sizeof *runs, compare_keys);
    for (int i = 0, first = 0; i < count; i++) {
        first = runs[i].key == runs[first].key ? first : i;
        runs[i].run->group = runs[first].position;
    }
    for (int i = 0; i < count; i++) {
        runs[i].key = (uint64_t)runs[i].run->group;
    }
    qsort(runs, count, sizeof *runs, compare_keys);
    int group = -1;
    for (int i = 0; i < count; i++) {
        group += i == 0 || runs[i].key != runs[i - 1].key;
        runs[i].run->group = group;
    }
    return group + 1;
}

bool groups_assign(Dataset *dataset, const char *pattern, Error *error) {
    KeyedRun *runs = memory_new(dataset_run_count(dataset), sizeof *runs);
    int count = 0;
    for (int w = 0; w < dataset->workflow_count; w++) {
        Workflow *workflow = &dataset->workflows[w];
        for (int r = 0; r < workflow->run_count; r++, count++) {
            runs[count] = (KeyedRun){.run = &workflow->runs[r], .position = count};
        }
        key_by_gaps(runs + count - workflow->run_count, workflow->run_count);
    }
    bool ok = !pattern || key_by_pattern(runs, count, pattern, error);
    for (int i = 0; i < count; i++) {
        runs[i].key = runs[i].run->origin ? runs[i].run->origin : runs[i].key;
    }
    dataset->group_count = number_groups(runs, count);
    free(runs);
    return ok;
}

bool groups_coincide_with_labels(const Dataset *dataset) {
    enum { SIZEABLE = 3 };
    int(*counts)[2] = memory_new(dataset->group_count, sizeof *counts); // normal and faulty runs
    for (int w = 0; w < dataset->workflow_count; w++) {
        const Workflow *workflow = &dataset->workflows[w];
        for (int r = 0; r < workflow->run_count; r++) {
            counts[workflow->runs[r].group][workflow->runs[r].label != CLASS_NORMAL]++;
        }
    }
    int in_pure_groups = 0;
    for (int group = 0; group < dataset->group_count; group++) {
        int size = counts[group][0] + counts[group][1];
        in_pure_groups += size >= SIZEABLE && !(counts[group][0] && counts[group][1]) ? size : 0;
    }
    free(counts);
    return in_pure_groups >= 0.8 * dataset_run_count(dataset);
}
