// Opens a consistent, read-only view of a store.
#pragma once

#include "common/table/database.h"

// The store itself in a read transaction, where that shows everything. Otherwise a temporary copy,
// with the format upgraded, the spool applied, or an unfinished commit rolled back. The result is
// in the current format, and refuses changes.
Database *snapshot_open(const char *path, Error *error);
