#include "transport/mpi/library.h"

#include <dlfcn.h>

FailureAcknowledger *library_failure_acknowledger(void) {
    return __extension__(FailureAcknowledger *) dlsym(RTLD_DEFAULT, "MPIX_Comm_failure_ack");
}

#ifndef WFHPS_LOAD_MPI

bool library_load_mpi(Error *error) {
    (void)error;
    return true;
}

#else

#include "common/base/file.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libmpi.so.40"

static void *library;

// NULL unless the installation that holds this program has the library.
static char *library_beside(const char *program) {
    static const char *const folders[] = {"lib", "lib64"};
    char *real = realpath(program, NULL);
    char *bin = real ? path_folder(real) : NULL;
    char *found = NULL;
    for (int i = 0; bin && !found && i < COUNT_OF(folders); i++) {
        char *path = text_format("%s/../%s/" LIBRARY, bin, folders[i]);
        found = realpath(path, NULL);
        free(path);
    }
    free(bin);
    free(real);
    return found;
}

// 0 if it cannot be told.
static int parent_of(int process) {
    char *path = text_format("/proc/%d/status", process);
    Error unreadable;
    char *status = file_read(path, 1 << 16, NULL, &unreadable);
    const char *field = status ? strstr(status, "\nPPid:") : NULL;
    int parent = field ? (int)strtol(field + strlen("\nPPid:"), NULL, 10) : 0;
    free(status);
    free(path);
    return parent;
}

// The program of the mpirun or daemon that started us, perhaps through a script, or NULL.
static char *find_launcher(void) {
    static const char *const names[] = {"mpirun", "orterun", "orted", "prte", "prted", NULL};
    for (int process = getppid(); process > 0; process = parent_of(process)) {
        char *link = text_format("/proc/%d/exe", process);
        char *program = realpath(link, NULL);
        free(link);
        if (program && text_find(names, path_name(program)) >= 0) {
            return program;
        }
        free(program);
    }
    return NULL;
}

static char *find_mpirun_on_path(void) {
    const char *path = getenv("PATH");
    for (const char *folder = path ? path : ""; *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        char *program = text_format("%.*s/mpirun", length, folder);
        if (access(program, X_OK) == 0) {
            return program;
        }
        free(program);
        folder += length;
    }
    return NULL;
}

bool library_load_mpi(Error *error) {
    char *launcher = find_launcher();
    launcher = launcher ? launcher : find_mpirun_on_path();
    char *path = launcher ? library_beside(launcher) : NULL;
    // Open MPI's own plugins look for its symbols among the global ones.
    library = dlopen(path ? path : LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    free(path);
    free(launcher);
    return library || error_fail(error,
                                 "cannot load Open MPI 4 or 5 (%s). Load its module, or start one "
                                 "`wfhps search --join` on each node without a launcher",
                                 dlerror());
}

void *library_symbol(const char *name) {
    return dlsym(library, name);
}

#endif
