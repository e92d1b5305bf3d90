#include "master/confirm/contest.h"

#include "common/base/memory.h"
#include "common/experiment/trial.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

enum { FIRST_ROUND = 3 };

// Chances of an error in one direction. A race's is for each of its rounds.
static const double TAIL = 0.025;
static const double RACING_TAIL = 0.007;

Contender *contest_add(Contest *contest, int trial) {
    contest->contenders =
        memory_check(reallocarray(contest->contenders, contest->count + 1, sizeof(Contender)));
    contest->contenders[contest->count] = (Contender){.trial = trial};
    return &contest->contenders[contest->count++];
}

SeedRun *contender_repeat(Contender *contender, int repeat) {
    if (repeat > contender->repeat_count) {
        contender->repeats =
            memory_check(reallocarray(contender->repeats, repeat, sizeof(SeedRun)));
        while (contender->repeat_count < repeat) {
            contender->repeats[contender->repeat_count++] = (SeedRun){0};
        }
    }
    return &contender->repeats[repeat - 1];
}

int contender_count(const Contender *contender, RepeatState state) {
    int count = 0;
    for (int r = 0; r < contender->repeat_count; r++) {
        count += contender->repeats[r].state == state;
    }
    return count;
}

void contest_free(Contest *contest) {
    for (int i = 0; i < contest->count; i++) {
        free(contest->contenders[i].repeats);
    }
    free(contest->contenders);
}

static double outcome_of(const Contender *contender, int r, int outcome) {
    bool has = r < contender->repeat_count && contender->repeats[r].state == REPEAT_COMPLETE;
    return has ? contender->repeats[r].outcomes[outcome] : NAN;
}

// Of an outcome, less that of `other` on the same seed unless that is NULL.
static Estimate summarise(const Contender *contender, const Contender *other, int outcome) {
    int count = 0;
    double mean = 0, squares = 0;
    for (int r = 0; r < contender->repeat_count; r++) {
        double value =
            outcome_of(contender, r, outcome) - (other ? outcome_of(other, r, outcome) : 0);
        if (!isnan(value)) {
            double change = value - mean;
            mean += change / ++count;
            squares += change * (value - mean);
        }
    }
    return (Estimate){.repeats = count,
                      .mean = count > 0 ? mean : NAN,
                      .deviation = count > 1 ? sqrt(squares / (count - 1)) : NAN};
}

// How far the mean lies from the truth, in one direction, with the chance `tail`. NaN if unknown.
static double margin(Estimate estimate, double tail) {
    return estimate.repeats > 1 ? gsl_cdf_tdist_Qinv(tail, estimate.repeats - 1) *
                                      estimate.deviation / sqrt(estimate.repeats)
                                : NAN;
}

// The mean is positive if `a` is better.
static Estimate advantage(const Contest *contest, const Contender *a, const Contender *b,
                          int objective) {
    bool maximize = contest->goals->objectives[objective].maximize;
    return summarise(maximize ? a : b, maximize ? b : a, objective);
}

bool contest_is_feasible(const Contest *contest, const Contender *contender) {
    double means[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
    for (int i = 0; i < goals_outcome_count(contest->goals); i++) {
        means[i] = summarise(contender, NULL, i).mean;
    }
    return goals_feasible(contest->goals, means);
}

static double failure_share(const Contender *contender) {
    double failed = contender_count(contender, REPEAT_FAILED);
    double finished = failed + contender_count(contender, REPEAT_COMPLETE);
    return finished > 0 ? failed / finished : 2;
}

// Negative if `a` goes first whatever the objectives say.
static int compare_soundness(const Contest *contest, const Contender *a, const Contender *b) {
    double failures = failure_share(a) - failure_share(b);
    return failures != 0 ? (failures > 0) - (failures < 0)
                         : contest_is_feasible(contest, b) - contest_is_feasible(contest, a);
}

static bool goes_before(const Contest *contest, const Contender *a, const Contender *b) {
    int order = compare_soundness(contest, a, b);
    return order != 0 ? order < 0 : advantage(contest, a, b, 0).mean > 0;
}

// By insertion, since comparing on shared seeds need not be transitive, which qsort assumes.
void contest_rank(Contest *contest) {
    for (int i = 1; i < contest->count; i++) {
        Contender next = contest->contenders[i];
        int at = i;
        for (; at > 0 && goes_before(contest, &next, &contest->contenders[at - 1]); at--) {
            contest->contenders[at] = contest->contenders[at - 1];
        }
        contest->contenders[at] = next;
    }
}

bool contest_beats(const Contest *contest, const Contender *a, const Contender *b) {
    bool beats = true;
    for (int i = 0; i < contest->goals->objective_count; i++) {
        Estimate lead = advantage(contest, a, b, i);
        beats = beats && lead.mean > margin(lead, contest->raced ? RACING_TAIL : TAIL);
    }
    return beats;
}

static bool is_beaten(const Contest *contest, const Contender *contender) {
    for (int i = 0; i < contest->count; i++) {
        const Contender *rival = &contest->contenders[i];
        if (!rival->dropped && compare_soundness(contest, rival, contender) <= 0 &&
            contest_beats(contest, rival, contender)) {
            return true;
        }
    }
    return contender_count(contender, REPEAT_COMPLETE) == 0;
}

static bool varies(const Contest *contest, const Contender *contender) {
    for (int i = 0; i < contest->goals->objective_count; i++) {
        if (summarise(contender, NULL, i).deviation != 0) {
            return true;
        }
    }
    return false;
}

int contest_next_round(Contest *contest, int repeats, int budget) {
    contest->raced = true;
    int left = 0, spent = 0;
    bool is_open = repeats == 0;
    for (int i = 0; i < contest->count; i++) {
        Contender *contender = &contest->contenders[i];
        contender->dropped = repeats > 0 && (contender->dropped || is_beaten(contest, contender));
        left += !contender->dropped;
        spent += contender->dropped ? contender->repeat_count : 0;
        is_open = is_open || (!contender->dropped && varies(contest, contender));
    }
    if (!is_open || left == 0 || (repeats > 0 && left == 1)) {
        return 0;
    }
    int wanted = repeats == 0 ? FIRST_ROUND : (3 * repeats + 1) / 2;
    int affordable = (int)fmin((double)(budget - spent) / left, TRIAL_MAX_REPEATS);
    // A last small round would cost a look at the data and tell little.
    int next = affordable < wanted + wanted / 4 || contest->count == 1 ? affordable : wanted;
    return next > repeats ? next : 0;
}

Estimate contest_estimate(const Contest *contest, int position, int outcome) {
    const Contender *contender = &contest->contenders[position];
    Estimate estimate = summarise(contender, NULL, outcome);
    int close = 1;
    for (int i = 1; position == 0 && outcome == 0 && i < contest->count; i++) {
        Estimate lead = advantage(contest, contender, &contest->contenders[i], 0);
        close += lead.mean <= margin(lead, TAIL);
    }
    // Bonferroni's bound over those that might have won. The other side then seldom errs, and so
    // gives up most of its share.
    double bad_side = margin(estimate, (2 - 1.0 / close) * TAIL / close);
    double good_side = margin(estimate, TAIL);
    bool maximize = contest->goals->objectives[0].maximize;
    estimate.low = estimate.mean - (maximize ? bad_side : good_side);
    estimate.high = estimate.mean + (maximize ? good_side : bad_side);
    return estimate;
}
