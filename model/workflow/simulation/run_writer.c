#include "model/workflow/simulation/run_writer.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/table/rows.h"
#include "model/workflow/runs/formats/trace_table.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPERIMENT_START                                                                           \
    "{\n"                                                                                          \
    "  \"name\": \"%s\",\n"                                                                        \
    "  \"model\": {\"type\": \"gcn\"},\n"                                                          \
    "  \"data\": {%s\"workflows\": [{\"dag\": \"dag.json\", \"runs\": \"runs/*.csv\"}]},\n"

static const char experiment_end[] =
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

bool run_writer_begin(const RunWriter *writer, bool labelled, Error *error) {
    if (holds_anything(writer->folder)) {
        return error_usage(error, "%s is not empty: name a new folder", writer->folder);
    }
    char *runs = text_format("%s/runs", writer->folder);
    cJSON *json = dag_to_json(writer->dag);
    char *dag = json_print_indented(json);
    char *experiment =
        text_format(EXPERIMENT_START "%s", writer->run_count > 0 ? "simulated" : "converted",
                    labelled ? "" : "\"labels\": \"none\", ", experiment_end);
    bool written = file_make_folders(runs, error) && write_file(writer, "dag.json", dag, error) &&
                   write_file(writer, "experiment.json", experiment, error);
    free(experiment);
    free(dag);
    cJSON_Delete(json);
    free(runs);
    return written;
}

// The job's name and `texts` stand before the fields.
static Rows *open_rows(FILE *out, const char *const *texts, int text_count, FieldSet fields) {
    const char *columns[3 + FIELD_COUNT] = {""};
    int count = 1;
    for (int i = 0; i < text_count; i++) {
        columns[count++] = texts[i];
    }
    for (int field = 0; field < FIELD_COUNT; field++) {
        if (fields & FIELD_BIT(field)) {
            columns[count++] = field_names[field];
        }
    }
    return rows_open(out, ROWS_CSV, columns, count);
}

static void write_fields(Rows *rows, const JobRecord *job, FieldSet fields) {
    for (int field = 0; field < FIELD_COUNT; field++) {
        double value = job->fields[field];
        if (field == FIELD_TYPE && fields & FIELD_BIT(field)) {
            rows_text(rows, value >= 0 ? job_type_names[(int)value] : NULL);
        } else if (fields & FIELD_BIT(field)) {
            rows_number(rows, value);
        }
    }
}

bool run_writer_add(const RunWriter *writer, int number, const SimulatedRun *run, Error *error) {
    // Names of one length sort in the order of their numbers.
    char name[40];
    snprintf(name, sizeof name, "runs/run-%0*d.csv", writer->run_count < 10000 ? 4 : 7, number + 1);
    FileDraft draft;
    if (!begin_file(writer, name, &draft, error)) {
        return false;
    }
    const char *const texts[] = {trace_label_column, trace_origin_column};
    Rows *rows = open_rows(draft.stream, texts, run->origin ? 2 : 1, writer->fields);
    for (int i = 0; i < writer->dag->job_count; i++) {
        int job = writer->dag->order[i];
        rows_text(rows, writer->dag->jobs[job]);
        rows_text(rows, run->affected[job] ? run->fault->label.text : "None");
        if (run->origin) {
            rows_text(rows, run->origin);
        }
        write_fields(rows, &run->jobs[job], writer->fields);
    }
    rows_close(rows);
    return file_commit(&draft, error);
}

bool run_writer_add_recorded(const RunWriter *writer, const char *name, const RecordedRun *run,
                             const Label *label, Error *error) {
    char *path = text_format("%s/runs/%s.csv", writer->folder, name);
    for (int number = 2; access(path, F_OK) == 0; number++) {
        free(path);
        path = text_format("%s/runs/%s-%d.csv", writer->folder, name, number);
    }
    FileDraft draft;
    bool begun = file_begin(&draft, path, error);
    free(path);
    if (!begun) {
        return false;
    }
    const char *const texts[] = {trace_state_column, trace_label_column};
    Rows *rows = open_rows(draft.stream, texts, label ? 2 : 1, run->fields);
    for (int i = 0; i < run->job_count; i++) {
        int job = run->dag->order[i];
        rows_text(rows, run->dag->jobs[job]);
        rows_text(rows, job_state_names[run->states[job]]);
        if (label) {
            rows_text(rows, label->text);
        }
        write_fields(rows, &run->jobs[job], run->fields);
    }
    rows_close(rows);
    return file_commit(&draft, error);
}
