#include "model/workflow/runs/formats/wfformat.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "model/workflow/runs/formats/run_format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

typedef struct {
    const char *id;
    const cJSON *item;
    int position;
} IndexEntry;

// The members of a JSON list, sorted by one of their keys.
typedef struct {
    IndexEntry *entries;
    int count;
} JsonIndex;

typedef struct {
    RecordedRun *run;
    JsonIndex tasks, files;
    int *counted_for; // by file: the latest list of a task that held it, from 1
} WfFormatReading;

static const char *text_of(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(json_get(object, key));
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const IndexEntry *)a)->id, ((const IndexEntry *)b)->id);
}

static bool index_list(JsonIndex *index, const cJSON *list, const char *what, const char *key,
                       Error *error) {
    index->entries = memory_new(cJSON_GetArraySize(list), sizeof *index->entries);
    const cJSON *item;
    cJSON_ArrayForEach(item, list) {
        const char *id = text_of(item, key);
        if (!id) {
            return error_usage(error, "%s %d has no \"%s\"", what, index->count + 1, key);
        }
        index->entries[index->count] = (IndexEntry){id, item, index->count};
        index->count++;
    }
    qsort(index->entries, index->count, sizeof *index->entries, compare_entries);
    return true;
}

static const IndexEntry *index_find(const JsonIndex *index, const char *id) {
    return id ? bsearch(&(IndexEntry){.id = id}, index->entries, index->count,
                        sizeof *index->entries, compare_entries)
              : NULL;
}

// Takes the first of two spellings that is there. NaN if neither is.
static bool read_amount(const cJSON *object, const char *key, const char *older_key, double *value,
                        Error *error) {
    const cJSON *item = json_get(object, key);
    item = item || !older_key ? item : json_get(object, older_key);
    *value = cJSON_IsNumber(item) ? item->valuedouble : NAN;
    return !item || cJSON_IsNull(item) || *value >= 0 ||
           error_usage(error, "\"%s\" must be a number from 0 up", item->string);
}

static void set_field(RecordedRun *run, int job, TraceField field, double value) {
    run->jobs[job].fields[field] = value;
    run->fields |= isnan(value) ? 0 : FIELD_BIT(field);
}

static bool read_execution(RecordedRun *run, int job, const cJSON *task, Error *error) {
    double runtime;
    double cpu_percent;
    if (!read_amount(task, "runtimeInSeconds", "runtime", &runtime, error) ||
        !read_amount(task, "avgCPU", NULL, &cpu_percent, error)) {
        return false;
    }
    set_field(run, job, FIELD_RUNTIME, runtime);
    set_field(run, job, FIELD_CPU_TIME, runtime * cpu_percent / 100);
    run->states[job] = isnan(runtime) ? JOB_NEVER_RAN : JOB_FINISHED;
    return true;
}

static bool add_file(RecordedRun *run, int job, TraceField field, const cJSON *file, Error *error) {
    double size;
    if (!read_amount(file, "sizeInBytes", "size", &size, error)) {
        return false;
    }
    if (!isnan(size)) {
        set_field(run, job, field, size + fmax(run->jobs[job].fields[field], 0));
    }
    return true;
}

// Newer versions list each file once and refer to it. Older ones describe it in every task.
static bool read_files(WfFormatReading *reading, int job, const cJSON *task, Error *error) {
    static const char *const keys[] = {"inputFiles", "outputFiles"};
    static const TraceField fields[] = {FIELD_STAGE_IN_BYTES, FIELD_STAGE_OUT_BYTES};
    const cJSON *item;
    for (int side = 0; side < COUNT_OF(keys); side++) {
        const cJSON *names = json_get(task, keys[side]);
        cJSON_ArrayForEach(item, names) {
            const IndexEntry *file = index_find(&reading->files, cJSON_GetStringValue(item));
            // Instances from Nextflow list some files twice.
            int list = 1 + job * COUNT_OF(keys) + side;
            if (!file || reading->counted_for[file->position] == list) {
                continue;
            }
            reading->counted_for[file->position] = list;
            if (!add_file(reading->run, job, fields[side], file->item, error)) {
                return false;
            }
        }
    }
    const cJSON *files = json_get(task, "files");
    cJSON_ArrayForEach(item, files) {
        const char *link = text_of(item, "link");
        if (!add_file(reading->run, job, fields[link && strcasecmp(link, "output") == 0], item,
                      error)) {
            return false;
        }
    }
    return true;
}

// Files list an edge at either end, or at both.
static bool read_edges(WfFormatReading *reading, int job, const cJSON *task, Error *error) {
    static const char *const keys[] = {"children", "parents"};
    for (int side = 0; side < COUNT_OF(keys); side++) {
        const cJSON *names = json_get(task, keys[side]);
        if (names && !cJSON_IsArray(names) && !cJSON_IsNull(names)) {
            return error_usage(error, "\"%s\" must be a list of tasks", keys[side]);
        }
        const cJSON *name;
        cJSON_ArrayForEach(name, names) {
            const IndexEntry *other = index_find(&reading->tasks, cJSON_GetStringValue(name));
            if (!other) {
                return error_usage(error, "\"%.200s\" is among its %s, but is no task",
                                   cJSON_IsString(name) ? name->valuestring : "", keys[side]);
            }
            if (!recorded_run_add_edge(reading->run, side == 0 ? job : other->position,
                                       side == 0 ? other->position : job, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool read_tasks(WfFormatReading *reading, const cJSON *tasks, const char *key,
                       Error *error) {
    RecordedRun *run = reading->run;
    reading->counted_for = memory_new(reading->files.count, sizeof *reading->counted_for);
    const cJSON *task;
    cJSON_ArrayForEach(task, tasks) {
        if (recorded_run_add_job(run, text_of(task, key), error) < 0) {
            return false;
        }
    }
    int job = 0;
    cJSON_ArrayForEach(task, tasks) {
        const char *type = text_of(task, "type");
        int known_type = type ? text_find_any_case(job_type_names, type) : -1;
        set_field(run, job, FIELD_TYPE, known_type < 0 ? JOB_COMPUTE : known_type);
        if (!read_edges(reading, job, task, error) || !read_files(reading, job, task, error) ||
            !read_execution(run, job++, task, error)) {
            return error_context(error, "task \"%.200s\"", text_of(task, key));
        }
    }
    return true;
}

static bool read_executions(WfFormatReading *reading, const cJSON *executions, Error *error) {
    const cJSON *execution;
    cJSON_ArrayForEach(execution, executions) {
        const char *id = text_of(execution, "id");
        const IndexEntry *task = index_find(&reading->tasks, id);
        if (!task) {
            return error_usage(error,
                               "workflow.execution has a task \"%.200s\" that is not in "
                               "workflow.specification",
                               id ? id : "");
        }
        if (!read_execution(reading->run, task->position, execution, error)) {
            return error_context(error, "task \"%.200s\"", id);
        }
    }
    return true;
}

// The format leaves the spelling open. These are the ones that WfCommons's own tools have written.
static double parse_start(const char *text) {
    static const char *const formats[] = {"%Y-%m-%dT%T", "%Y%m%dT%H%M%S", "%m-%d-%yT%T"};
    for (int i = 0; text && i < COUNT_OF(formats); i++) {
        struct tm parts = {0};
        const char *rest = strptime(text, formats[i], &parts);
        if (rest && parts.tm_year >= 70) {
            struct tm zone = {0};
            strptime(rest + strspn(rest, ".0123456789"), "%z", &zone);
            return (double)(timegm(&parts) - zone.tm_gmtoff);
        }
    }
    return NAN;
}

// Whether the key tells the tasks apart, and is what their edges refer to.
static bool identifies_tasks(const cJSON *tasks, const char *key) {
    JsonIndex index = {0};
    Error ignored;
    bool fits = index_list(&index, tasks, "task", key, &ignored);
    for (int i = 0; fits && i < index.count; i++) {
        const cJSON *parent = cJSON_GetArrayItem(json_get(index.entries[i].item, "parents"), 0);
        fits = (i == 0 || !text_equal(index.entries[i - 1].id, index.entries[i].id)) &&
               (!parent || index_find(&index, cJSON_GetStringValue(parent)));
    }
    free(index.entries);
    return fits;
}

static bool read_instance(WfFormatReading *reading, const cJSON *json, Error *error) {
    RecordedRun *run = reading->run;
    const cJSON *workflow = json_get(json, "workflow");
    const cJSON *specification = json_get(workflow, "specification");
    const cJSON *execution = json_get(workflow, "execution");
    const cJSON *tasks = json_get(specification ? specification : workflow, "tasks");
    tasks = tasks ? tasks : json_get(workflow, "jobs");
    if (!cJSON_IsArray(tasks)) {
        return error_usage(error, "this is JSON with no list of tasks under \"workflow\"%s; %s",
                           !workflow && cJSON_IsArray(json->child) ? ", perhaps a DAG" : "",
                           run_formats_read);
    }
    bool by_id =
        specification || (!identifies_tasks(tasks, "name") && identifies_tasks(tasks, "id"));
    const char *key = by_id ? "id" : "name";
    if (!index_list(&reading->tasks, tasks, "task", key, error) ||
        !index_list(&reading->files, json_get(specification, "files"), "file", "id", error) ||
        !read_tasks(reading, tasks, key, error) ||
        !read_executions(reading, json_get(execution, "tasks"), error)) {
        return false;
    }
    run->name = text_of(json, "name") ? text_copy(text_of(json, "name")) : NULL;
    run->started = parse_start(text_of(execution ? execution : workflow, "executedAt"));
    return run->job_count == 0 || run->fields & FIELD_BIT(FIELD_RUNTIME) ||
           error_usage(error, "this WfFormat file describes a workflow but no run of it: no task "
                              "has a runtimeInSeconds");
}

bool wfformat_read(RecordedRun *run, const char *path, Error *error) {
    size_t size;
    char *text = file_read(path, WFFORMAT_MAX_BYTES, &size, error);
    cJSON *json = text ? json_parse(text, size, error) : NULL;
    free(text);
    WfFormatReading reading = {.run = run};
    bool read = json && read_instance(&reading, json, error);
    free(reading.tasks.entries);
    free(reading.files.entries);
    free(reading.counted_for);
    cJSON_Delete(json);
    return read;
}
