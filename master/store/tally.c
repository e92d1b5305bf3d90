#include "master/store/tally.h"

#include "master/store/front.h"

void tally_add(StoreTally *tally, const Goals *goals, int number, TrialState state,
               const double *outcomes) {
    tally->complete += state == TRIAL_COMPLETE;
    tally->pruned += state == TRIAL_PRUNED;
    tally->failed += state == TRIAL_FAILED;
    if (state != TRIAL_COMPLETE || !outcomes || !front_admits(goals, outcomes)) {
        return;
    }
    for (int i = 0; i < goals->objective_count; i++) {
        double best = tally->best[i].value;
        bool better = goals->objectives[i].maximize ? outcomes[i] > best : outcomes[i] < best;
        if (better || !tally->best[i].trial) {
            tally->best[i].trial = number;
            tally->best[i].value = outcomes[i];
        }
    }
}
