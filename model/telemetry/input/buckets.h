// Turns one node's samples into rows. A row is the mean of each sensor's samples in its bucket.
// A sensor keeps its last value over a short gap and has none over a long one, so a row waits
// until it is known which of the two a gap is.
#pragma once

#include "model/telemetry/input/series.h"

typedef struct {
    double time;  // seconds since the epoch, or the row's number in a table without times
    double value; // as precise as a counter needs, until counters_convert rounds it to a float
    int node;
    int16_t column;
    bool first; // of a file that does not continue the one before it
} SensorSample;

typedef struct {
    double bucket; // 1 without times
    int hold, lateness;
} BucketRules;

// These two hold only doubles, so that they are saved as matrices.
typedef struct {
    double sum, count;
    double last_time, last_value; // to notice a repeated sample
} BucketCell;

typedef struct {
    double step, value; // of the sensor's latest finished bucket; the value is NaN if none holds
} BucketSensor;

// Start from a zeroed one.
typedef struct {
    int width, count;
    BucketCell *cells; // [count][width]: the unfinished rows, from the step `front` on
    BucketSensor *sensors;
    int64_t front;
    bool continues; // the row before `front` is finished and has values
    bool any_finished;
    int64_t finished;         // the latest finished step
    int64_t gap_from, gap_to; // the steps on either side of the latest gap of many hours
    long clashes;             // samples with the time of their sensor's last one, but another value
} Buckets;

void buckets_free(Buckets *buckets);

// Appends to `rows` those that the sample finishes. False if it came too late to be used.
bool buckets_add(Buckets *buckets, const BucketRules *rules, const SensorSample *sample,
                 Series *rows);
// Finishes every row, as a long gap does.
void buckets_flush(Buckets *buckets, const BucketRules *rules, Series *rows);
