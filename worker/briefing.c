#include "worker/briefing.h"

#include "model/registry/registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool briefing_read(Briefing *briefing, const Message *setup, Error *error) {
    *briefing = (Briefing){
        .experiment = experiment_restore(setup->text, model_types, error),
        .fingerprint = setup->fingerprint,
        .seat = setup->seat,
    };
    return briefing->experiment != NULL;
}

int briefing_write_file(const Briefing *briefing, Error *error) {
    char *saved = experiment_save(briefing->experiment);
    Message setup = {
        .type = MESSAGE_SETUP,
        .seat = briefing->seat,
        .fingerprint = briefing->fingerprint,
        .text = saved,
    };
    size_t size;
    char *bytes = message_encode(&setup, &size);
    int descriptor = memfd_create("briefing", MFD_CLOEXEC);
    if (descriptor < 0 || pwrite(descriptor, bytes, size, 0) != (ssize_t)size) {
        error_set(error, ERROR_FAILURE, "cannot brief the evaluator: %s", strerror(errno));
        close(descriptor);
        descriptor = -1;
    }
    free(bytes);
    free(saved);
    return descriptor;
}

bool briefing_read_file(Briefing *briefing, int descriptor, Error *error) {
    Inbox inbox = {0};
    char bytes[4096];
    for (ssize_t count; (count = read(descriptor, bytes, sizeof bytes)) > 0;) {
        inbox_add(&inbox, bytes, count);
    }
    Message setup;
    bool briefed = inbox_take(&inbox, &setup)
                       ? briefing_read(briefing, &setup, error)
                       : error_usage(error, "only a search starts this command");
    inbox_free(&inbox);
    return briefed;
}
