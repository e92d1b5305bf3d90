#include "model/workflow/simulation/run_writer.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/table/rows.h"
#include "model/workflow/runs/trace.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

static const char experiment[] =
    "{\n"
    "  \"name\": \"simulated\",\n"
    "  \"model\": {\"type\": \"gcn\"},\n"
    "  \"data\": {\"workflows\": [{\"dag\": \"dag.json\", \"runs\": \"runs/*.csv\"}]},\n"
    "  \"space\": {\n"
    "    \"hidden_size\": {\"type\": \"ordinal\", \"values\": [16, 32, 64, 128]},\n"
    "    \"dropout\": {\"type\": \"float\", \"low\": 0, \"high\": 0.5},\n"
    "    \"learning_rate\": {\"type\": \"float\", \"low\": 1e-4, \"high\": 3e-2, \"log\": true}\n"
    "  },\n"
    "  \"objectives\": {\"roc_auc\": \"maximize\"},\n"
    "  \"search\": {\"trials\": 30}\n"
    "}";

static bool holds_anything(const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries) {
        return false;
    }
    const struct dirent *entry = readdir(entries);
    while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))) {
        entry = readdir(entries);
    }
    bool found = entry != NULL;
    closedir(entries);
    return found;
}

static bool begin_file(const RunWriter *writer, const char *name, FileDraft *draft, Error *error) {
    char *path = text_format("%s/%s", writer->folder, name);
    bool begun = file_begin(draft, path, error);
    free(path);
    return begun;
}

static bool write_file(const RunWriter *writer, const char *name, const char *text, Error *error) {
    FileDraft draft;
    if (!begin_file(writer, name, &draft, error)) {
        return false;
    }
    fprintf(draft.stream, "%s\n", text);
    return file_commit(&draft, error);
}

bool run_writer_begin(const RunWriter *writer, Error *error) {
    if (holds_anything(writer->folder)) {
        return error_usage(error, "%s is not empty: name a new folder", writer->folder);
    }
    char *runs = text_format("%s/runs", writer->folder);
    cJSON *json = dag_to_json(writer->dag);
    char *dag = json_print_indented(json);
    bool written = file_make_folders(runs, error) && write_file(writer, "dag.json", dag, error) &&
                   write_file(writer, "experiment.json", experiment, error);
    free(dag);
    cJSON_Delete(json);
    free(runs);
    return written;
}

static void write_rows(const Dag *dag, const SimulatedRun *run, FILE *out) {
    const char *columns[2 + FIELD_COUNT] = {"", trace_label_column};
    memcpy(columns + 2, field_names, FIELD_COUNT * sizeof *columns);
    Rows *rows = rows_open(out, ROWS_CSV, columns, COUNT_OF(columns));
    for (int i = 0; i < dag->job_count; i++) {
        int job = dag->order[i];
        const double *fields = run->jobs[job].fields;
        rows_text(rows, dag->jobs[job]);
        rows_text(rows, run->affected[job] ? run->fault->label.text : "None");
        rows_text(rows, fields[FIELD_TYPE] >= 0 ? job_type_names[(int)fields[FIELD_TYPE]] : NULL);
        for (int field = FIELD_TYPE + 1; field < FIELD_COUNT; field++) {
            rows_number(rows, fields[field]);
        }
    }
    rows_close(rows);
}

bool run_writer_add(const RunWriter *writer, int number, const SimulatedRun *run, Error *error) {
    // Names of one length sort in the order of their numbers.
    char name[40];
    snprintf(name, sizeof name, "runs/run-%0*d.csv", writer->run_count < 10000 ? 4 : 7, number + 1);
    FileDraft draft;
    if (!begin_file(writer, name, &draft, error)) {
        return false;
    }
    write_rows(writer->dag, run, draft.stream);
    return file_commit(&draft, error);
}
