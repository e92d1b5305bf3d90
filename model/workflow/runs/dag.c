#include "model/workflow/runs/dag.h"

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    char text[DAG_MAX_NAME_BYTES + 1];
} JobKey;

// Of "20200610T041238Z", "20200610T041238+0200" or "20200610041238"; 0 for anything else.
static size_t stamp_length(const char *text) {
    static const char digits[] = "0123456789";
    size_t date = strspn(text, digits);
    if (date != 8 || text[8] != 'T' || strspn(text + 9, digits) != 6) {
        return date == 14 ? date : 0;
    }
    if ((text[15] == '+' || text[15] == '-') && strspn(text + 16, digits) == 4) {
        return 20;
    }
    return text[15] == 'Z' ? 16 : 15;
}

static bool remove_stamp(char *name) {
    for (char *c = name; *c; c++) {
        size_t length = *c == '-' || *c == '_' ? stamp_length(c + 1) : 0;
        if (length > 0) {
            memmove(c, c + 1 + length, strlen(c + 1 + length) + 1);
            return true;
        }
    }
    return false;
}

// Returns `name` itself, or a copy in `key` less all its stamps, so that a key is its own key.
static const char *key_of(const char *name, JobKey *key) {
    bool is_stamped = text_starts_with(name, "create_dir_") || text_starts_with(name, "cleanup_") ||
                      strstr(name, "/create_dir_") || strstr(name, "/cleanup_");
    if (!is_stamped || strlen(name) > DAG_MAX_NAME_BYTES) {
        return name;
    }
    memcpy(key->text, name, strlen(name) + 1);
    while (remove_stamp(key->text)) {
    }
    return key->text;
}

// The slot that holds this key's job, or else the empty one where it belongs.
static int *find_slot(const Dag *dag, const char *key) {
    uint64_t slot = hash_text(0, key);
    for (;; slot++) {
        int *job = &dag->slots[slot & (dag->slot_count - 1)];
        if (*job < 0 || text_equal(dag->keys[*job], key)) {
            return job;
        }
    }
}

int dag_find(const Dag *dag, const char *name) {
    JobKey key;
    int job = *find_slot(dag, key_of(name, &key));
    // CSV for spreadsheets, ours included, has an apostrophe before a name such as "=x".
    return job < 0 && name[0] == '\'' ? *find_slot(dag, name + 1) : job;
}

bool dag_is_inside(const char *name, const char *runner) {
    return text_starts_with(name, runner) && name[strlen(runner)] == '/';
}

static void index_jobs(Dag *dag) {
    memset(dag->slots, -1, dag->slot_count * sizeof *dag->slots);
    for (int job = 0; job < dag->job_count; job++) {
        *find_slot(dag, dag->keys[job]) = job;
    }
}

// Counts the names and edges, which bounds what is then allocated.
static bool check_shape(const cJSON *json, int *name_count, int *edge_count, Error *error) {
    static const char expected[] = "expected {\"job\": [\"child\", ...], ...}";
    if (!cJSON_IsObject(json) || !json->child) {
        return error_usage(error, "%s, with at least one job", expected);
    }
    for (const cJSON *job = json->child; job; job = job->next) {
        bool is_list = cJSON_IsArray(job);
        for (const cJSON *child = job->child; is_list && child; child = child->next) {
            is_list = cJSON_IsString(child);
            ++*edge_count;
        }
        if (!is_list) {
            return error_usage(error, "\"%.200s\" has no list of names: %s", job->string, expected);
        }
        ++*name_count;
    }
    *name_count += *edge_count;
    return *edge_count <= DAG_MAX_EDGES ||
           error_usage(error, "more than the limit of %d edges", DAG_MAX_EDGES);
}

static bool add_job(Dag *dag, const char *name, Error *error) {
    if (name[0] == '\0' || strlen(name) > DAG_MAX_NAME_BYTES) {
        return error_usage(error, "a job's name must have 1 to %d bytes", DAG_MAX_NAME_BYTES);
    }
    JobKey room;
    const char *key = key_of(name, &room);
    int *job = find_slot(dag, key);
    if (*job >= 0) {
        return text_equal(dag->jobs[*job], name) ||
               error_usage(error, "the jobs \"%s\" and \"%s\" differ only in their date stamps",
                           dag->jobs[*job], name);
    }
    if (dag->job_count == DAG_MAX_JOBS) {
        return error_usage(error, "more than the limit of %d jobs", DAG_MAX_JOBS);
    }
    *job = dag->job_count++;
    dag->jobs[*job] = text_copy(name);
    dag->keys[*job] = text_copy(key);
    return true;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int compare_names(const void *a, const void *b) {
    JobKey first;
    JobKey second;
    return strcmp(key_of(*(char *const *)a, &first), key_of(*(char *const *)b, &second));
}

static bool add_jobs(Dag *dag, const cJSON *json, int name_count, Error *error) {
    int capacity = name_count < DAG_MAX_JOBS ? name_count : DAG_MAX_JOBS;
    dag->jobs = memory_new(capacity, sizeof(char *));
    dag->keys = memory_new(capacity, sizeof(char *));
    dag->slot_count = 2;
    while (dag->slot_count < 2 * capacity) {
        dag->slot_count *= 2;
    }
    dag->slots = memory_new(dag->slot_count, sizeof *dag->slots);
    index_jobs(dag);
    for (const cJSON *job = json->child; job; job = job->next) {
        if (!add_job(dag, job->string, error)) {
            return false;
        }
        for (const cJSON *child = job->child; child; child = child->next) {
            if (!add_job(dag, child->valuestring, error)) {
                return false;
            }
        }
    }
    qsort(dag->jobs, dag->job_count, sizeof(char *), compare_names);
    qsort(dag->keys, dag->job_count, sizeof(char *), compare_keys);
    index_jobs(dag);
    return true;
}

static int compare_edges(const void *a, const void *b) {
    const DagEdge *first = a;
    const DagEdge *second = b;
    return first->parent != second->parent ? first->parent - second->parent
                                           : first->child - second->child;
}

static void add_edges(Dag *dag, const cJSON *json, int edge_count) {
    dag->edges = memory_new(edge_count, sizeof *dag->edges);
    int count = 0;
    for (const cJSON *job = json->child; job; job = job->next) {
        int parent = dag_find(dag, job->string);
        for (const cJSON *child = job->child; child; child = child->next) {
            dag->edges[count++] = (DagEdge){parent, dag_find(dag, child->valuestring)};
        }
    }
    qsort(dag->edges, count, sizeof *dag->edges, compare_edges);
    dag->first_edges = memory_new(dag->job_count + 1, sizeof *dag->first_edges);
    for (int i = 0; i < count; i++) {
        if (i == 0 || compare_edges(&dag->edges[i], &dag->edges[dag->edge_count - 1]) != 0) {
            dag->first_edges[dag->edges[i].parent + 1]++;
            dag->edges[dag->edge_count++] = dag->edges[i];
        }
    }
    for (int job = 0; job < dag->job_count; job++) {
        dag->first_edges[job + 1] += dag->first_edges[job];
    }
}

// Every job that still waits has a parent that waits, so following them must end up in a cycle.
static int find_job_in_cycle(const Dag *dag, const int *waiting) {
    int *parents = memory_new(dag->job_count, sizeof *parents);
    int job = 0;
    for (int i = 0; i < dag->edge_count; i++) {
        if (waiting[dag->edges[i].parent] > 0) {
            job = dag->edges[i].child;
            parents[job] = dag->edges[i].parent;
        }
    }
    for (int step = 0; step < dag->job_count; step++) {
        job = parents[job];
    }
    free(parents);
    return job;
}

static bool order_jobs(Dag *dag, Error *error) {
    int *waiting = memory_new(dag->job_count, sizeof *waiting);
    for (int i = 0; i < dag->edge_count; i++) {
        waiting[dag->edges[i].child]++;
    }
    dag->order = memory_new(dag->job_count, sizeof *dag->order);
    int count = 0;
    for (int job = 0; job < dag->job_count; job++) {
        if (waiting[job] == 0) {
            dag->order[count++] = job;
        }
    }
    for (int next = 0; next < count; next++) {
        int job = dag->order[next];
        for (int i = dag->first_edges[job]; i < dag->first_edges[job + 1]; i++) {
            if (--waiting[dag->edges[i].child] == 0) {
                dag->order[count++] = dag->edges[i].child;
            }
        }
    }
    bool acyclic = count == dag->job_count ||
                   error_usage(error, "the job \"%s\" depends on itself, through a cycle",
                               dag->jobs[find_job_in_cycle(dag, waiting)]);
    free(waiting);
    return acyclic;
}

Dag *dag_from_json(const cJSON *json, Error *error) {
    int name_count = 0;
    int edge_count = 0;
    if (!check_shape(json, &name_count, &edge_count, error)) {
        return NULL;
    }
    Dag *dag = memory_new(1, sizeof *dag);
    if (add_jobs(dag, json, name_count, error)) {
        add_edges(dag, json, edge_count);
        if (order_jobs(dag, error)) {
            return dag;
        }
    }
    dag_free(dag);
    return NULL;
}

// Parsed JSON takes some twenty times the memory of its text, so too many names are refused first.
static Dag *parse_dag(const char *text, size_t size, Error *error) {
    size_t commas = 0;
    for (size_t i = 0; i < size; i++) {
        commas += text[i] == ',';
    }
    if (commas > DAG_MAX_JOBS + DAG_MAX_EDGES) {
        error_set(error, ERROR_USAGE, "more than the limit of %d jobs or %d edges", DAG_MAX_JOBS,
                  DAG_MAX_EDGES);
        return NULL;
    }
    cJSON *json = json_parse(text, size, error);
    Dag *dag = json ? dag_from_json(json, error) : NULL;
    cJSON_Delete(json);
    return dag;
}

Dag *dag_read(const char *path, Error *error) {
    size_t size;
    char *text = file_read(path, DAG_MAX_BYTES, &size, error);
    if (!text) {
        error->kind = ERROR_USAGE;
        return NULL;
    }
    Dag *dag = parse_dag(text, size, error);
    if (!dag) {
        error_prepend(error, "%s", path);
    }
    free(text);
    return dag;
}

void dag_free(Dag *dag) {
    if (!dag) {
        return;
    }
    for (int job = 0; job < dag->job_count; job++) {
        free(dag->jobs[job]);
        free(dag->keys[job]);
    }
    free(dag->jobs);
    free(dag->keys);
    free(dag->edges);
    free(dag->first_edges);
    free(dag->order);
    free(dag->slots);
    free(dag);
}

cJSON *dag_to_json(const Dag *dag) {
    cJSON *json = memory_check(cJSON_CreateObject());
    for (int job = 0; job < dag->job_count; job++) {
        cJSON *children = cJSON_AddArrayToObject(json, dag->jobs[job]);
        for (int i = dag->first_edges[job]; i < dag->first_edges[job + 1]; i++) {
            cJSON_AddItemToArray(children, cJSON_CreateString(dag->jobs[dag->edges[i].child]));
        }
    }
    return json;
}

uint64_t dag_hash(uint64_t hash, const Dag *dag) {
    for (int job = 0; job < dag->job_count; job++) {
        hash = hash_text(hash, dag->keys[job]);
    }
    return hash_bytes(hash, dag->edges, dag->edge_count * sizeof *dag->edges);
}
