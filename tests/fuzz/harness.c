#include "tests/fuzz/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

const char *harness_file(const void *bytes, size_t size) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) {
        descriptor = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    harness_require(ftruncate(descriptor, 0) == 0 &&
                    pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    return path;
}

void harness_fail(const char *condition) {
    printf("Not true: %s\n", condition);
    fflush(stdout);
    abort();
}

void harness_require_message(const Error *error) {
    harness_require(error->kind != ERROR_NONE && error->message[0] != '\0');
}
