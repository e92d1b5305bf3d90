#include "master/store/lock.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A rank outlives a killed mpirun by about a second, which must not refuse a prompt restart.
static const double DYING_MASTER_SECONDS = 2;
static const double BRIEF_SECONDS = 60;

// Bytes of the page that SQLite reserves for locking, past those that it uses. The lock is on the
// store itself, so that every path to it finds the lock and there is no lock file to delete. Its
// holder locks the master's byte and as many before it as its LockRole says.
enum { MASTER_BYTE = 0x40000400, COMMIT_BYTE = MASTER_BYTE + 2, BEGUN_BYTE = MASTER_BYTE + 4 };

// Closing any descriptor of a file drops every lock that SQLite holds on it in this process. So
// descriptors are never closed while the file has a name, but kept here for the next use.
static struct {
    pthread_mutex_t mutex;
    int *descriptors;
    int count;
    size_t capacity;
} spare = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void put_back(int descriptor) {
    pthread_mutex_lock(&spare.mutex);
    spare.descriptors =
        memory_reserve(spare.descriptors, &spare.capacity, spare.count + 1, sizeof(int));
    spare.descriptors[spare.count++] = descriptor;
    pthread_mutex_unlock(&spare.mutex);
}

static int borrow_for_testing(const char *path) {
    struct stat wanted;
    if (stat(path, &wanted) != 0) {
        return -1;
    }
    int found = -1;
    pthread_mutex_lock(&spare.mutex);
    for (int i = spare.count - 1; i >= 0 && found < 0; i--) {
        struct stat held;
        bool is_gone = fstat(spare.descriptors[i], &held) != 0 || held.st_nlink == 0;
        if (is_gone) {
            close(spare.descriptors[i]);
        } else if (held.st_dev == wanted.st_dev && held.st_ino == wanted.st_ino) {
            found = spare.descriptors[i];
        } else {
            continue;
        }
        spare.descriptors[i] = spare.descriptors[--spare.count];
    }
    pthread_mutex_unlock(&spare.mutex);
    return found >= 0 ? found : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

// SQLite's unlocking would release a lock of the classic kind.
static bool set_lock(int descriptor, short type, off_t start, off_t length) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(descriptor, F_OFD_SETLK, &range) == 0;
}

// Where the lock that covers the byte starts, or -1 if there is none.
static off_t find_lock(int descriptor, off_t byte) {
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    bool held = fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
    return held ? range.l_start : -1;
}

static LockOutcome lock(int descriptor, LockRole role, const char *path, Error *error) {
    int extra = (int)role;
    double start = clock_monotonic();
    while (!set_lock(descriptor, F_WRLCK, MASTER_BYTE - extra, 1 + extra)) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR) {
            error_set(error, ERROR_FAILURE,
                      "%s: its file system has no file locks (%s). Choose another with --store, "
                      "or have it mounted with locks (on Lustre, the option flock)",
                      path, strerror(errno));
            return LOCK_FAILED;
        }
        off_t holder = MASTER_BYTE - find_lock(descriptor, MASTER_BYTE);
        double waited = clock_monotonic() - start;
        if (holder == LOCK_AS_MASTER && (role == LOCK_BRIEFLY || waited > DYING_MASTER_SECONDS)) {
            return LOCK_HELD_BY_MASTER;
        }
        if (waited > (holder == LOCK_AT_LENGTH ? DYING_MASTER_SECONDS : BRIEF_SECONDS)) {
            error_set(error, ERROR_FAILURE, "%s is in use by %s; try again when that is done", path,
                      holder == LOCK_AT_LENGTH ? "`wfhps confirm`" : "another command");
            return LOCK_FAILED;
        }
        clock_sleep(0.02);
    }
    return LOCK_TAKEN;
}

LockOutcome lock_take(const char *path, LockRole role, int *descriptor, Error *error) {
    *descriptor = open(path, O_RDWR | O_CLOEXEC | (role == LOCK_AS_MASTER ? O_CREAT : 0), 0666);
    if (*descriptor < 0) {
        error_set(error, ERROR_FAILURE, "cannot write the store %s: %s%s", path, strerror(errno),
                  role == LOCK_AS_MASTER ? ". Choose another with --store" : "");
        return LOCK_FAILED;
    }
    LockOutcome outcome = lock(*descriptor, role, path, error);
    if (outcome != LOCK_TAKEN) {
        put_back(*descriptor);
        *descriptor = -1;
    }
    return outcome;
}

void lock_release(int descriptor) {
    if (descriptor >= 0) {
        set_lock(descriptor, F_UNLCK, 0, 0);
        put_back(descriptor);
    }
}

static bool is_locked_from(const char *path, off_t byte) {
    int descriptor = borrow_for_testing(path);
    if (descriptor < 0) {
        return false;
    }
    bool held = find_lock(descriptor, byte) == byte;
    put_back(descriptor);
    return held;
}

bool lock_is_held(const char *path) {
    return is_locked_from(path, MASTER_BYTE);
}

void lock_mark_run_begun(int descriptor) {
    set_lock(descriptor, F_WRLCK, BEGUN_BYTE, 1);
}

bool lock_run_has_begun(const char *path) {
    return is_locked_from(path, BEGUN_BYTE);
}

void lock_mark_commit(int descriptor, bool committing) {
    set_lock(descriptor, committing ? F_WRLCK : F_UNLCK, COMMIT_BYTE, 1);
}

bool lock_is_committing(const char *path) {
    return is_locked_from(path, COMMIT_BYTE);
}

HostName lock_host(void) {
    HostName host = {0};
    gethostname(host.text, sizeof host.text - 1);
    return host;
}

HostName lock_boot(void) {
    HostName boot = {0};
    FILE *in = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (in) {
        if (fscanf(in, "%64s", boot.text) != 1) {
            boot.text[0] = '\0';
        }
        fclose(in);
    }
    return boot;
}
