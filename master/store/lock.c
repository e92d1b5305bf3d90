#include "master/store/lock.h"

#include "common/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// A rank outlives a killed mpirun by about a second, which must not refuse a prompt restart.
static const double DYING_MASTER_SECONDS = 2;

// A byte of the page that SQLite reserves for locking, past those that it uses. The lock is on the
// store itself, so that every path to it finds the lock and there is no lock file to delete.
static struct flock master_lock_range(void) {
    return (struct flock){
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0x40000400, .l_len = 1};
}

static LockOutcome lock(int descriptor, const char *path, Error *error) {
    double deadline = clock_monotonic() + DYING_MASTER_SECONDS;
    struct flock range = master_lock_range();
    // SQLite's unlocking would release a lock of the classic kind.
    while (fcntl(descriptor, F_OFD_SETLK, &range) != 0) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR) {
            error_set(error, ERROR_FAILURE,
                      "%s: its file system has no file locks (%s). Choose another with --store, "
                      "or have it mounted with locks (on Lustre, the option flock)",
                      path, strerror(errno));
            return LOCK_FAILED;
        }
        if (clock_monotonic() > deadline) {
            return LOCK_HELD_BY_ANOTHER;
        }
        clock_sleep(0.02);
    }
    return LOCK_TAKEN;
}

LockOutcome lock_take(const char *path, int *descriptor, Error *error) {
    *descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*descriptor < 0) {
        error_set(error, ERROR_FAILURE,
                  "cannot write the store %s: %s. Choose another with --store", path,
                  strerror(errno));
        return LOCK_FAILED;
    }
    LockOutcome outcome = lock(*descriptor, path, error);
    if (outcome != LOCK_TAKEN) {
        close(*descriptor);
        *descriptor = -1;
    }
    return outcome;
}

bool lock_is_held(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    struct flock range = master_lock_range();
    bool held = fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
    close(descriptor);
    return held;
}

HostName lock_host(void) {
    HostName host = {0};
    gethostname(host.text, sizeof host.text - 1);
    return host;
}
