#include "model/workflow/runs/selection.h"

#include "common/base/hash.h"
#include "common/base/text.h"
#include "model/workflow/runs/run_image.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LEFT_OUT = -1 };

typedef bool Matcher(const Label *label, const char *entry);

// The faults that pass, sorted, so that fault i has stratum i + 1.
typedef struct {
    LabelSet faults;
    uint8_t classes[LABELS_MAX + 1]; // by stratum
} Strata;

static bool has_category(const Label *label, const char *entry) {
    Label category = label_category(label);
    return strcasecmp(category.text, entry) == 0;
}

static bool has_level(const Label *label, const char *entry) {
    Label wanted;
    Error ignored;
    return strcasecmp(label_level(label), entry) == 0 ||
           (label_parse(entry, &wanted, &ignored) && text_equal(label->text, wanted.text));
}

static bool passes(const Label *label, const cJSON *entries, Matcher *matches) {
    for (const cJSON *entry = entries ? entries->child : NULL; entry; entry = entry->next) {
        if (matches(label, entry->valuestring)) {
            return true;
        }
    }
    return !entries;
}

// An entry that matches nothing is most likely misspelt.
static bool check_filter(const LabelSet *all, const cJSON *entries, Matcher *matches,
                         Error *error) {
    for (const cJSON *entry = entries ? entries->child : NULL; entry; entry = entry->next) {
        const char *names[LABELS_MAX + 2] = {"normal"};
        bool found = text_equal(entry->valuestring, names[0]);
        for (int i = 0; i < all->fault_count; i++) {
            found = found || matches(&all->faults[i], entry->valuestring);
            names[i + 1] = all->faults[i].text;
        }
        if (!found) {
            char *labels = text_alternatives(names);
            error_set(error, ERROR_USAGE, "data.%s: \"%s\" matches no run: their labels are %s",
                      entries->string, entry->valuestring, labels);
            free(labels);
            return false;
        }
    }
    return true;
}

static int compare_labels(const void *a, const void *b) {
    return strcmp(((const Label *)a)->text, ((const Label *)b)->text);
}

static bool gather_labels(const Dataset *dataset, LabelSet *all, Error *error) {
    for (int w = 0; w < dataset->workflow_count; w++) {
        const LabelSet *own = &dataset->workflows[w].image->header->labels;
        for (int i = 0; i < own->fault_count; i++) {
            if (label_set_add(all, &own->faults[i]) < 0) {
                return error_usage(error, "data: more than the limit of %d labels", LABELS_MAX);
            }
        }
    }
    qsort(all->faults, all->fault_count, sizeof(Label), compare_labels);
    return true;
}

static bool number_classes(Dataset *dataset, Strata *strata, Error *error) {
    LabelSet categories = {0};
    for (int i = 0; i < strata->faults.fault_count; i++) {
        Label category = label_category(&strata->faults.faults[i]);
        strata->classes[i + 1] = (uint8_t)label_set_add(&categories, &category);
    }
    if (categories.fault_count >= DATASET_MAX_CLASSES) {
        return error_usage(error, "data: more than the limit of %d categories of fault",
                           DATASET_MAX_CLASSES - 1);
    }
    dataset->class_names[dataset->class_count++] = text_copy("normal");
    for (int i = 0; i < categories.fault_count; i++) {
        dataset->class_names[dataset->class_count++] = text_copy(categories.faults[i].text);
    }
    dataset->stratum_count = strata->faults.fault_count + 1;
    return true;
}

static bool make_strata(Dataset *dataset, const LabelFilters *filters, Strata *strata,
                        Error *error) {
    LabelSet all = {0};
    if (!gather_labels(dataset, &all, error) ||
        !check_filter(&all, filters->categories, has_category, error) ||
        !check_filter(&all, filters->levels, has_level, error)) {
        return false;
    }
    for (int i = 0; i < all.fault_count; i++) {
        if (passes(&all.faults[i], filters->categories, has_category) &&
            passes(&all.faults[i], filters->levels, has_level)) {
            label_set_add(&strata->faults, &all.faults[i]);
        }
    }
    return number_classes(dataset, strata, error);
}

// Sets the class of each job, and returns the run's stratum: that of its commonest fault.
static int classify(const uint8_t *labels, int job_count, const int *stratum_of,
                    const Strata *strata, uint8_t *classes) {
    int counts[LABELS_MAX + 1] = {0};
    int commonest = 0;
    for (int job = 0; job < job_count; job++) {
        int stratum = stratum_of[labels[job]];
        if (stratum == LEFT_OUT) {
            return LEFT_OUT;
        }
        classes[job] = strata->classes[stratum];
        if (stratum > 0 && ++counts[stratum] > counts[commonest]) {
            commonest = stratum;
        }
    }
    return commonest;
}

static void select_runs(Workflow *workflow, const Strata *strata) {
    const ImageHeader *header = workflow->image->header;
    int stratum_of[LABELS_MAX + 1] = {0};
    for (int i = 0; i < header->labels.fault_count; i++) {
        const Label *found = bsearch(&header->labels.faults[i], strata->faults.faults,
                                     strata->faults.fault_count, sizeof(Label), compare_labels);
        stratum_of[i + 1] = found ? (int)(found - strata->faults.faults) + 1 : LEFT_OUT;
    }
    workflow->runs = memory_new(header->run_count, sizeof(WorkflowRun));
    workflow->labels = memory_new(header->run_count, header->job_count);
    for (int i = 0; i < header->run_count; i++) {
        const ImageRun *run = run_image_run(workflow->image, i);
        uint8_t *classes = workflow->labels + (size_t)i * header->job_count;
        int stratum = classify(run_image_labels(workflow->image, i), header->job_count, stratum_of,
                               strata, classes);
        if (stratum == LEFT_OUT) {
            continue;
        }
        workflow->runs[workflow->run_count++] = (WorkflowRun){
            .name =
                workflow->files.count > 0 ? workflow->files.paths[run->source] : "simulated run",
            .features = run->features,
            .job_labels = classes,
            .label = strata->classes[stratum],
            .stratum = stratum,
            .started = run->started,
            .origin = run->origin,
        };
    }
}

// Stores keep this, so it must not depend on how an image is laid out.
static uint64_t fingerprint(const Dataset *dataset) {
    uint64_t hash = 0;
    for (int i = 0; i < dataset->class_count; i++) {
        hash = hash_text(hash, dataset->class_names[i]);
    }
    for (int w = 0; w < dataset->workflow_count; w++) {
        const Workflow *workflow = &dataset->workflows[w];
        size_t jobs = workflow->dag->job_count;
        hash = dag_hash(hash, workflow->dag);
        for (const WorkflowRun *run = workflow->runs; run < workflow->runs + workflow->run_count;
             run++) {
            hash = hash_bytes(hash, run->features,
                              jobs * dataset->columns->feature_count * sizeof(float));
            hash = hash_bytes(hash + run->stratum, run->job_labels, jobs);
        }
    }
    return hash;
}

static bool check_mix(const Dataset *dataset, Error *error) {
    bool has_normal = false;
    bool has_fault = false;
    for (int w = 0; w < dataset->workflow_count; w++) {
        const Workflow *workflow = &dataset->workflows[w];
        if (workflow->run_count == 0) {
            return error_usage(error, "data: no run of %s passes the filters", workflow->name);
        }
        for (const WorkflowRun *run = workflow->runs; run < workflow->runs + workflow->run_count;
             run++) {
            has_fault = has_fault || run->label != CLASS_NORMAL;
            has_normal =
                has_normal || memchr(run->job_labels, CLASS_NORMAL, workflow->dag->job_count);
        }
    }
    if (!has_fault) {
        return error_usage(error, "data: every chosen run is normal: to learn from normal runs "
                                  "alone, set data.labels to \"none\"");
    }
    return has_normal ||
           error_usage(error,
                       "data: every job has a fault, such as \"%s\", by its anomaly_type or else "
                       "its folder's name: add some normal runs",
                       dataset->class_names[1]);
}

bool selection_apply(Dataset *dataset, const LabelFilters *filters, Error *error) {
    Strata strata = {0};
    if (!make_strata(dataset, filters, &strata, error)) {
        return false;
    }
    for (int w = 0; w < dataset->workflow_count; w++) {
        select_runs(&dataset->workflows[w], &strata);
    }
    dataset->fingerprint = fingerprint(dataset);
    return dataset->unlabelled || check_mix(dataset, error);
}
