#include "worker/trial_log.h"

#include "common/base/text.h"
#include "common/base/utf8.h"

#include <inttypes.h>
#include <string.h>

void trial_log_add(TrialLog *log, const char *bytes, size_t size) {
    while (size > 0) {
        bool in_head = log->size < LOG_HEAD_SIZE;
        size_t offset = in_head ? log->size : (log->size - LOG_HEAD_SIZE) % LOG_TAIL_SIZE;
        size_t room = (in_head ? LOG_HEAD_SIZE : LOG_TAIL_SIZE) - offset;
        size_t count = size < room ? size : room;
        memcpy((in_head ? log->head : log->tail) + offset, bytes, count);
        log->size += count;
        bytes += count;
        size -= count;
    }
}

char *trial_log_text(const TrialLog *log) {
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    size_t head_size = log->size < LOG_HEAD_SIZE ? log->size : LOG_HEAD_SIZE;
    uint64_t rest = log->size - head_size;
    fwrite(log->head, 1, head_size, out);
    if (rest <= LOG_TAIL_SIZE) {
        fwrite(log->tail, 1, rest, out);
    } else {
        size_t oldest = rest % LOG_TAIL_SIZE;
        fprintf(out, "\n[truncated: %" PRIu64 " bytes left out]\n", rest - LOG_TAIL_SIZE);
        fwrite(log->tail + oldest, 1, LOG_TAIL_SIZE - oldest, out);
        fwrite(log->tail, 1, oldest, out);
    }
    fclose(out);
    utf8_repair(text, length);
    return text;
}
