#include "worker/report_file.h"

#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

struct ReportFile {
    char *path;
    ReportListener listener;
    int changes; // an inotify instance
    // The bytes before `offset` have been taken. The last of them are kept, to notice a program
    // that writes the file anew for each report.
    off_t offset;
    size_t taken_size;
    char taken[PROTOCOL_MAX_REPORT];
    char bytes[2 * PROTOCOL_MAX_REPORT];
};

ReportFile *report_file_create(const char *folder, ReportListener listener, Error *error) {
    char *path = text_format("%s/.reports-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, ERROR_FAILURE, "cannot write in %s: %s", folder, strerror(errno));
        free(path);
        return NULL;
    }
    close(descriptor);
    ReportFile *file = memory_new(1, sizeof *file);
    file->path = path;
    file->listener = listener;
    file->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    inotify_add_watch(file->changes, path, IN_MODIFY);
    return file;
}

void report_file_free(ReportFile *file) {
    if (file != NULL) {
        unlink(file->path);
        close(file->changes);
        free(file->path);
        free(file);
    }
}

const char *report_file_path(const ReportFile *file) {
    return file->path;
}

int report_file_descriptor(const ReportFile *file) {
    return file->changes;
}

// Takes one report, or what stands before one. Returns its size, or 0 if more of it is to come.
static size_t take_report(ReportFile *file, const char *text, size_t size, bool to_end) {
    // A writer that does not append leaves zeros once the file has been emptied.
    if (isspace((unsigned char)*text) || *text == '\0') {
        return 1;
    }
    static const char *const prefixes[] = {PROTOCOL_MARKER, "\xEF\xBB\xBF"};
    for (int i = 0; i < COUNT_OF(prefixes); i++) {
        if (size >= strlen(prefixes[i]) && memcmp(text, prefixes[i], strlen(prefixes[i])) == 0) {
            return strlen(prefixes[i]);
        }
    }
    const char *line_break = memchr(text, '\n', size);
    size_t line_length = line_break ? (size_t)(line_break - text) : size;
    size_t length = *text == '{' ? protocol_object_length(text, line_length) : 0;
    if (length == 0 && line_break == NULL && !to_end && size < PROTOCOL_MAX_REPORT) {
        return 0;
    }
    length = length > 0 ? length : line_length;
    Report report;
    Error fault;
    if (protocol_parse(text, length, &report, &fault)) {
        file->listener.report(file->listener.context, &report, false);
        protocol_free(&report);
    } else {
        error_prepend(&fault, "in $WFHPS_REPORT");
        file->listener.fault(file->listener.context, &fault, true);
    }
    return length;
}

// False once it has reached the end of the file.
static bool read_part(ReportFile *file, int descriptor, bool to_end) {
    size_t known = file->taken_size;
    ssize_t count = pread(descriptor, file->bytes, sizeof file->bytes, file->offset - (off_t)known);
    if (count < (ssize_t)known || memcmp(file->bytes, file->taken, known) != 0) {
        file->offset = 0;
        file->taken_size = 0;
        return count >= 0;
    }
    bool has_more = count == sizeof file->bytes;
    size_t position = known, size = 1;
    while (position < (size_t)count && size > 0) {
        size = take_report(file, file->bytes + position, count - position, to_end && !has_more);
        position += size;
    }
    file->offset += (off_t)(position - known);
    file->taken_size = position < sizeof file->taken ? position : sizeof file->taken;
    memcpy(file->taken, file->bytes + position - file->taken_size, file->taken_size);
    return has_more;
}

void report_file_read(ReportFile *file, bool to_end) {
    while (read(file->changes, file->bytes, sizeof file->bytes) > 0) {
    }
    // Opened each time, since only that makes NFS show what another host has written.
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        while (read_part(file, descriptor, to_end)) {
        }
        close(descriptor);
    }
}

void report_file_clear(ReportFile *file) {
    if (file->offset > 0 && (truncate(file->path, 0) == 0 || errno == ENOENT)) {
        file->offset = 0;
        file->taken_size = 0;
    }
}
