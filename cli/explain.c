// wfhps explain: which jobs, features and edges led to a verdict.
#include "cli/command.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "model/workflow/detector/adaptation.h"
#include "model/workflow/explain/drawing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static char *job_name, *svg_path, *dot_path, *dag_path;
static char **baseline_patterns;
static int hops = 1, top = 5;

static const struct poptOption options[] = {
    {"job", '\0', POPT_ARG_STRING, &job_name, 0,
     "explain this job and its neighbourhood, rather than the whole run", "NAME"},
    {"hops", '\0', POPT_ARG_INT, &hops, 0, "how far that neighbourhood reaches (default 1)", "N"},
    {"top", '\0', POPT_ARG_INT, &top, 0,
     "how many jobs, features and edges to list (default 5 of each; 0 for all)", "N"},
    {"svg", '\0', POPT_ARG_STRING, &svg_path, 0, "draw the DAG as SVG", "FILE"},
    {"dot", '\0', POPT_ARG_STRING, &dot_path, 0, "draw the DAG for Graphviz", "FILE"},
    {"dag", '\0', POPT_ARG_STRING, &dag_path, 0, "as for detect", "FILE"},
    {"baseline", '\0', POPT_ARG_ARGV, &baseline_patterns, 0, "as for detect", "'PATTERN'"},
    POPT_TABLEEND};

typedef struct {
    const char *job, *feature, *child;
    double value, usual;
} ExplanationRow;

static ExplanationRow find_job(const Explanation *explanation, int job) {
    return (ExplanationRow){.job = explanation->dag->keys[job], .value = NAN, .usual = NAN};
}

static ExplanationRow find_feature(const Explanation *explanation, int entry) {
    int count = explanation->quantities->count;
    return (ExplanationRow){
        .job = explanation->dag->keys[entry / count],
        .feature = explanation->quantities->names[entry % count],
        .value = explanation->values[entry],
        .usual = explanation->usual[entry],
    };
}

static ExplanationRow find_edge(const Explanation *explanation, int edge) {
    ExplanationRow finding = find_job(explanation, explanation->dag->edges[edge].parent);
    finding.child = explanation->dag->keys[explanation->dag->edges[edge].child];
    return finding;
}

// Single precision, and the logarithm behind a usual value, leave no more digits.
static double significant(double value) {
    char text[32];
    snprintf(text, sizeof text, "%.5g", value);
    return strtod(text, NULL);
}

static void print_ranked(Rows *rows, const Explanation *explanation, const char *kind,
                         const float *importances, int count,
                         ExplanationRow (*find)(const Explanation *, int)) {
    int *ranked = explanation_rank(importances, count);
    for (int i = 0; i < count && (top == 0 || i < top) && importances[ranked[i]] > 0; i++) {
        ExplanationRow finding = find(explanation, ranked[i]);
        rows_text(rows, kind);
        rows_integer(rows, i + 1);
        rows_number(rows, round(importances[ranked[i]] * 1e3) / 1e3);
        rows_text(rows, finding.job);
        rows_text(rows, finding.feature);
        rows_number(rows, significant(finding.value));
        rows_number(rows, significant(finding.usual));
        rows_text(rows, finding.child);
    }
    free(ranked);
}

static void print_table(const Explanation *explanation, RowFormat format) {
    static const char *const columns[] = {"kind",    "rank",  "importance", "job",
                                          "feature", "value", "usual",      "child"};
    const Dag *dag = explanation->dag;
    Rows *rows = rows_open(stdout, format, columns, COUNT_OF(columns));
    print_ranked(rows, explanation, "job", explanation->jobs, dag->job_count, find_job);
    print_ranked(rows, explanation, "feature", explanation->features,
                 dag->job_count * explanation->quantities->count, find_feature);
    print_ranked(rows, explanation, "edge", explanation->edges, dag->edge_count, find_edge);
    rows_close(rows);
}

static char *describe(const Detector *detector, const Explanation *explanation, const char *path) {
    Verdict verdict = explanation->verdict;
    bool of_job = job_name && detector->settings.task.level == GCN_NODE_LEVEL;
    const char *cause = verdict.anomalous ? detector_cause(detector, verdict) : NULL;
    return text_format("%s%s%s: %s%s%s, probability of a fault %.3f", path_name(path),
                       of_job ? ", job " : "", of_job ? job_name : "",
                       verdict.anomalous ? "anomalous" : "normal",
                       !cause           ? ""
                       : verdict.failed ? ", "
                                        : ", likely ",
                       cause ? cause : "", verdict.probability);
}

static bool draw(const Explanation *explanation, const char *title, const char *path,
                 void (*write)(const Explanation *, const char *, FILE *), Error *error) {
    FileDraft draft;
    if (!file_begin(&draft, path, error)) {
        return false;
    }
    write(explanation, title, draft.stream);
    return file_commit(&draft, error);
}

static bool find_named_job(const Dag *dag, int *job, Error *error) {
    *job = dag_find(dag, job_name);
    if (*job >= 0) {
        return true;
    }
    const char **names = memory_new(dag->job_count + 1, sizeof(char *));
    memcpy(names, dag->keys, dag->job_count * sizeof(char *));
    text_unknown("job", job_name, names, error);
    free(names);
    return false;
}

static bool print_explanation(Detector *detector, const ExplanationRequest *request,
                              const Invocation *invocation, Error *error) {
    Explanation *explanation = explanation_new(detector, request);
    char *title = describe(detector, explanation, invocation->operands[1]);
    log_note("%s", title);
    if (explanation->verdict.failed) {
        log_note("The verdict comes from the run's record, not from the model.");
    } else if (explanation->verdict.anomalous) {
        log_note("%s gives the likeliest fault a probability of %.3f, and %.3f with the mask on.",
                 job_name ? "This neighbourhood alone" : "The run", explanation->fidelity.unmasked,
                 explanation->fidelity.masked);
    } else {
        log_note("These come nearest to suggesting a fault.");
    }
    print_table(explanation, invocation->format);
    bool drawn = (!svg_path || draw(explanation, title, svg_path, drawing_write_svg, error)) &&
                 (!dot_path || draw(explanation, title, dot_path, drawing_write_dot, error));
    free(title);
    explanation_free(explanation);
    return drawn;
}

static bool check_request(Detector *detector, const ExplanationRequest *request, const char *path,
                          Error *error) {
    const NewRun *run = &request->run;
    const Dag *dag = detector->workflows[run->dag].dag;
    detector_note_run(detector, path, run);
    bool any_decided = false;
    for (int job = 0; job < dag->job_count; job++) {
        bool is_asked = request->job == EXPLAIN_WHOLE_RUN || job == request->job;
        any_decided = any_decided || (is_asked && !job_state_is_pending(run->states[job]));
    }
    if (!any_decided) {
        return error_fail(error, "%s: %s finished yet", path,
                          job_name ? "that job has not" : "no job has");
    }
    bool has_failed = job_name ? job_state_is_failure(run->states[request->job])
                               : job_states_culprit(run->states, dag) >= 0;
    return has_failed || detector_check_workflow(detector, run->dag, error) ||
           error_context(error, "%s", path);
}

static bool explain(Detector *detector, const Invocation *invocation, Error *error) {
    if (detector->network_count == 0) {
        return error_usage(error, "%s holds a forest, and explain needs a gcn model",
                           invocation->operands[0]);
    }
    if (!detector_adapt(detector, dag_path, (const char *const *)baseline_patterns, error)) {
        return false;
    }
    RunReader *reader = detector_run_reader(detector);
    ExplanationRequest request = {.job = EXPLAIN_WHOLE_RUN, .hops = hops};
    bool ok = detector_read_run(detector, reader, invocation->operands[1], &request.run, error) &&
              (!job_name ||
               find_named_job(detector->workflows[request.run.dag].dag, &request.job, error)) &&
              check_request(detector, &request, invocation->operands[1], error) &&
              print_explanation(detector, &request, invocation, error);
    run_reader_free(reader);
    return ok;
}

static bool run(const Invocation *invocation, Error *error) {
    if (hops < 0 || top < 0) {
        return error_usage(error, "%s: expected 0 or more", hops < 0 ? "--hops" : "--top");
    }
    const FileOption files[] = {
        {"--svg", svg_path, true}, {"--dot", dot_path, true}, {"--dag", dag_path, false}, {0}};
    if (!invocation_check_outputs(invocation, NULL, files, error)) {
        return false;
    }
    Detector *detector = detector_load(invocation->operands[0], 1, error);
    bool ok = detector && explain(detector, invocation, error);
    detector_free(detector);
    return ok;
}

const Command explain_command = {
    .name = "explain",
    .operands = "MODEL RUN",
    .summary = "Show which jobs, features and edges led to a verdict",
    .min_operands = 2,
    .max_operands = 2,
    .takes = TAKES_FORMAT,
    .options = options,
    .run = run,
};
