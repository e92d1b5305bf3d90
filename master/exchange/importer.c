#include "master/exchange/importer.h"

#include "master/results/resume.h"

#include <math.h>

void importer_offer(Importer *importer, const StoredTrial *trial) {
    const char *objective = importer->experiment->goals.objectives[0].metric;
    bool says_nothing =
        trial->state == TRIAL_PRUNED && !isfinite(metrics_get(&trial->metrics, objective));
    if (!trial_is_finished(trial->state) || says_nothing) {
        return;
    }
    StoredTrial foreign = *trial;
    foreign.number = 0;
    Error misfit;
    if (resume_adopt(importer->experiment, importer->history, &foreign, &misfit)) {
        importer->taken++;
    } else if (importer->left_out++ == 0) {
        importer->first_misfit = misfit;
    }
}
