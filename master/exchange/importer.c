#include "master/exchange/importer.h"

#include "master/results/resume.h"

#include <math.h>

void importer_add(Importer *importer, const StoredTrial *trial) {
    const char *objective = importer->experiment->goals.objectives[0].metric;
    bool lacks_result =
        trial->state == TRIAL_PRUNED && !isfinite(metrics_get(&trial->metrics, objective));
    if (!trial_is_finished(trial->state) || lacks_result) {
        return;
    }
    StoredTrial imported = *trial;
    imported.number = 0;
    Error rejection;
    if (resume_adopt(importer->experiment, importer->history, &imported, &rejection)) {
        importer->taken++;
        if (importer->discovery) {
            discovery_set_proposal(importer->discovery, importer->history->count - 1,
                                   trial->parameters);
        }
    } else if (importer->left_out++ == 0) {
        importer->first_rejection = rejection;
    }
}
