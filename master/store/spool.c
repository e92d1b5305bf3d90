#include "master/store/spool.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

Spool spool_make(const char *store_file) {
    return (Spool){.path = text_format("%s-spool", store_file), .descriptor = -1};
}

static void close_descriptor(Spool *spool) {
    if (spool->descriptor >= 0) {
        close(spool->descriptor);
        spool->descriptor = -1;
    }
}

void spool_free(Spool *spool) {
    close_descriptor(spool);
    free(spool->path);
}

bool spool_is_empty(const Spool *spool) {
    // Opening makes NFS ask the server, where stat() might answer from its cache.
    int descriptor = open(spool->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return errno == ENOENT;
    }
    bool empty = lseek(descriptor, 0, SEEK_END) == 0;
    close(descriptor);
    return empty;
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

bool spool_append(Spool *spool, const cJSON *batch, Error *error) {
    if (spool->descriptor < 0) {
        spool->descriptor = open(spool->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        if (spool->descriptor < 0) {
            return error_fail(error, "cannot write %s: %s", spool->path, strerror(errno));
        }
        sync_folder(spool->path);
    }
    char *line = json_print(batch);
    // The line break comes first, to end whatever a crash left unfinished.
    bool written =
        dprintf(spool->descriptor, "\n%s", line) >= 0 && fdatasync(spool->descriptor) == 0;
    int cause = errno;
    free(line);
    return written || error_fail(error,
                                 "cannot write %s: %s. The results so far are safe: put that "
                                 "right and run the same command again",
                                 spool->path, strerror(cause));
}

bool spool_replay(const Spool *spool, EventApplier *applier, Error *error) {
    FILE *in = fopen(spool->path, "re");
    if (!in) {
        return errno == ENOENT ||
               error_fail(error, "cannot read %s: %s", spool->path, strerror(errno));
    }
    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;
    while (ok && getline(&line, &capacity, in) >= 0) {
        cJSON *batch = cJSON_Parse(line);
        ok = event_apply_batch(applier, batch, error);
        cJSON_Delete(batch);
    }
    if (ok && ferror(in)) {
        ok = error_fail(error, "cannot read %s: %s", spool->path, strerror(errno));
    }
    free(line);
    fclose(in);
    return ok;
}

void spool_clear(Spool *spool) {
    if (spool->descriptor < 0 || ftruncate(spool->descriptor, 0) != 0) {
        spool_remove(spool);
    }
}

void spool_remove(Spool *spool) {
    close_descriptor(spool);
    unlink(spool->path);
}
