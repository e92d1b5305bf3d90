// Messages over a socket between a worker and the process that started it.
#pragma once

#include "transport/message.h"

typedef struct {
    int socket;
    Inbox inbox;
} Channel;

// Waits while the socket is full. A message to a side that has ended is dropped.
void channel_send(Channel *channel, const Message *message);
// Moves what has arrived into the inbox, without waiting. False once the other side has ended.
bool channel_read(Channel *channel);
void channel_close(Channel *channel);
