#include "model/workflow/runs/job_match.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

enum { NAMES_SHOWN = 4 };

void name_list_add(NameList *list, const char *name) {
    size_t size = strlen(name) + 1;
    list->text = memory_reserve(list->text, &list->capacity, list->size + size, 1);
    memcpy(list->text + list->size, name, size);
    list->size += size;
    list->count++;
}

static const char *next_name(const char *name) {
    return name + strlen(name) + 1;
}

char *name_list_describe(const NameList *list) {
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    const char *name = list->text;
    for (int i = 0; i < list->count && i < NAMES_SHOWN; i++, name = next_name(name)) {
        fprintf(out, "%s%.100s",
                i == 0                 ? ""
                : i == list->count - 1 ? " and "
                                       : ", ",
                name[0] ? name : "one with no name");
    }
    if (list->count > NAMES_SHOWN) {
        fprintf(out, " and %d more", list->count - NAMES_SHOWN);
    }
    fclose(out);
    return text;
}

// One lost row is likelier a damaged file, or a workflow planned another way, than an early end.
static bool may_be_missing(const Dag *dag, const int *rows, int row_count, MissingJobs missing) {
    for (int job = 0; job < dag->job_count; job++) {
        if (rows[job] >= 0) {
            continue;
        }
        if (missing == MISSING_SUBWORKFLOWS ? !strchr(dag->keys[job], '/')
                                            : row_count + 1 == dag->job_count) {
            return false;
        }
        for (int i = dag->first_edges[job]; i < dag->first_edges[job + 1]; i++) {
            if (rows[dag->edges[i].child] >= 0) {
                return false;
            }
        }
    }
    return true;
}

static int *find_rows(const NameList *names, const Dag *dag, MissingJobs missing) {
    int *rows = memory_new(dag->job_count, sizeof *rows);
    memset(rows, -1, dag->job_count * sizeof *rows);
    const char *name = names->text;
    int row = 0;
    for (; row < names->count; row++, name = next_name(name)) {
        int job = dag_find(dag, name);
        if (job < 0 || rows[job] >= 0) {
            break;
        }
        rows[job] = row;
    }
    if (row < names->count || !may_be_missing(dag, rows, row, missing)) {
        free(rows);
        return NULL;
    }
    return rows;
}

enum { MISSING, UNKNOWN, REPEATED, DIFFERENCE_KINDS };

// Returns how many jobs differ.
static int describe_difference(const NameList *names, const Dag *dag, Error *error) {
    static const char *const headings[] = {"missing", "not in the DAG", "repeated"};
    NameList lists[DIFFERENCE_KINDS] = {0};
    bool *seen = memory_new(dag->job_count, sizeof *seen);
    const char *name = names->text;
    for (int row = 0; row < names->count; row++, name = next_name(name)) {
        int job = dag_find(dag, name);
        if (job < 0 || seen[job]) {
            name_list_add(&lists[job < 0 ? UNKNOWN : REPEATED], name);
        } else {
            seen[job] = true;
        }
    }
    for (int job = 0; job < dag->job_count; job++) {
        if (!seen[job]) {
            name_list_add(&lists[MISSING], dag->jobs[job]);
        }
    }
    free(seen);
    error_set(error, ERROR_USAGE, "its %d jobs do not match the DAG's %d", names->count,
              dag->job_count);
    int difference = 0;
    for (int kind = 0; kind < DIFFERENCE_KINDS; kind++) {
        if (lists[kind].count > 0) {
            char *jobs = name_list_describe(&lists[kind]);
            Error start = *error;
            error_set(error, ERROR_USAGE, "%s; %s: %s", start.message, headings[kind], jobs);
            free(jobs);
        }
        difference += lists[kind].count;
        free(lists[kind].text);
    }
    return difference;
}

int *job_match(const NameList *names, const Dag *const *dags, int dag_count, MissingJobs missing,
               int *dag, Error *error) {
    int *best = NULL;
    for (int i = 0; i < dag_count; i++) {
        bool could_fit = dags[i]->job_count >= names->count &&
                         (!best || dags[i]->job_count < dags[*dag]->job_count);
        int *rows = could_fit ? find_rows(names, dags[i], missing) : NULL;
        if (rows) {
            free(best);
            best = rows;
            *dag = i;
        }
    }
    if (best) {
        return best;
    }
    int least = 0;
    for (int i = 0; i < dag_count; i++) {
        Error description;
        int difference = describe_difference(names, dags[i], &description);
        if (i == 0 || difference < least) {
            least = difference;
            *error = description;
        }
    }
    return NULL;
}
