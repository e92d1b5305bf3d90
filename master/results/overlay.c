// An SQLite VFS (https://www.sqlite.org/vfs.html) over the default one.
#include "master/results/overlay.h"

#include "common/base/hash.h"
#include "common/base/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { BLOCK_SIZE = 4096 };

typedef struct {
    sqlite3_file base;
    sqlite3_file *disk; // follows this struct; NULL for a journal that is only in memory
    const char *path;
    char **blocks; // by position; NULL where the disk's holds
    size_t block_count, block_capacity;
    bool is_changed;
    sqlite3_int64 size, disk_size; // once changed: its own, and how much of the disk's shows
    bool is_unlocked;
    uint64_t state; // of an unlocked file, when it was opened
} OverlayFile;

static sqlite3_vfs *disk_vfs;
static sqlite3_vfs overlay_vfs[2]; // by OverlayLocking

static uint64_t add_state(uint64_t state, const char *path) {
    struct stat status = {0};
    stat(path, &status);
    int64_t parts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return hash_bytes(state, parts, sizeof parts);
}

uint64_t overlay_file_state(const char *file) {
    char *journal = text_format("%s-journal", file);
    uint64_t state = add_state(add_state(0, file), journal);
    free(journal);
    return state;
}

static void forget_changes(OverlayFile *file) {
    for (size_t i = 0; i < file->block_count; i++) {
        free(file->blocks[i]);
    }
    file->block_count = 0;
    file->is_changed = false;
}

static int close_file(sqlite3_file *base) {
    OverlayFile *file = (OverlayFile *)base;
    forget_changes(file);
    free(file->blocks);
    return file->disk ? file->disk->pMethods->xClose(file->disk) : SQLITE_OK;
}

static int get_size(sqlite3_file *base, sqlite3_int64 *size) {
    OverlayFile *file = (OverlayFile *)base;
    *size = file->size;
    return file->is_changed ? SQLITE_OK : file->disk->pMethods->xFileSize(file->disk, size);
}

static int begin_changes(OverlayFile *file) {
    if (file->is_changed) {
        return SQLITE_OK;
    }
    int code = get_size(&file->base, &file->size);
    file->disk_size = file->size;
    file->is_changed = code == SQLITE_OK;
    return code;
}

// `bytes` starts as zeros.
static int read_below_changes(OverlayFile *file, char *bytes, int count, sqlite3_int64 offset) {
    sqlite3_int64 left = file->disk_size - offset;
    return left <= 0 ? SQLITE_OK
                     : file->disk->pMethods->xRead(file->disk, bytes,
                                                   left < count ? (int)left : count, offset);
}

static int part_in_block(sqlite3_int64 offset, int count) {
    int room = BLOCK_SIZE - (int)(offset % BLOCK_SIZE);
    return count < room ? count : room;
}

static int read_changed(OverlayFile *file, char *bytes, int count, sqlite3_int64 offset) {
    memset(bytes, 0, count);
    int code = SQLITE_OK;
    for (int part; count > 0 && code == SQLITE_OK; count -= part, bytes += part, offset += part) {
        part = part_in_block(offset, count);
        size_t index = offset / BLOCK_SIZE;
        if (index < file->block_count && file->blocks[index]) {
            memcpy(bytes, file->blocks[index] + offset % BLOCK_SIZE, part);
        } else {
            code = read_below_changes(file, bytes, part, offset);
        }
    }
    return code == SQLITE_OK && offset > file->size ? SQLITE_IOERR_SHORT_READ : code;
}

// Before rolling back, SQLite has opened the store itself, so a change is seen at its next read.
static int check_unchanged(const OverlayFile *file, int code) {
    return file->is_unlocked && overlay_file_state(file->path) != file->state ? SQLITE_IOERR_DATA
                                                                              : code;
}

static int read_file(sqlite3_file *base, void *bytes, int count, sqlite3_int64 offset) {
    OverlayFile *file = (OverlayFile *)base;
    return check_unchanged(
        file, file->is_changed ? read_changed(file, bytes, count, offset)
                               : file->disk->pMethods->xRead(file->disk, bytes, count, offset));
}

static int write_file(sqlite3_file *base, const void *data, int count, sqlite3_int64 offset) {
    OverlayFile *file = (OverlayFile *)base;
    const char *bytes = data;
    int code = begin_changes(file);
    for (int part; count > 0 && code == SQLITE_OK; count -= part, bytes += part, offset += part) {
        part = part_in_block(offset, count);
        size_t index = offset / BLOCK_SIZE;
        file->blocks =
            memory_reserve(file->blocks, &file->block_capacity, index + 1, sizeof(char *));
        while (file->block_count <= index) {
            file->blocks[file->block_count++] = NULL;
        }
        if (!file->blocks[index]) {
            file->blocks[index] = memory_new(BLOCK_SIZE, 1);
            code = read_below_changes(file, file->blocks[index], BLOCK_SIZE,
                                      offset - offset % BLOCK_SIZE);
        }
        memcpy(file->blocks[index] + offset % BLOCK_SIZE, bytes, part);
    }
    file->size = offset > file->size ? offset : file->size;
    return code;
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size) {
    OverlayFile *file = (OverlayFile *)base;
    int code = begin_changes(file);
    while ((sqlite3_int64)file->block_count * BLOCK_SIZE >= size + BLOCK_SIZE) {
        free(file->blocks[--file->block_count]);
    }
    file->size = size;
    file->disk_size = size < file->disk_size ? size : file->disk_size;
    return code;
}

static int sync_file(sqlite3_file *base __attribute__((unused)),
                     int flags __attribute__((unused))) {
    return SQLITE_OK;
}

// A reader's lock is all that changes in memory need.
static int lock_file(sqlite3_file *base, int level) {
    OverlayFile *file = (OverlayFile *)base;
    return file->is_unlocked || level != SQLITE_LOCK_SHARED
               ? SQLITE_OK
               : file->disk->pMethods->xLock(file->disk, level);
}

static int unlock_file(sqlite3_file *base, int level) {
    OverlayFile *file = (OverlayFile *)base;
    if (level != SQLITE_LOCK_NONE) {
        return SQLITE_OK;
    }
    forget_changes(file);
    return file->disk->pMethods->xUnlock(file->disk, level);
}

static int check_writer(sqlite3_file *base, int *has_writer) {
    OverlayFile *file = (OverlayFile *)base;
    *has_writer = false;
    return file->is_unlocked ? SQLITE_OK
                             : file->disk->pMethods->xCheckReservedLock(file->disk, has_writer);
}

static int control_file(sqlite3_file *base __attribute__((unused)),
                        int operation __attribute__((unused)),
                        void *argument __attribute__((unused))) {
    return SQLITE_NOTFOUND;
}

static int get_sector_size(sqlite3_file *base __attribute__((unused))) {
    return BLOCK_SIZE;
}

static int get_characteristics(sqlite3_file *base __attribute__((unused))) {
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static const sqlite3_io_methods overlay_methods = {
    .iVersion = 1,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = sync_file,
    .xFileSize = get_size,
    .xLock = lock_file,
    .xUnlock = unlock_file,
    .xCheckReservedLock = check_writer,
    .xFileControl = control_file,
    .xSectorSize = get_sector_size,
    .xDeviceCharacteristics = get_characteristics,
};

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *base, int flags,
                     int *granted) {
    OverlayFile *file = (OverlayFile *)base;
    bool is_main = flags & SQLITE_OPEN_MAIN_DB;
    *file = (OverlayFile){.path = path, .is_changed = !is_main && (flags & SQLITE_OPEN_CREATE)};
    if (is_main && vfs == &overlay_vfs[OVERLAY_UNLOCKED]) {
        file->is_unlocked = true;
        file->state = overlay_file_state(path);
    }
    if (!file->is_changed) {
        file->disk = (sqlite3_file *)(file + 1);
        int kind = flags & ~(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
        int code = disk_vfs->xOpen(disk_vfs, path, file->disk, kind | SQLITE_OPEN_READONLY, NULL);
        if (code != SQLITE_OK) {
            return code;
        }
    }
    if (granted) {
        *granted = flags;
    }
    base->pMethods = &overlay_methods;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs __attribute__((unused)),
                       const char *path __attribute__((unused)),
                       int syncs __attribute__((unused))) {
    return SQLITE_OK;
}

static void register_vfs(void) {
    static const char *const names[] = {"wfhps-overlay", "wfhps-overlay-unlocked"};
    disk_vfs = memory_check(sqlite3_vfs_find(NULL));
    for (int i = 0; i < COUNT_OF(names); i++) {
        overlay_vfs[i] = *disk_vfs;
        overlay_vfs[i].zName = names[i];
        overlay_vfs[i].szOsFile += (int)sizeof(OverlayFile);
        overlay_vfs[i].xOpen = open_file;
        overlay_vfs[i].xDelete = delete_file;
        sqlite3_vfs_register(&overlay_vfs[i], false);
    }
}

Database *overlay_open(const char *file, const char *name, OverlayLocking locking) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    return database_open_through(overlay_vfs[locking].zName, file, name);
}
