#include "master/store/format.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { APPLICATION_ID = 0x57464850 }; // "WFHP"

extern const char store_format_1[], store_format_2[];

// Script N takes a store from format N - 1 to N. To change the format, add a script: a released one
// never changes.
static const char *const upgrades[STORE_FORMAT] = {store_format_1, store_format_2};

bool format_inspect(Database *database, FormatAge *age, Error *error) {
    double objects = database_number(database, "SELECT count(*) FROM sqlite_master");
    double application = database_number(database, "PRAGMA application_id");
    double version = database_number(database, "PRAGMA user_version");
    if (!database_check(database, error)) {
        return false;
    }
    // SQLite takes a file of one byte for an empty one, and would overwrite it.
    struct stat file;
    if (stat(sqlite3_db_filename(database->handle, "main"), &file) == 0 && file.st_size == 1) {
        return error_fail(error, "%s is not a wfhps store", database->name);
    }
    if (objects == 0 && application == 0 && version == 0) {
        *age = FORMAT_EMPTY;
        return true;
    }
    if (application != APPLICATION_ID || version < 1) {
        return error_fail(error, "%s is an SQLite database, but not a wfhps store", database->name);
    }
    if (version > COUNT_OF(upgrades)) {
        return error_fail(error,
                          "%s is from a newer version of wfhps: its format is %.0f, and this "
                          "version reads up to %d. Upgrade wfhps",
                          database->name, version, COUNT_OF(upgrades));
    }
    *age = version < COUNT_OF(upgrades) ? FORMAT_OLDER : FORMAT_CURRENT;
    return true;
}

bool format_upgrade(Database *database) {
    double version = database_number(database, "PRAGMA user_version");
    for (int i = 0; i < COUNT_OF(upgrades); i++) {
        if (i >= version) {
            char *stamp = text_format("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                      APPLICATION_ID, i + 1);
            database_run(database, upgrades[i]);
            database_run(database, stamp);
            free(stamp);
        }
    }
    if (version == 0) {
        database_run(database,
                     "UPDATE _store SET created_format = (SELECT * FROM pragma_user_version)");
    }
    return version < COUNT_OF(upgrades);
}
