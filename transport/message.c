#include "transport/message.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static const size_t text_offsets[] = {
    offsetof(Message, text),       offsetof(Message, failure), offsetof(Message, folder),
    offsetof(Message, attributes), offsetof(Message, notes),   offsetof(Message, warning),
};

// Followed by the message's plain fields, its metrics and its texts.
typedef struct {
    size_t text_sizes[COUNT_OF(text_offsets)]; // with the terminating zero; 0 for NULL
    size_t metric_count;
} MessageHeader;

#define PLAIN_SIZE offsetof(Message, text)

static size_t encoded_size(const MessageHeader *header) {
    size_t size = sizeof *header + PLAIN_SIZE + header->metric_count * sizeof(Metric);
    for (int i = 0; i < COUNT_OF(text_offsets); i++) {
        size += header->text_sizes[i];
    }
    return size;
}

static char *put(char *out, const void *bytes, size_t size) {
    return size > 0 ? mempcpy(out, bytes, size) : out;
}

char *message_encode(const Message *message, size_t *size) {
    MessageHeader header = {.metric_count = message->metrics.count};
    const char *texts[COUNT_OF(text_offsets)];
    for (int i = 0; i < COUNT_OF(texts); i++) {
        memcpy(&texts[i], (const char *)message + text_offsets[i], sizeof texts[i]);
        header.text_sizes[i] = texts[i] ? strlen(texts[i]) + 1 : 0;
    }
    *size = encoded_size(&header);
    char *bytes = memory_new(*size, 1);
    char *out = put(bytes, &header, sizeof header);
    out = put(out, message, PLAIN_SIZE);
    out = put(out, message->metrics.items, header.metric_count * sizeof(Metric));
    for (int i = 0; i < COUNT_OF(texts); i++) {
        out = put(out, texts[i], header.text_sizes[i]);
    }
    return bytes;
}

void inbox_add(Inbox *inbox, const char *bytes, size_t size) {
    if (inbox->start > 0) {
        inbox->end -= inbox->start;
        memmove(inbox->bytes, inbox->bytes + inbox->start, inbox->end);
        inbox->start = 0;
    }
    inbox->bytes = memory_reserve(inbox->bytes, &inbox->capacity, inbox->end + size, 1);
    put(inbox->bytes + inbox->end, bytes, size);
    inbox->end += size;
}

bool inbox_take(Inbox *inbox, Message *message) {
    size_t available = inbox->end - inbox->start;
    MessageHeader header;
    if (available < sizeof header) {
        return false;
    }
    const char *in = inbox->bytes + inbox->start;
    memcpy(&header, in, sizeof header);
    if (available < encoded_size(&header)) {
        return false;
    }
    inbox->start += encoded_size(&header);

    in += sizeof header;
    memcpy(message, in, PLAIN_SIZE);
    in += PLAIN_SIZE;
    message->metrics.count = (int)header.metric_count;
    memcpy(message->metrics.items, in, header.metric_count * sizeof(Metric));
    in += header.metric_count * sizeof(Metric);
    for (int i = 0; i < COUNT_OF(text_offsets); i++) {
        const char *text = header.text_sizes[i] > 0 ? in : NULL;
        memcpy((char *)message + text_offsets[i], &text, sizeof text);
        in += header.text_sizes[i];
    }
    return true;
}

void inbox_free(Inbox *inbox) {
    free(inbox->bytes);
    *inbox = (Inbox){0};
}
