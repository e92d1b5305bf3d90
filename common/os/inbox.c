#include "common/os/inbox.h"

#include "common/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *inbox_path(const char *store_path) {
    char *file = realpath(store_path, NULL);
    char *folder = text_format("%s-inbox", file ? file : store_path);
    free(file);
    return folder;
}

void inbox_share_like_store(int descriptor, const char *store_path) {
    struct stat store;
    struct stat own;
    if (stat(store_path, &store) != 0 || fstat(descriptor, &own) != 0) {
        return;
    }
    mode_t mode = store.st_mode & 0666;
    // What root leaves behind must not lock the store's owner out.
    if (fchown(descriptor, geteuid() == 0 ? store.st_uid : (uid_t)-1, store.st_gid) != 0 &&
        own.st_gid != store.st_gid && !(mode & S_IWOTH)) {
        mode &= ~(mode_t)S_IWGRP;
    }
    fchmod(descriptor, S_ISDIR(own.st_mode) ? mode | (mode & 0444) >> 2 | S_IRWXU : mode | 0600);
}

static bool is_trusted(const char *folder, const char *store_path) {
    struct stat store;
    struct stat inbox;
    if (stat(store_path, &store) != 0 || lstat(folder, &inbox) != 0 || !S_ISDIR(inbox.st_mode)) {
        return false;
    }
    bool group_writes = (store.st_mode & S_IWGRP) && inbox.st_gid == store.st_gid;
    bool owner_writes = inbox.st_uid == store.st_uid || inbox.st_uid == geteuid() ||
                        inbox.st_uid == 0 || group_writes;
    return (store.st_mode & S_IWOTH) || (owner_writes && !(inbox.st_mode & S_IWOTH) &&
                                         (group_writes || !(inbox.st_mode & S_IWGRP)));
}

static bool prepare_folder(const char *folder, const char *store_path, Error *error) {
    if (faccessat(AT_FDCWD, store_path, W_OK, AT_EACCESS) != 0) {
        return error_fail(error, "cannot write the store %s: %s", store_path, strerror(errno));
    }
    if (mkdir(folder, 0700) != 0 && errno != EEXIST) {
        return error_fail(error, "cannot make the folder %s: %s", folder, strerror(errno));
    }
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor >= 0) {
        struct stat status;
        if (fstat(descriptor, &status) == 0 && status.st_uid == geteuid()) {
            inbox_share_like_store(descriptor, store_path);
        }
        close(descriptor);
    }
    return is_trusted(folder, store_path) ||
           error_fail(error,
                      "%s must be a folder that only those can write who may write the store. "
                      "Remove it, and try again",
                      folder);
}

char *inbox_open(const char *store_path, Error *error) {
    char *folder = inbox_path(store_path);
    if (!prepare_folder(folder, store_path, error)) {
        free(folder);
        return NULL;
    }
    return folder;
}

int inbox_create(const char *store_path, const char *name, Error *error) {
    int descriptor = -1;
    // A master that ends removes the folder if it is empty.
    for (int tries = 0, cause = ENOENT; descriptor < 0 && cause == ENOENT && tries < 3; tries++) {
        char *folder = inbox_open(store_path, error);
        if (!folder) {
            continue;
        }
        char *path = text_format("%s/%s", folder, name);
        descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
        cause = errno;
        if (descriptor < 0) {
            error_set(error, ERROR_FAILURE, "cannot write %s: %s", path, strerror(cause));
        } else {
            inbox_share_like_store(descriptor, store_path);
        }
        free(path);
        free(folder);
    }
    return descriptor;
}

// NFS remembers for up to a minute that a name was missing, unless its folder is opened.
static void refresh_parent(const char *folder) {
    char *parent = path_folder(folder);
    int descriptor = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        close(descriptor);
    }
    free(parent);
}

void inbox_remove_if_empty(const char *store_path) {
    char *folder = inbox_path(store_path);
    rmdir(folder);
    free(folder);
}

void inbox_list(const char *store_path, const char *prefix, PathList *list) {
    path_list_free(list);
    char *folder = inbox_path(store_path);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0) {
        refresh_parent(folder);
    }
    bool trusted = count > 0 && is_trusted(folder, store_path);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (trusted && name[0] != '.' && text_starts_with(name, prefix)) {
            list->paths = memory_reserve(list->paths, &list->capacity, (size_t)list->count + 1,
                                         sizeof(char *));
            list->paths[list->count++] = text_format("%s/%s", folder, name);
        }
        free(entries[i]);
    }
    free(entries);
    free(folder);
}
