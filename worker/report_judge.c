#include "worker/report_judge.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "worker/report_shapes.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CANDIDATES = 16 };

// An object that may be a report.
typedef struct {
    char *text; // NULL once it has been passed on
    ObjectPlace place;
    uint64_t keys;
    int step;
    bool has_outcome, has_failure, is_empty;
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
} ReportCandidate;

struct ReportJudge {
    const Goals *goals;
    bool awaits_end;
    ReportListener listener;

    ReportShapes shapes;
    bool interleaves, is_relayed;

    int last_step;
    ReportCandidate result; // the trial's latest report with an outcome

    MarkerKind marker; // the latest
    int due;           // reports: that marker's and those that earlier ones still lack, or 0
    bool has_fault;
    ReportCandidate candidates[MAX_CANDIDATES]; // since that marker
    int count;
    bool is_undecided, has_waited;
};

ReportJudge *report_judge_create(const Goals *goals, bool awaits_end, ReportListener listener) {
    ReportJudge *judge = memory_new(1, sizeof *judge);
    *judge = (ReportJudge){
        .goals = goals, .awaits_end = awaits_end, .listener = listener, .last_step = NO_STEP};
    return judge;
}

static void forget_candidates(ReportJudge *judge) {
    while (judge->count > 0) {
        free(judge->candidates[--judge->count].text);
    }
}

void report_judge_free(ReportJudge *judge) {
    forget_candidates(judge);
    free(judge);
}

static ReportCandidate describe(const Goals *goals, const Report *object, ObjectPlace place) {
    ReportCandidate candidate = {
        .place = place,
        .keys = report_shape_keys(object),
        .step = object->step,
        .has_failure = object->failure[0] != '\0',
        .is_empty = object->metrics.count == 0 && object->attributes == NULL,
    };
    candidate.has_outcome = candidate.has_failure;
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *name = goals_outcome_metric(goals, i);
        candidate.has_outcome |=
            metrics_has(&object->metrics, name) || json_get(object->attributes, name) != NULL;
    }
    goals_outcomes(goals, &object->metrics, candidate.outcomes);
    return candidate;
}

static bool could_be_report(const ReportCandidate *candidate) {
    return candidate->has_outcome || candidate->step != NO_STEP || candidate->is_empty;
}

// Whether it would settle the trial's result, as "wfhps: {}" does too.
static bool is_decisive(const ReportCandidate *candidate) {
    return candidate->has_outcome || (candidate->is_empty && candidate->place == OBJECT_MARKED);
}

static bool has_report_keys(ReportJudge *judge, const ReportCandidate *candidate) {
    return report_shape_find(&judge->shapes, candidate->keys)->marked > 0;
}

static bool has_log_keys(ReportJudge *judge, const ReportCandidate *candidate) {
    return report_shape_is_log(report_shape_find(&judge->shapes, candidate->keys));
}

static bool continues_curve(ReportJudge *judge, const ReportCandidate *candidate) {
    return candidate->step > judge->last_step && has_report_keys(judge, candidate) &&
           !has_log_keys(judge, candidate);
}

bool report_judge_continues_curve(ReportJudge *judge, const Report *object) {
    ReportCandidate candidate = describe(judge->goals, object, OBJECT_MARKED);
    return continues_curve(judge, &candidate);
}

// Whether it matters to the trial which of the two is taken.
static bool differ(const ReportJudge *judge, const ReportCandidate *a, const ReportCandidate *b) {
    size_t size = goals_outcome_count(judge->goals) * sizeof(double);
    return a->has_outcome != b->has_outcome || a->has_failure != b->has_failure ||
           (a->has_outcome && memcmp(a->outcomes, b->outcomes, size) != 0) ||
           (judge->awaits_end && (a->step == NO_STEP) != (b->step == NO_STEP));
}

void report_judge_doubt(ReportJudge *judge, const char *cause, bool may_be_last) {
    Error fault;
    error_set(&fault, ERROR_FAILURE,
              "its last report is in doubt: %s; write reports to the file $WFHPS_REPORT instead",
              cause);
    judge->has_fault = true;
    judge->listener.fault(judge->listener.context, &fault, may_be_last);
}

static void pass_on(ReportJudge *judge, ReportCandidate *candidate, const Report *report) {
    judge->last_step = candidate->step != NO_STEP ? candidate->step : judge->last_step;
    judge->result = candidate->has_outcome ? *candidate : judge->result;
    bool contestable = judge->due > 0 && (judge->interleaves || !could_be_report(candidate));
    judge->listener.report(judge->listener.context, report, contestable);
}

static void release(ReportJudge *judge, ReportCandidate *candidate) {
    char *text = candidate->text;
    candidate->text = NULL;
    Report report;
    Error parsed_before;
    if (text != NULL && protocol_parse(text, strlen(text), &report, &parsed_before)) {
        if (candidate->place != OBJECT_MARKED) {
            report_judge_note_interleaving(judge, candidate->place != OBJECT_ALONE ||
                                                      judge->marker == MARKER_MENTION);
        }
        pass_on(judge, candidate, &report);
        protocol_free(&report);
    }
    free(text);
}

// A step right after the marker is nearly always right, and the next report ends the doubt.
static void doubt_candidates(ReportJudge *judge) {
    ReportCandidate *first = judge->candidates;
    if (first->place == OBJECT_MARKED && first->step != NO_STEP && first->has_outcome) {
        release(judge, first);
    }
    bool may_be_last = false;
    for (int i = 0; i < judge->count; i++) {
        may_be_last |= judge->candidates[i].step == NO_STEP;
    }
    report_judge_doubt(judge,
                       "other output came between \"" PROTOCOL_MARKER "\" and its line's end, "
                       "and another JSON object could be the report",
                       may_be_last);
}

// Whether it can be the report only if a relay has joined the writes of several processes.
static bool needs_unseen_relay(const ReportJudge *judge, const ReportCandidate *candidate) {
    return !judge->is_relayed &&
           (candidate->place >= OBJECT_MERGED || judge->marker == MARKER_MENTION);
}

enum { PLAUSIBLE_IF_RELAYED = 0, PLAUSIBLE_DESPITE_KEYS = 2, PLAUSIBLE = 4 };

// One of those, and one more if it is decisive.
static int plausibility(ReportJudge *judge, const ReportCandidate *candidate) {
    if (candidate->place == OBJECT_EMBEDDED && !judge->is_relayed) {
        return PLAUSIBLE_IF_RELAYED + is_decisive(candidate);
    }
    return (has_log_keys(judge, candidate) ? PLAUSIBLE_DESPITE_KEYS : PLAUSIBLE) +
           is_decisive(candidate);
}

static bool rules_out(ReportJudge *judge, const ReportCandidate *best,
                      const ReportCandidate *other) {
    if (!differ(judge, best, other)) {
        return true;
    }
    int lead = plausibility(judge, best) - plausibility(judge, other);
    if (lead == 0 || (other->text == NULL && is_decisive(other))) {
        return false;
    }
    // Keys that no report has had, as in a closing summary, need a clear lead.
    if (has_report_keys(judge, best) || plausibility(judge, other) <= PLAUSIBLE_DESPITE_KEYS) {
        return true;
    }
    return other->place != OBJECT_MARKED && !(other->has_outcome && has_report_keys(judge, other));
}

// In a program whose reports have always been whole, one that looks like log is the first sign.
static void decide_undisturbed(ReportJudge *judge) {
    const ReportCandidate *first = judge->candidates;
    bool is_suspect = !could_be_report(first) || has_log_keys(judge, first);
    for (int i = 1; i < judge->count && is_suspect; i++) {
        const ReportCandidate *other = &judge->candidates[i];
        if (other->has_outcome && other->place != OBJECT_EMBEDDED && !has_log_keys(judge, other) &&
            differ(judge, first, other)) {
            doubt_candidates(judge);
            return;
        }
    }
}

// Several processes may report, and then each marker has its object.
static bool release_one_each(ReportJudge *judge, const ReportCandidate *best) {
    int level = plausibility(judge, best), count = 0;
    bool is_chosen[MAX_CANDIDATES];
    for (int i = 0; i < judge->count; i++) {
        const ReportCandidate *other = &judge->candidates[i];
        is_chosen[i] = plausibility(judge, other) == level;
        count += is_chosen[i];
        if (is_chosen[i] && other->keys != best->keys && !has_report_keys(judge, other)) {
            return false;
        }
    }
    if (count < 2 || count > judge->due || has_log_keys(judge, best)) {
        return false;
    }
    for (int i = 0; i < judge->count; i++) {
        if (is_chosen[i]) {
            release(judge, &judge->candidates[i]);
        }
    }
    return true;
}

static void decide(ReportJudge *judge) {
    if (!judge->is_undecided) {
        return;
    }
    judge->is_undecided = judge->has_waited = false;
    ReportCandidate *best = judge->candidates;
    if (best->place == OBJECT_MARKED && !judge->interleaves) {
        decide_undisturbed(judge);
        return;
    }
    for (ReportCandidate *other = best; other < judge->candidates + judge->count; other++) {
        best = plausibility(judge, other) > plausibility(judge, best) ? other : best;
    }
    if (needs_unseen_relay(judge, best) && !continues_curve(judge, best)) {
        // After a final report, "wfhps: done" and a summary are likelier than a second, torn one.
        bool is_over = judge->marker == MARKER_MENTION && judge->result.has_outcome &&
                       judge->result.step == NO_STEP && !judge->interleaves;
        if (!is_over && (best->has_outcome || best->is_empty) &&
            differ(judge, best, &judge->result)) {
            doubt_candidates(judge);
        }
        return;
    }
    if (release_one_each(judge, best)) {
        return;
    }
    bool is_certain = judge->count < MAX_CANDIDATES;
    for (int i = 0; i < judge->count; i++) {
        is_certain &= rules_out(judge, best, &judge->candidates[i]);
    }
    if (is_certain) {
        release(judge, best);
    } else {
        doubt_candidates(judge);
    }
}

void report_judge_marker(ReportJudge *judge, MarkerKind kind) {
    bool is_owed = judge->due > judge->count && judge->marker == MARKER_OPEN && !judge->has_fault;
    if (kind == MARKER_MENTION && is_owed && judge->count == 0) {
        return;
    }
    decide(judge);
    int owed = is_owed ? judge->due - judge->count : 0;
    forget_candidates(judge);
    judge->interleaves |= owed > 0;
    judge->marker = kind;
    judge->has_fault = false;
    judge->due = kind == MARKER_WHOLE && !judge->interleaves ? 0 : 1 + owed;
}

// Counts it as log if enough others came before it, and returns whether it adds to the choice.
static bool is_new_choice(ReportJudge *judge, const ReportCandidate *candidate) {
    int alike = 0;
    bool differs = false;
    for (int i = 0; i < judge->count; i++) {
        const ReportCandidate *other = &judge->candidates[i];
        if (other->keys == candidate->keys &&
            plausibility(judge, other) == plausibility(judge, candidate)) {
            alike++;
            differs |= differ(judge, other, candidate);
        }
    }
    const ReportCandidate *first = judge->candidates;
    bool follows_report = judge->count >= judge->due && first->place == OBJECT_MARKED &&
                          is_decisive(first) &&
                          report_shape_is_report(report_shape_find(&judge->shapes, first->keys));
    if (judge->due == 0 || alike >= judge->due || follows_report || !could_be_report(candidate)) {
        report_shape_find(&judge->shapes, candidate->keys)->logged++;
    }
    return judge->due > 0 && judge->count < MAX_CANDIDATES && could_be_report(candidate) &&
           (alike < judge->due || (alike == judge->due && differs));
}

void report_judge_object(ReportJudge *judge, const Report *object, const char *text, size_t length,
                         ObjectPlace place) {
    ReportCandidate candidate = describe(judge->goals, object, place);
    if (place != OBJECT_MARKED && !is_new_choice(judge, &candidate)) {
        return;
    }
    if (place == OBJECT_MARKED) {
        report_shape_find(&judge->shapes, candidate.keys)->marked++;
    }
    bool is_plain = is_decisive(&candidate) && !has_log_keys(judge, &candidate);
    if (place == OBJECT_MARKED && (is_plain || !judge->interleaves || judge->due == 0)) {
        pass_on(judge, &candidate, object);
    } else {
        candidate.text = text_format("%.*s", (int)length, text);
        judge->is_undecided = true;
    }
    judge->candidates[judge->count++] = candidate;
    // A persistent program's trial may be about to end with the report that this one contests.
    if (judge->candidates[0].text == NULL && judge->candidates[0].step == NO_STEP) {
        decide(judge);
    }
}

bool report_judge_malformed(ReportJudge *judge, const Error *fault) {
    judge->has_fault = true;
    judge->listener.fault(judge->listener.context, fault, true);
    return judge->due > 0;
}

void report_judge_note_interleaving(ReportJudge *judge, bool in_one_write) {
    judge->interleaves = true;
    judge->is_relayed |= in_one_write;
}

bool report_judge_has_seen_interleaving(const ReportJudge *judge) {
    return judge->interleaves;
}

void report_judge_tick(ReportJudge *judge) {
    if (judge->has_waited) {
        decide(judge);
    }
    judge->has_waited = judge->is_undecided;
}

void report_judge_finish(ReportJudge *judge) {
    decide(judge);
    bool is_answered = judge->has_fault;
    for (int i = 0; i < judge->count; i++) {
        is_answered |= judge->candidates[i].text == NULL || judge->candidates[i].has_outcome;
    }
    if (judge->due > 0 && judge->marker == MARKER_OPEN && !is_answered) {
        report_judge_doubt(judge, "no report followed its last \"" PROTOCOL_MARKER "\"", true);
    }
    forget_candidates(judge);
    judge->due = 0;
    judge->last_step = NO_STEP;
    judge->result = (ReportCandidate){0};
}
