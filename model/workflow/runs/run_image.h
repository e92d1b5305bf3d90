// One workflow's parsed runs in a single block without pointers, so that it can be saved as it is
// and mapped by other processes.
#pragma once

#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/label.h"

#include <stdint.h>
#include <stdio.h>

typedef struct {
    uint64_t checksum; // of the rest of the header
    uint64_t stamp;    // of all that the runs were read from
    int32_t job_count, feature_count, run_count;
    int32_t skipped_count;
    Error first_skipped;
    LabelSet labels;
} ImageHeader;

// Followed by a label for each job, as a position in the header's set.
typedef struct {
    uint64_t hash;  // of the features and labels
    int64_t source; // the position of its file
    double started; // as in a Trace
    uint64_t origin;
    float features[];
} ImageRun;

typedef struct RunImage {
    ImageHeader *header; // the runs follow it
    size_t capacity;
    bool mapped;
} RunImage;

// An image to be filled, with room for `most_runs`.
ALLOCATES RunImage *run_image_new(int job_count, const Columns *columns, int most_runs);
void run_image_free(RunImage *image);

// Returns a zeroed run to be filled. run_image_finish then adds it.
ImageRun *run_image_begin(RunImage *image);
void run_image_finish(RunImage *image, const uint8_t *labels);

const ImageRun *run_image_run(const RunImage *image, int run);
const uint8_t *run_image_labels(const RunImage *image, int run);

// Leaves errors on the stream.
void run_image_write(RunImage *image, uint64_t stamp, FILE *out);
// Maps what run_image_write wrote. NULL if the file is absent, damaged or has another stamp.
RunImage *run_image_map(const char *path, uint64_t stamp);
