// Preloaded into wfhps, this simulates a shared file system that shows one host's writes to another
// seconds late: new files in a store's inbox and a new spool are missing at first, what is appended
// in the inbox shows late and in pieces, and listings keep the names of deleted files.
//
//   LATE_FILES_CLIENT    a number; processes with the same one see each other's writes at once
//   LATE_FILES_HOST      the host name to report, if it is set
//   LATE_FILES_SECONDS   the longest delay
//   LATE_FILES_JOURNAL   a folder for the times of writes. Its file "hid" shows that one was
//   hidden.
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MAX_DESCRIPTORS = 1024, RECENT_WRITES = 1024, MAX_NAMES = 256, CREATION = -1 };

typedef struct {
    double time;
    int64_t offset; // where it began, or CREATION
    int64_t client;
} FileWrite;

static const char *journal;
static long client;
static double longest_delay;
static ino_t inbox_files[MAX_DESCRIPTORS];

__attribute__((constructor)) static void read_settings(void) {
    const char *number = getenv("LATE_FILES_CLIENT");
    const char *seconds = getenv("LATE_FILES_SECONDS");
    if (number && seconds && strcmp(program_invocation_short_name, "wfhps") == 0) {
        journal = getenv("LATE_FILES_JOURNAL");
        client = strtol(number, NULL, 10);
        longest_delay = strtod(seconds, NULL);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int open_directly(const char *path, int flags, int mode) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

static int open_journal(ino_t file, int flags) {
    char path[4096];
    snprintf(path, sizeof path, file ? "%s/%lu" : "%s/hid", journal, (unsigned long)file);
    return open_directly(path, flags | O_CLOEXEC, 0666);
}

static void note_write(ino_t file, int64_t offset) {
    int notes = open_journal(file, O_WRONLY | O_CREAT | (offset == CREATION ? O_TRUNC : O_APPEND));
    syscall(SYS_write, notes, &(FileWrite){now(), offset, client}, sizeof(FileWrite));
    close(notes);
}

// The same whenever this client asks about that moment.
static double random_delay(double time) {
    uint64_t bits = ((uint64_t)(1e6 * time) + (uint64_t)client) * 0x9e3779b97f4a7c15;
    return longest_delay * (double)(bits >> 54) / 1023;
}

// How much of the file this client sees: CREATION if not even its name.
static int64_t visible_size(ino_t file) {
    int notes = open_journal(file, O_RDONLY);
    FileWrite writes[RECENT_WRITES];
    off_t start = lseek(notes, 0, SEEK_END) - (off_t)sizeof writes;
    lseek(notes, start > 0 ? start : 0, SEEK_SET);
    long count = read(notes, writes, sizeof writes) / (long)sizeof(FileWrite);
    close(notes);
    for (const FileWrite *write = writes; write < writes + count; write++) {
        if (write->client != client && now() < write->time + random_delay(write->time)) {
            close(open_journal(0, O_WRONLY | O_CREAT));
            return write->offset == CREATION ? CREATION : write->offset + (write->offset & 15);
        }
    }
    return INT64_MAX;
}

static bool is_in_inbox(const char *path) {
    return journal && strstr(path, "-inbox/");
}

static bool is_late(const char *path) {
    const char *dash = strrchr(path, '-');
    return is_in_inbox(path) ||
           (journal && dash && strcmp(dash, "-spool") == 0 && getenv("LATE_FILES_HOST"));
}

static bool is_hidden(const char *path) {
    struct stat status;
    bool hidden = is_late(path) && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                  visible_size(status.st_ino) == CREATION;
    errno = hidden ? ENOENT : 0;
    return hidden;
}

// The size of the inbox's file that is open as this descriptor, or -1.
static off_t inbox_file_size(int descriptor) {
    struct stat status;
    bool is_inbox_file = descriptor >= 0 && descriptor < MAX_DESCRIPTORS &&
                         inbox_files[descriptor] != 0 && fstat(descriptor, &status) == 0 &&
                         status.st_ino == inbox_files[descriptor] && S_ISREG(status.st_mode);
    return is_inbox_file ? status.st_size : -1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, int) : 0;
    va_end(arguments);
    if (!(flags & O_CREAT) && is_hidden(path)) {
        return -1;
    }
    bool is_new = flags & O_CREAT && is_late(path) && access(path, F_OK) != 0;
    int descriptor = open_directly(path, flags, mode);
    struct stat status;
    if (descriptor >= 0 && descriptor < MAX_DESCRIPTORS) {
        bool is_known = is_late(path) && fstat(descriptor, &status) == 0;
        inbox_files[descriptor] = is_known && is_in_inbox(path) ? status.st_ino : 0;
        if (is_known && is_new) {
            note_write(status.st_ino, CREATION);
        }
    }
    return descriptor;
}

FILE *fopen(const char *path, const char *mode) {
    FILE *(*next)(const char *, const char *);
    *(void **)&next = dlsym(RTLD_NEXT, "fopen");
    return mode[0] == 'r' && is_hidden(path) ? NULL : next(path, mode);
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
    off_t end = inbox_file_size(descriptor);
    if (end >= 0) {
        note_write(inbox_files[descriptor], end);
    }
    return syscall(SYS_write, descriptor, bytes, size);
}

ssize_t pread(int descriptor, void *bytes, size_t size, off_t offset) {
    ssize_t count = syscall(SYS_pread64, descriptor, bytes, size, offset);
    if (count > 0 && inbox_file_size(descriptor) >= 0) {
        int64_t visible = visible_size(inbox_files[descriptor]);
        count = visible <= offset ? 0 : visible - offset < count ? visible - offset : count;
    }
    return count;
}

int scandir(const char *folder, struct dirent ***entries, int (*keep)(const struct dirent *),
            int (*compare)(const struct dirent **, const struct dirent **)) {
    static struct {
        struct dirent entry;
        double last_seen;
    } known[MAX_NAMES];
    __typeof__(scandir) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "scandir");
    int count = next(folder, entries, keep, compare);
    if (!journal || !strstr(folder, "-inbox") || count < 0) {
        return count;
    }
    for (int i = 0; i < count; i++) {
        const char *name = (*entries)[i]->d_name;
        char path[4096];
        snprintf(path, sizeof path, "%s/%s", folder, name);
        int place = 0;
        for (int k = 0; k < MAX_NAMES && strcmp(known[place].entry.d_name, name) != 0; k++) {
            if (strcmp(known[k].entry.d_name, name) == 0 ||
                known[k].last_seen < known[place].last_seen) {
                place = k;
            }
        }
        if (!is_hidden(path)) {
            snprintf(known[place].entry.d_name, sizeof known[place].entry.d_name, "%s", name);
            known[place].last_seen = now();
        }
        free((*entries)[i]);
    }
    free(*entries);
    *entries = calloc(MAX_NAMES, sizeof(struct dirent *));
    count = 0;
    for (int k = 0; k < MAX_NAMES; k++) {
        // The margin keeps the names that were seen just now.
        if (now() < known[k].last_seen + 0.1 + random_delay(known[k].last_seen)) {
            (*entries)[count] = malloc(sizeof(struct dirent));
            *(*entries)[count++] = known[k].entry;
        }
    }
    qsort(*entries, count, sizeof(struct dirent *), (__compar_fn_t)(void (*)(void))compare);
    return count;
}

int gethostname(char *name, size_t size) {
    __typeof__(gethostname) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "gethostname");
    const char *host = journal ? getenv("LATE_FILES_HOST") : NULL;
    return host ? snprintf(name, size, "%s", host) < 0 : next(name, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
