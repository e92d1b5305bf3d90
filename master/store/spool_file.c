#include "master/store/spool_file.h"

#include "common/base/file.h"
#include "common/base/record_file.h"
#include "common/os/inbox.h"
#include "master/store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

SpoolFile spool_file_make(const char *store_file, off_t inherited) {
    return (SpoolFile){.store_file = store_file,
                       .path = spool_path(store_file),
                       .descriptor = -1,
                       .end = inherited,
                       .inherited = inherited};
}

static void close_descriptor(SpoolFile *spool) {
    if (spool->descriptor >= 0) {
        close(spool->descriptor);
        spool->descriptor = -1;
    }
}

void spool_file_free(SpoolFile *spool) {
    close_descriptor(spool);
    free(spool->path);
}

static bool fail_to_write(const SpoolFile *spool, Error *error) {
    if (errno == EACCES || errno == EROFS) {
        return error_fail(error, "%s or its folder is read-only; choose another with --store",
                          spool->path);
    }
    bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return error_fail(error,
                      "cannot write %s: %s. The results so far are safe: put that right and run "
                      "the same command again",
                      spool->path, is_full ? "the disk or quota is full" : strerror(errno));
}

static bool write_at(int descriptor, const char *bytes, size_t size, off_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(descriptor, bytes + done, size - done, offset + (off_t)done);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

static bool open_descriptor(SpoolFile *spool) {
    spool->descriptor = open(spool->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (spool->descriptor < 0 || ftruncate(spool->descriptor, spool->end) != 0) {
        return false;
    }
    spool->is_new = true;
    inbox_share_like_store(spool->descriptor, spool->store_file);
    if (spool->inherited == 0) {
        return true;
    }
    // Format 1 left its last line open.
    spool->inherited++;
    return write_at(spool->descriptor, "\n", 1, spool->end++);
}

static bool append(SpoolFile *spool, const char *bytes, size_t size, Error *error) {
    if ((spool->descriptor < 0 && !open_descriptor(spool)) ||
        !write_at(spool->descriptor, bytes, size, spool->end)) {
        return fail_to_write(spool, error);
    }
    spool->end += (off_t)size;
    return true;
}

bool spool_file_append(SpoolFile *spool, const cJSON *record, Error *error) {
    char *line = record_encode(record);
    bool written = append(spool, line, strlen(line), error);
    free(line);
    return written;
}

// A new file survives a power cut only once its folder is synced. Not every file system can.
static void sync_folder(const char *path) {
    char *folder = path_folder(path);
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
    free(folder);
}

bool spool_file_sync(SpoolFile *spool, Error *error) {
    if (spool->is_new) {
        sync_folder(spool->path);
        spool->is_new = false;
    }
    return fdatasync(spool->descriptor) == 0 || fail_to_write(spool, error);
}

bool spool_file_is_in_place(const SpoolFile *spool) {
    struct stat own;
    struct stat named;
    return fstat(spool->descriptor, &own) == 0 && stat(spool->path, &named) == 0 &&
           own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

FILE *spool_file_read(const SpoolFile *spool, Error *error) {
    int descriptor = fcntl(spool->descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) {
        error_set(error, ERROR_FAILURE, "cannot read %s: %s", spool->path, strerror(errno));
        return NULL;
    }
    return memory_check(fdopen(descriptor, "r"));
}

bool spool_file_drop(SpoolFile *spool, off_t length, Error *error) {
    size_t rest = spool->end - length;
    char *bytes = memory_new(rest + 1, 1);
    bool ok = pread(spool->descriptor, bytes, rest, length) == (ssize_t)rest ||
              error_fail(error, "cannot read %s: %s", spool->path, strerror(errno));
    // An earlier master that was only suspended may still have an inherited file open.
    if (ok && (!spool_file_is_in_place(spool) || (spool->inherited > 0 && rest == 0))) {
        spool_file_remove(spool);
    }
    spool->end = spool->inherited = 0;
    // The rest is copied forward before the file is cut, so that a kill finds it in one place or
    // the other.
    ok = ok && append(spool, bytes, rest, error) &&
         (ftruncate(spool->descriptor, spool->end) == 0 || fail_to_write(spool, error));
    free(bytes);
    return ok;
}

void spool_file_remove(SpoolFile *spool) {
    if (spool_file_is_in_place(spool)) {
        unlink(spool->path);
    }
    close_descriptor(spool);
}
