#include "worker/program_environment.h"

#include "common/base/json.h"
#include "transport/gpus.h"
#include "transport/launcher.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_defined(const StringList *environment, size_t count, const char *entry) {
    size_t name_length = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environment->items[i], entry, name_length) == 0) {
            return true;
        }
    }
    return false;
}

// A search that runs inside a trial must not pass that trial's variables to its own.
static bool belongs_to_outer_trial(const char *entry) {
    static const char *const names[] = {
        "WFHPS_PARAMS=", "WFHPS_TRIAL=", "WFHPS_SEED=", "WFHPS_DIR=", "WFHPS_REPORT="};
    for (int i = 0; i < COUNT_OF(names); i++) {
        if (text_starts_with(entry, names[i])) {
            return true;
        }
    }
    return false;
}

static void add_own(StringList *environment, const WorkerConfig *worker_config,
                    const TrialValues *trial, const char *report_path) {
    const CpuShare *share = &worker_config->cpu_share;
    string_list_add(environment, text_format("WFHPS_LOCAL_RANK=%d", share->local_rank));
    string_list_add(environment, text_format("WFHPS_THREADS=%d", share->threads));
    if (report_path != NULL) {
        string_list_add(environment, text_format("WFHPS_REPORT=%s", report_path));
    }
    if (trial != NULL) {
        char *text = json_print(trial->parameters);
        string_list_add(environment, text_format("WFHPS_PARAMS=%s", text));
        string_list_add(environment, text_format("WFHPS_TRIAL=%d", trial->number));
        string_list_add(environment, text_format("WFHPS_SEED=%u", trial->seed));
        string_list_add(environment, text_format("WFHPS_DIR=%s", trial->dir));
        free(text);
    }
    double gpus = worker_config->experiment->search.gpus;
    if (gpus > 0) {
        gpus_restrict(environment, gpus, worker_config->gpu_position);
    }
}

static void add_default(StringList *environment, const char *entry) {
    if (!is_defined(environment, environment->count, entry)) {
        string_list_add(environment, text_copy(entry));
    }
}

// Of two entries with one name, the one that is added first here stays.
StringList program_environment(const WorkerConfig *worker_config, const CommandSettings *command,
                               const TrialValues *trial, const char *report_path) {
    StringList environment = {0};
    add_own(&environment, worker_config, trial, report_path);

    StringList chosen = {0};
    command_add_variables(command, &worker_config->experiment->space, trial, &chosen);
    for (size_t i = 0; i < chosen.count; i++) {
        add_default(&environment, chosen.items[i]);
    }
    string_list_free(&chosen);

    size_t own_count = environment.count;
    for (char **entry = environ; *entry != NULL; entry++) {
        if (!launcher_owns_variable(*entry) && !belongs_to_outer_trial(*entry) &&
            !is_defined(&environment, own_count, *entry)) {
            string_list_add(&environment, text_copy(*entry));
        }
    }
    // Numerical libraries would otherwise each take every core of the host.
    char threads[40];
    snprintf(threads, sizeof threads, "OMP_NUM_THREADS=%d", worker_config->cpu_share.threads);
    add_default(&environment, threads);
    // Python would otherwise hold its reports back until it exits.
    add_default(&environment, "PYTHONUNBUFFERED=1");
    return environment;
}
