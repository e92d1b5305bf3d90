// Measures how long nodes and their sensors have been silent.
#pragma once

#include "model/telemetry/learning/profile.h"

// How far a feed has come. Its ticks count the rows by which nodes advance, so that a node whose
// clock is wrong does not make the others look silent. Start from a zeroed one.
typedef struct {
    int64_t ticks;
    int64_t step; // of the sample that last added to them
} FeedClock;

// One node. Start from a zeroed one.
typedef struct {
    bool heard;         // it has sent a sample, so that the next two are set
    int64_t step;       // of its latest sample
    int64_t tick;       // the feed's, when that came
    int long_gaps;      // how many of its latest steps came after a silence, or after nothing
    double waited;      // the seconds since, on a live stream
    int64_t batch_rows; // for so long its samples have been known to be held up, not lost
    int *missing_rows;  // by column: for how many of its latest rows a sensor has had no value
    int width;
} NodeSilence;

void silence_free(NodeSilence *silence);

// The empty rows before a sample at `step`, if they are more than `allowed` and the node used to
// report more often than that. Else 0.
int64_t silence_before(const NodeSilence *silence, int64_t step, int allowed);
// For a node that has yet to be heard: counts its silence from `step` on.
void silence_expect(NodeSilence *silence, const FeedClock *clock, int64_t step);
// Notes a sample that is not late.
void silence_hear(NodeSilence *silence, FeedClock *clock, int64_t step, int allowed);

// The rows since its latest sample, by the other nodes or by the time waited: whichever is more, or
// with `by_both` less. 0 for a node that did not report regularly, or whose next batch is not
// overdue.
int64_t silence_so_far(const NodeSilence *silence, const FeedClock *clock, double bucket,
                       bool by_both);

// Counts the row for each of the profile's sensors. One that a retraining has since left out is
// counted until it has missed `limit` rows.
void silence_count_row(NodeSilence *silence, const Profile *profile, const Series *series, int row,
                       int limit);
