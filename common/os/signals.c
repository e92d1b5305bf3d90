#include "common/os/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <unistd.h>

static atomic_bool drain_requested, stops_at_once;
static atomic_int stop_count;
static int wake_descriptor = -1;

static void note_signal(int number) {
    int saved_errno = errno;
    if (number == SIGUSR1) {
        drain_requested = true;
    } else if (number != SIGCHLD) {
        stop_count++;
        if (stops_at_once) {
            signal(number, SIG_DFL);
            raise(number);
        }
    }
    eventfd_write(wake_descriptor, 1);
    errno = saved_errno;
}

void signals_watch(void) {
    if (wake_descriptor >= 0) {
        return;
    }
    wake_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGCHLD, &action, NULL);
    // Under nohup, SIGHUP stays ignored.
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
        sigaction(SIGHUP, &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

SignalRequest signals_request(void) {
    if (stop_count > 0) {
        return REQUEST_STOP;
    }
    return drain_requested ? REQUEST_DRAIN : REQUEST_NONE;
}

int signals_stop_count(void) {
    return stop_count;
}

void signals_stop_at_once(bool at_once) {
    stops_at_once = at_once;
}

int signals_descriptor(void) {
    return wake_descriptor;
}

void signals_acknowledge(void) {
    eventfd_t count;
    eventfd_read(wake_descriptor, &count);
}
