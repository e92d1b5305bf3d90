// The version of the store's format, which is `PRAGMA user_version`.
#pragma once

#include "common/table/database.h"

enum { STORE_FORMAT = 2 };

typedef enum { FORMAT_EMPTY, FORMAT_OLDER, FORMAT_CURRENT } FormatAge;

// Fails for a file that is no store, or is from a newer wfhps. Writes nothing.
bool format_inspect(Database *database, FormatAge *age, Error *error);

// Brings an empty or older store up to date, within the caller's transaction. Returns whether it
// was either.
bool format_upgrade(Database *database);
