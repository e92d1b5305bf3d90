// STORE-inbox/, the folder through which orders and joined jobs reach a store's master from any
// host. It needs no port and no password: exactly those who may write the store may write in it.
// Its files hold records (common/base/record_file.h), and each has one writer.
#pragma once

#include "common/base/file.h"

// Beside the file that `store_path` leads to. The caller frees it.
ALLOCATES char *inbox_path(const char *store_path);

// Makes the folder if need be, and returns its path for the caller to free. Fails unless this
// process may write the store, and if others could write in the folder who may not.
char *inbox_open(const char *store_path, Error *error);

// A new file in the inbox, open for appending and as readable as the store, or -1.
int inbox_create(const char *store_path, const char *name, Error *error);

// Replaces `list`, which starts zeroed, with the paths of the files whose names start with
// `prefix`, sorted. It is empty if the folder is missing or cannot be trusted.
void inbox_list(const char *store_path, const char *prefix, PathList *list);

void inbox_remove_if_empty(const char *store_path);

// Gives a file that belongs with the store the store's group and permissions, where it can.
void inbox_share_like_store(int descriptor, const char *store_path);
