#include "worker/worker_config.h"

#include "model/registry/registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool worker_config_read(WorkerConfig *worker_config, const Message *setup, Error *error) {
    *worker_config = (WorkerConfig){
        .experiment = experiment_restore(setup->text, model_types, error),
        .fingerprint = setup->fingerprint,
        .cpu_share = setup->cpu_share,
        .gpu_position = setup->gpu_position,
    };
    return worker_config->experiment != NULL;
}

int worker_config_write_file(const WorkerConfig *worker_config, Error *error) {
    char *saved = experiment_save(worker_config->experiment);
    Message setup = {
        .type = MESSAGE_SETUP,
        .cpu_share = worker_config->cpu_share,
        .fingerprint = worker_config->fingerprint,
        .text = saved,
    };
    size_t size;
    char *bytes = message_encode(&setup, &size);
    int descriptor = memfd_create("worker-config", MFD_CLOEXEC);
    if (descriptor < 0 || pwrite(descriptor, bytes, size, 0) != (ssize_t)size) {
        error_set(error, ERROR_FAILURE, "cannot configure the evaluator: %s", strerror(errno));
        close(descriptor);
        descriptor = -1;
    }
    free(bytes);
    free(saved);
    return descriptor;
}

bool worker_config_read_file(WorkerConfig *worker_config, int descriptor, Error *error) {
    Inbox inbox = {0};
    char bytes[4096];
    for (ssize_t count; (count = read(descriptor, bytes, sizeof bytes)) > 0;) {
        inbox_add(&inbox, bytes, count);
    }
    Message setup;
    bool configured = inbox_take(&inbox, &setup)
                          ? worker_config_read(worker_config, &setup, error)
                          : error_usage(error, "only a search starts this command");
    inbox_free(&inbox);
    return configured;
}
