#include "surrogate/gp/refit.h"

#include <stdlib.h>

enum { MAX_INTERVAL = 48 };

struct RefitSchedule {
    Archive *archive;
    int checkpoint; // the count of trials with results or curves that the latest fits started from
    int turn;       // the target whose fit takes the next step
    Hypers hypers[TARGETS_MAX];
    Hypers published[TARGETS_MAX]; // as the latest update left them
    Observations observations[TARGETS_MAX];
    GpFit *fits[TARGETS_MAX]; // NULL until its first step
};

RefitSchedule *refit_create(Archive *archive) {
    RefitSchedule *refit = memory_new(1, sizeof *refit);
    refit->archive = archive;
    for (int target = 0; target < TARGETS_MAX; target++) {
        hypers_set_default(&refit->hypers[target], archive->space);
        refit->published[target] = refit->hypers[target];
    }
    return refit;
}

static void end_fit(RefitSchedule *refit, int target) {
    gp_fit_free(refit->fits[target]);
    refit->fits[target] = NULL;
    observations_free(&refit->observations[target]);
}

void refit_free(RefitSchedule *refit) {
    for (int target = 0; refit && target < TARGETS_MAX; target++) {
        end_fit(refit, target);
    }
    free(refit);
}

const Hypers *refit_hypers(const RefitSchedule *refit, int target) {
    return &refit->published[target];
}

static void publish(RefitSchedule *refit) {
    for (int target = 0; target < targets_count(refit->archive->goals); target++) {
        refit->published[target] = refit->hypers[target];
    }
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
static bool pass_checkpoint(RefitSchedule *refit, const History *history, int rows) {
    int checkpoint =
        latest_checkpoint(refit->checkpoint, history->finished_count + history->partial_count);
    bool passed = checkpoint > refit->checkpoint;
    if (passed) {
        refit->checkpoint = checkpoint;
        archive_update(refit->archive, history,
                       history->partial_count > 0 ? history->finished_count : checkpoint);
        Workset workset = workset_overview(refit->archive, history, rows);
        for (int target = 0; target < targets_count(refit->archive->goals); target++) {
            end_fit(refit, target);
            refit->observations[target] = targets_observe(&workset, target, checkpoint);
        }
        workset_free(&workset);
    }
    archive_update(refit->archive, history, history->finished_count);
    return passed;
}

// The targets take turns. False if all are fitted.
static bool take_step(RefitSchedule *refit) {
    int count = targets_count(refit->archive->goals);
    for (int attempt = 0; attempt < count; attempt++) {
        int target = refit->turn = (refit->turn + 1) % count;
        if (refit->observations[target].count == 0) {
            continue;
        }
        if (!refit->fits[target]) {
            refit->fits[target] =
                gp_fit_start(&refit->observations[target], &refit->hypers[target]);
        } else if (!gp_fit_advance(refit->fits[target], 1)) {
            end_fit(refit, target);
        }
        return true;
    }
    return false;
}

void refit_update_exactly(RefitSchedule *refit, const History *history, int rows) {
    if (pass_checkpoint(refit, history, rows)) {
        for (int target = 0; target < TARGETS_MAX; target++) {
            hypers_set_default(&refit->hypers[target], refit->archive->space);
        }
    }
    while (take_step(refit)) {
    }
    publish(refit);
}

bool refit_update_briefly(RefitSchedule *refit, const History *history, int rows, int steps) {
    // Fits under way are finished first: restarting them at every checkpoint could starve them.
    int taken = 0;
    while (taken < steps &&
           (take_step(refit) || (pass_checkpoint(refit, history, rows) && take_step(refit)))) {
        taken++;
    }
    archive_update(refit->archive, history, history->finished_count);
    publish(refit);
    return taken > 0;
}

void refit_work_ahead(RefitSchedule *refit, int steps) {
    while (steps-- > 0 && take_step(refit)) {
    }
}
