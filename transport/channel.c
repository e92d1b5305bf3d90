#include "transport/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

void channel_send(Channel *channel, const Message *message) {
    size_t size;
    char *bytes = message_encode(message, &size);
    for (size_t sent = 0; sent < size;) {
        ssize_t count = send(channel->socket, bytes + sent, size - sent, MSG_NOSIGNAL);
        if (count > 0) {
            sent += count;
        } else if (errno != EINTR) {
            break;
        }
    }
    free(bytes);
}

bool channel_read(Channel *channel) {
    char bytes[65536];
    ssize_t count = recv(channel->socket, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count > 0) {
        inbox_add(&channel->inbox, bytes, count);
    }
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

void channel_close(Channel *channel) {
    close(channel->socket);
    inbox_free(&channel->inbox);
    channel->socket = -1;
}
