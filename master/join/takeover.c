#include "master/join/takeover.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/os/inbox.h"
#include "master/store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM_PREFIX "takeover-"
// While the lock is free but a master elsewhere records heartbeats.
#define READING_SECONDS 2.0

// After these, opening the store as its master will say what is wrong with it.
enum { MAX_FAILED_READINGS = 8 };

static bool read_latest_run(const char *store_path, StoredRun *run) {
    struct stat status;
    if (stat(store_path, &status) != 0 || status.st_size == 0) {
        *run = (StoredRun){.state = RUN_DEAD};
        return true;
    }
    Error ignored;
    Results *results = results_open(store_path, &ignored);
    if (results != NULL) {
        *run = *results_latest_run(results);
    }
    results_close(results);
    return results != NULL;
}

static bool has_ended(const StoredRun *run) {
    return run->state == RUN_STOPPED || run->state == RUN_DEAD;
}

Takeover takeover_begin(const char *store_path) {
    Takeover takeover = {.store_path = store_path};
    if (read_latest_run(store_path, &takeover.run)) {
        takeover.ended_before = takeover.run.number - !has_ended(&takeover.run);
    }
    return takeover;
}

bool takeover_is_vacant(Takeover *takeover) {
    if (clock_monotonic() < takeover->next_reading || lock_is_held(takeover->store_path)) {
        return false;
    }
    int earlier_run = takeover->run.number;
    if (!read_latest_run(takeover->store_path, &takeover->run)) {
        return ++takeover->failed_readings >= MAX_FAILED_READINGS;
    }
    takeover->failed_readings = 0;
    if (takeover->run.number != earlier_run) {
        takeover->claim = 0;
        takeover->claim_noticed = 0;
    }
    if (!has_ended(&takeover->run) && !text_equal(takeover->run.host, lock_host().text)) {
        takeover->next_reading = clock_monotonic() + READING_SECONDS;
    }
    return has_ended(&takeover->run);
}

bool takeover_witnessed_run(const Takeover *takeover) {
    return takeover->run.number > takeover->ended_before;
}

// The inbox takes its permissions from the store.
static char *open_inbox(const char *store_path, Error *error) {
    if (access(store_path, F_OK) != 0) {
        int store = open(store_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (store < 0) {
            error_set(error, ERROR_FAILURE,
                      "cannot write the store %s: %s. Choose another with --store", store_path,
                      strerror(errno));
            return NULL;
        }
        close(store);
    }
    return inbox_open(store_path, error);
}

static bool is_own_claim(const char *path) {
    HostName claimant = {0};
    return readlink(path, claimant.text, sizeof claimant.text - 1) > 0 &&
           text_equal(claimant.text, lock_host().text);
}

// A claim is a symbolic link whose target is a host's name, since every file system makes one
// atomically together with its contents.
bool takeover_claim(Takeover *takeover, bool *won, Error *error) {
    *won = false;
    char *folder = open_inbox(takeover->store_path, error);
    if (folder == NULL) {
        return false;
    }
    char *path =
        text_format("%s/" CLAIM_PREFIX "%d.%d", folder, takeover->run.number, takeover->claim);
    int cause = symlink(lock_host().text, path) == 0 ? 0 : errno;
    bool ok = true;
    if (cause == 0 || (cause == EEXIST && is_own_claim(path))) {
        *won = true;
    } else if (cause != EEXIST) {
        // A master that ends removes the folder if it is empty.
        ok = cause == ENOENT || error_fail(error, "cannot make %s: %s", path, strerror(cause));
    } else if (takeover->claim_noticed == 0) {
        takeover->claim_noticed = clock_monotonic();
    } else if (clock_monotonic() > takeover->claim_noticed + LOCK_SILENCE_SECONDS) {
        takeover->claim++;
        takeover->claim_noticed = 0;
    }
    free(path);
    free(folder);
    return ok;
}

void takeover_remove_claims(const char *store_path, int run) {
    PathList claims = {0};
    inbox_list(store_path, CLAIM_PREFIX, &claims);
    for (int i = 0; i < claims.count; i++) {
        if (strtol(path_name(claims.paths[i]) + strlen(CLAIM_PREFIX), NULL, 10) < run) {
            unlink(claims.paths[i]);
        }
    }
    path_list_free(&claims);
}
