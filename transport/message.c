#include "transport/message.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

// Followed by the message's plain fields, its metrics, its text and its failure.
typedef struct {
    size_t text_size, failure_size; // with the terminating zero; 0 for NULL
    size_t metric_count;
} MessageHeader;

#define PLAIN_SIZE offsetof(Message, text)

static size_t encoded_size(const MessageHeader *header) {
    return sizeof *header + PLAIN_SIZE + header->metric_count * sizeof(Metric) + header->text_size +
           header->failure_size;
}

static char *put(char *out, const void *bytes, size_t size) {
    return size > 0 ? mempcpy(out, bytes, size) : out;
}

char *message_encode(const Message *message, size_t *size) {
    MessageHeader header = {
        .text_size = message->text ? strlen(message->text) + 1 : 0,
        .failure_size = message->failure ? strlen(message->failure) + 1 : 0,
        .metric_count = message->metrics.count,
    };
    *size = encoded_size(&header);
    char *bytes = memory_new(*size, 1);
    char *out = put(bytes, &header, sizeof header);
    out = put(out, message, PLAIN_SIZE);
    out = put(out, message->metrics.items, header.metric_count * sizeof(Metric));
    out = put(out, message->text, header.text_size);
    put(out, message->failure, header.failure_size);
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
    message->text = header.text_size > 0 ? in : NULL;
    message->failure = header.failure_size > 0 ? in + header.text_size : NULL;
    return true;
}

void inbox_free(Inbox *inbox) {
    free(inbox->bytes);
    *inbox = (Inbox){0};
}
