#include "surrogate/gp/tuner.h"

#include <stdlib.h>

enum { MAX_INTERVAL = 48 };

struct Tuner {
    Archive *archive;
    int checkpoint; // the count of finished trials that the latest fits started from
    int turn;       // the target whose fit takes the next step
    Hypers hypers[TARGETS_MAX];
    Observations observations[TARGETS_MAX];
    GpFit *fits[TARGETS_MAX]; // NULL until its first step
};

Tuner *tuner_create(Archive *archive) {
    Tuner *tuner = memory_new(1, sizeof *tuner);
    tuner->archive = archive;
    for (int target = 0; target < TARGETS_MAX; target++) {
        hypers_set_default(&tuner->hypers[target], archive->space);
    }
    return tuner;
}

static void end_fit(Tuner *tuner, int target) {
    gp_fit_free(tuner->fits[target]);
    tuner->fits[target] = NULL;
    observations_free(&tuner->observations[target]);
}

void tuner_free(Tuner *tuner) {
    for (int target = 0; tuner && target < TARGETS_MAX; target++) {
        end_fit(tuner, target);
    }
    free(tuner);
}

const Hypers *tuner_hypers(const Tuner *tuner, int target) {
    return &tuner->hypers[target];
}

static int latest_checkpoint(int checkpoint, int finished) {
    for (;;) {
        int interval = 1 + checkpoint / 24;
        int next = checkpoint + (interval < MAX_INTERVAL ? interval : MAX_INTERVAL);
        if (next > finished) {
            return checkpoint;
        }
        checkpoint = next;
    }
}

// Lays out new fits if a checkpoint has passed, and brings the archive up to date.
static bool pass_checkpoint(Tuner *tuner, const History *history, int rows) {
    int checkpoint = latest_checkpoint(tuner->checkpoint, history->finished_count);
    bool passed = checkpoint > tuner->checkpoint;
    if (passed) {
        tuner->checkpoint = checkpoint;
        archive_update(tuner->archive, history, checkpoint);
        Workset workset = workset_overview(tuner->archive, history, rows);
        for (int target = 0; target < targets_count(tuner->archive->goals); target++) {
            end_fit(tuner, target);
            tuner->observations[target] = targets_observe(&workset, target, checkpoint);
        }
        workset_free(&workset);
    }
    archive_update(tuner->archive, history, history->finished_count);
    return passed;
}

// The targets take turns. False if all are fitted.
static bool take_step(Tuner *tuner) {
    int count = targets_count(tuner->archive->goals);
    for (int attempt = 0; attempt < count; attempt++) {
        int target = tuner->turn = (tuner->turn + 1) % count;
        if (tuner->observations[target].count == 0) {
            continue;
        }
        if (!tuner->fits[target]) {
            tuner->fits[target] =
                gp_fit_start(&tuner->observations[target], &tuner->hypers[target]);
        } else if (!gp_fit_advance(tuner->fits[target], 1)) {
            end_fit(tuner, target);
        }
        return true;
    }
    return false;
}

void tuner_update_exactly(Tuner *tuner, const History *history, int rows) {
    if (pass_checkpoint(tuner, history, rows)) {
        for (int target = 0; target < TARGETS_MAX; target++) {
            hypers_set_default(&tuner->hypers[target], tuner->archive->space);
        }
    }
    while (take_step(tuner)) {
    }
}

bool tuner_update_briefly(Tuner *tuner, const History *history, int rows, int steps) {
    // Fits under way are finished first: restarting them at every checkpoint could starve them.
    int taken = 0;
    while (taken < steps &&
           (take_step(tuner) || (pass_checkpoint(tuner, history, rows) && take_step(tuner)))) {
        taken++;
    }
    archive_update(tuner->archive, history, history->finished_count);
    return taken > 0;
}
