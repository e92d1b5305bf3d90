// The statistics of `wfhps confirm`. Every contender runs on the same seeds, so two are compared by
// a paired t-test, and clear losers can be dropped early, as in racing (Birattari et al., 2002).
#pragma once

#include "common/experiment/goals.h"

typedef enum { REPEAT_MISSING, REPEAT_COMPLETE, REPEAT_FAILED } RepeatState;

typedef struct {
    RepeatState state;
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS]; // see goals.h
    double spent_seconds; // of a missing one that was interrupted
} SeedRun;

// A trial that is run again.
typedef struct {
    int trial;
    double searched[GOALS_MAX_OBJECTIVES];
    SeedRun *repeats; // the first is repeat 1
    int repeat_count;
    bool dropped;
} Contender;

typedef struct {
    const Goals *goals;
    Contender *contenders;
    int count;
    bool raced; // it was looked at after every round, so a difference needs more evidence
} Contest;

// The pointer is valid until the next is added.
Contender *contest_add(Contest *contest, int trial);
// With 1 for the first. Makes room for it.
SeedRun *contender_repeat(Contender *contender, int repeat);
int contender_count(const Contender *contender, RepeatState state);
void contest_free(Contest *contest);

// Sorts the contenders, best first: by their share of failures, then by whether their means meet
// the constraints, then by the first objective on the seeds that both have.
void contest_rank(Contest *contest);
bool contest_is_feasible(const Contest *contest, const Contender *contender);
// Whether `a` is better than `b` in every objective, at 95% confidence.
bool contest_beats(const Contest *contest, const Contender *a, const Contender *b);

// Drops the contenders that another beats, given that the others have `repeats` each. Returns how
// many they should have after the next round, or 0 if the race is over. Start with 0.
int contest_next_round(Contest *contest, int repeats, int budget);

typedef struct {
    int repeats;            // complete ones
    double mean, deviation; // the sample standard deviation; NaN where there are too few
    double low, high;       // the mean's 95% confidence interval
} Estimate;

// Of a ranked contest. The winner was chosen for its mean, which flatters it, so its interval
// reaches further on the bad side the more rivals came close.
Estimate contest_estimate(const Contest *contest, int position, int outcome);
