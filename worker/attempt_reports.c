#include "worker/attempt_reports.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    // Of a longer curve every second step is passed on, then every third, and so on.
    STEPS_PER_STRIDE = 2000,
    MAX_ATTRIBUTES_SIZE = 256 * 1024,
};

void attempt_reports_begin(AttemptReports *reports, const Experiment *experiment,
                           EarlierAttempts earlier) {
    *reports = (AttemptReports){
        .experiment = experiment,
        .earlier = earlier,
        .continues = earlier.has_steps || experiment_resumes(experiment),
        .last_step = NO_STEP,
    };
}

void attempt_reports_free(AttemptReports *reports) {
    cJSON_Delete(reports->attributes);
    cJSON_Delete(reports->notes);
    reports->attributes = reports->notes = NULL;
}

void attempt_reports_fail(AttemptReports *reports, const char *format, ...) {
    if (reports->failure.kind == ERROR_NONE) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(reports->failure.message, sizeof reports->failure.message, format, arguments);
        va_end(arguments);
        reports->failure.kind = ERROR_FAILURE;
    }
}

void attempt_reports_warn(AttemptReports *reports, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *line = text_format_list(format, arguments);
    va_end(arguments);
    size_t length = strlen(reports->warnings);
    if (!strstr(reports->warnings, line) && length + strlen(line) + 1 < sizeof reports->warnings) {
        sprintf(reports->warnings + length, "%s\n", line);
    }
    free(line);
}

static size_t member_size(const cJSON *member) {
    if (member == NULL) {
        return 0;
    }
    char *text = json_print(member);
    size_t size = strlen(member->string) + strlen(text) + strlen("\"\":,");
    free(text);
    return size;
}

static cJSON *ensure_object(cJSON **object) {
    return *object ? *object : (*object = memory_check(cJSON_CreateObject()));
}

static void add_attributes(AttemptReports *reports, const cJSON *attributes) {
    for (const cJSON *member = cJSON_IsObject(attributes) ? attributes->child : NULL; member;
         member = member->next) {
        const cJSON *replaced = json_get(reports->attributes, member->string);
        size_t size = reports->attributes_size - member_size(replaced) + member_size(member);
        if (size > MAX_ATTRIBUTES_SIZE) {
            attempt_reports_warn(reports, "only the first %d KiB of its texts and lists are kept",
                                 MAX_ATTRIBUTES_SIZE / 1024);
            continue;
        }
        reports->attributes_size = size;
        json_set(ensure_object(&reports->attributes), member->string,
                 cJSON_Duplicate(member, true));
    }
}

// An object among the notes adds to the earlier one of its name.
static void add_notes(AttemptReports *reports, const cJSON *notes) {
    for (const cJSON *note = notes ? notes->child : NULL; note; note = note->next) {
        cJSON *earlier = json_get(reports->notes, note->string);
        if (text_equal(note->string, "attributes")) {
            add_attributes(reports, note);
            continue;
        }
        reports->has_unsent_notes = true;
        if (cJSON_IsObject(earlier) && cJSON_IsObject(note)) {
            for (const cJSON *member = note->child; member; member = member->next) {
                json_set(earlier, member->string, cJSON_Duplicate(member, true));
            }
        } else {
            json_set(ensure_object(&reports->notes), note->string, cJSON_Duplicate(note, true));
        }
    }
}

static const char *kind_of(const cJSON *value) {
    return cJSON_IsString(value) ? "a text" : cJSON_IsArray(value) ? "a list" : "an object";
}

// The first objective or constraint that the report gives as something other than a number.
static const cJSON *find_unusable_outcome(const Goals *goals, const Report *report) {
    const cJSON *value = NULL;
    for (int i = 0; i < goals_outcome_count(goals) && value == NULL; i++) {
        value = json_get(report->attributes, goals_outcome_metric(goals, i));
    }
    return value;
}

static void warn_of_ignored_members(AttemptReports *reports, const Report *report) {
    if (metrics_has(&report->metrics, "seconds")) {
        attempt_reports_warn(reports, "its \"seconds\" is ignored, since wfhps measures that "
                                      "itself; report it under another name");
    }
    const cJSON *unusable = find_unusable_outcome(&reports->experiment->goals, report);
    const cJSON *member;
    cJSON_ArrayForEach(member, report->attributes) {
        char *end = member->valuestring;
        if (cJSON_IsString(member)) {
            strtod(member->valuestring, &end);
        }
        if (member == unusable || (end != member->valuestring && *end == '\0')) {
            attempt_reports_warn(
                reports,
                "\"%.60s\" is reported as %s, so it is kept as an attribute and is "
                "no metric; report it as a number",
                member->string, kind_of(member));
        }
    }
}

// The order between the two sources is unknown, so the report that is further on stands.
static bool is_superseded(AttemptReports *reports, const Report *report, ReportSource source) {
    if (reports->metrics.count == 0 || source == reports->result_source) {
        return false;
    }
    long progress = report->step == NO_STEP ? LONG_MAX : report->step;
    long standing = reports->result_step == NO_STEP ? LONG_MAX : reports->result_step;
    return progress < standing || (progress == standing && source == FROM_OUTPUT);
}

static void take_result(AttemptReports *reports, const Report *report, ReportSource source) {
    const cJSON *unusable = find_unusable_outcome(&reports->experiment->goals, report);
    // A report without numbers lets the last step stand as the result.
    if (report->metrics.count == 0 && unusable == NULL) {
        return;
    }
    reports->faults[source].kind = ERROR_NONE;
    if (is_superseded(reports, report, source)) {
        return;
    }
    reports->metrics = report->metrics;
    reports->result_step = report->step;
    reports->result_source = source;
    reports->unusable.kind = ERROR_NONE;
    if (unusable != NULL) {
        char *text = json_print(unusable);
        error_set(&reports->unusable, ERROR_FAILURE, "the metric \"%s\" is %s, not a number: %.60s",
                  unusable->string, kind_of(unusable), text);
        free(text);
    }
}

static bool take_step(AttemptReports *reports, int step, bool is_other_source) {
    if (reports->step_count == 0 && !experiment_resumes(reports->experiment)) {
        reports->continues &= step > reports->earlier.first_step;
    }
    if (step <= reports->last_step && !is_other_source) {
        attempt_reports_warn(reports, "its steps repeat or start over, as in folds: later ones "
                                      "replace earlier ones in the curve, and only the last report "
                                      "is the result; number them in one rising sequence");
    }
    reports->last_step = step;
    long stride = 1 + reports->step_count / STEPS_PER_STRIDE;
    return reports->step_count++ % stride == 0;
}

bool attempt_reports_add(AttemptReports *reports, const Report *report, ReportSource source) {
    add_attributes(reports, report->attributes);
    add_notes(reports, report->notes);
    bool is_only_note = report->notes != NULL && report->step == NO_STEP &&
                        report->metrics.count == 0 && report->failure[0] == '\0';
    if (is_only_note && !cJSON_IsTrue(json_get(report->notes, "pruned"))) {
        return false;
    }
    if (report->failure[0] != '\0') {
        attempt_reports_fail(reports, "%s", report->failure);
    }
    bool is_other_source = reports->has_reported && source != reports->result_source;
    reports->has_reported = true;
    if (report->step == NO_STEP) {
        reports->has_ended = true;
        reports->ending_source = source;
    }
    warn_of_ignored_members(reports, report);
    take_result(reports, report, source);
    return report->step != NO_STEP && take_step(reports, report->step, is_other_source);
}

void attempt_reports_conclude(AttemptReports *reports, const char *log) {
    // Nothing on standard output can unsettle a final report in the file.
    bool file_decides = reports->result_source == FROM_FILE && reports->result_step == NO_STEP;
    const Error *causes[] = {&reports->faults[FROM_FILE],
                             file_decides ? &reports->unusable : &reports->faults[FROM_OUTPUT],
                             &reports->unusable};
    for (int i = 0; i < COUNT_OF(causes); i++) {
        if (causes[i]->kind != ERROR_NONE) {
            attempt_reports_fail(reports, "%s", causes[i]->message);
        }
    }
    // One that goes on from its last step has nothing to add. The master knows whether it did.
    bool may_be_done = reports->earlier.has_steps && experiment_resumes(reports->experiment) &&
                       reports->experiment->search.pruner == PRUNER_AUTO;
    if (!reports->has_reported && !may_be_done) {
        attempt_reports_fail(
            reports, "no result: its standard output has no line such as wfhps: {\"loss\": 0.5}%s",
            strstr(log, PROTOCOL_MARKER " {") ? "; was it printed to standard error?" : "");
    }
    if (reports->failure.kind == ERROR_NONE && reports->step_count == 0 &&
        !reports->earlier.has_steps && reports->experiment->search.pruner != PRUNER_NONE &&
        reports->experiment->type->command != NULL) {
        attempt_reports_warn(reports, "no report had \"step\", so search.pruner cannot stop it; %s",
                             reports->experiment->type->learns_space
                                 ? "call trial.report(value, step) each epoch"
                                 : "report each epoch as {\"step\": 1, \"loss\": 0.5}");
    }
}
