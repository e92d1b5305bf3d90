#include "master/exchange/export.h"

#include "master/exchange/deephyper.h"
#include "master/exchange/optuna.h"

const char *const export_format_names[] = {"deephyper", "optuna", NULL};

bool export_write(Results *results, ExportFormat format, const char *path, Error *error) {
    TrialSet set;
    FileDraft draft;
    bool ok =
        trial_set_load(&set, results, error) && results_begin_output(results, &draft, path, error);
    if (ok) {
        if (format == EXPORT_DEEPHYPER) {
            deephyper_write(&set, draft.stream);
        } else if (!optuna_write(&set, results, draft.stream, error)) {
            file_abandon(&draft);
            ok = false;
        }
    }
    trial_set_free(&set);
    return ok && file_commit(&draft, error);
}
