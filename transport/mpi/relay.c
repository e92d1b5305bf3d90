// A worker rank. It only passes messages between the master and a worker that is its child, so no
// trial shares an address space with MPI, and the worker is left to clear up if the rank is killed.
#include "common/base/clock.h"
#include "common/os/signals.h"
#include "transport/mpi/ranks.h"
#include "transport/mpi/world.h"

#include <math.h>

#define LONGEST_PAUSE 0.05
// Until the master says otherwise.
#define FIRST_MASTER_TIMEOUT 60.0
// After SIGTERM, beyond the grace. Leaving at once would make the launcher kill a master that is
// still saving.
#define STOPPING_SECONDS 5.0
// A cancellation may follow a step, but is not worth polling for as eagerly as the next trial.
#define QUIET_AFTER_STEP 0.02

typedef struct {
    World *world;
    Transport *child; // NULL once we are stopping
    double master_timeout;
    double silence; // since the master last spoke
    double quiet;   // since the last exchange that calls for a quick reply
    double stopping_for;
    int trial;    // that the worker runs, or 0
    double grace; // that a trial has to save
    bool has_interrupted;
    bool quit;
} Relay;

// A master whose job is being aborted must tell at once which rank has died.
static void show_life(Relay *relay) {
    world_send(relay->world, 0, &(Message){.type = MESSAGE_HEARTBEAT});
}

static void pass_to_worker(Relay *relay) {
    int rank;
    Message message;
    while (!relay->quit && world_receive(relay->world, &rank, &message)) {
        relay->silence = 0;
        if (message.type == MESSAGE_SETUP) {
            relay->master_timeout = message.master_timeout;
            relay->grace = message.grace;
        }
        if (message.type == MESSAGE_TRIAL) {
            relay->trial = message.trial;
        }
        if (message.type == MESSAGE_INTERRUPT) {
            show_life(relay);
        }
        if (message.type == MESSAGE_QUIT) {
            relay->quit = true;
        } else if (message.type != MESSAGE_HEARTBEAT && relay->child != NULL) {
            relay->child->send(relay->child, 0, &message);
        }
    }
}

static void pass_to_master(Relay *relay) {
    int worker;
    Message message;
    double pause = world_pause(relay->quiet, LONGEST_PAUSE);
    if (!relay->child->receive(relay->child, pause, &worker, &message)) {
        return;
    }
    if (message.type == MESSAGE_HEARTBEAT) {
        world_send_heartbeat(relay->world, 0);
    } else {
        world_send(relay->world, 0, &message);
        relay->trial = message.type == MESSAGE_STEP ? relay->trial : 0;
        relay->quiet = message.type == MESSAGE_STEP ? QUIET_AFTER_STEP : 0;
    }
}

static void end_child(Relay *relay) {
    if (relay->child != NULL) {
        relay->child->close(relay->child);
        relay->child = NULL;
    }
}

// The trial saves and its result is passed on, if the launcher leaves us that long.
static void obey_stop_signal(Relay *relay) {
    if (relay->child != NULL && relay->trial == 0) {
        world_send(relay->world, 0, &(Message){.type = MESSAGE_GONE});
        end_child(relay);
    } else if (relay->child != NULL && !relay->has_interrupted) {
        show_life(relay);
        relay->child->send(relay->child, 0,
                           &(Message){.type = MESSAGE_INTERRUPT,
                                      .trial = relay->trial,
                                      .grace = relay->grace,
                                      .follows_signal = true});
        relay->has_interrupted = true;
    }
}

static bool relay_messages(Relay *relay, Error *error) {
    double last = clock_monotonic();
    for (pass_to_worker(relay); !relay->quit; pass_to_worker(relay)) {
        if (relay->silence > relay->master_timeout) {
            return error_fail(error, "no word from the master for %s, so this worker is leaving",
                              clock_format_duration(relay->master_timeout).text);
        }
        if (relay->stopping_for > relay->grace + STOPPING_SECONDS) {
            return error_fail(error, "this worker was told to stop by a signal");
        }
        if (signals_request() == REQUEST_STOP) {
            obey_stop_signal(relay);
        }
        if (relay->child != NULL) {
            pass_to_master(relay);
        } else {
            clock_sleep(0.01);
        }
        // Time that we spent suspended says nothing about the master.
        double now = clock_monotonic();
        double passed = fmin(now - last, HEARTBEAT_SECONDS);
        last = now;
        relay->silence += passed;
        relay->quiet += passed;
        relay->stopping_for += relay->child == NULL ? passed : 0;
    }
    return true;
}

bool relay_run(Error *error) {
    // Some networks' MPI drivers forbid fork() once they have started.
    Relay relay = {.child = transport_open_local(1, error), .master_timeout = FIRST_MASTER_TIMEOUT};
    if (relay.child == NULL) {
        return false;
    }
    relay.world = world_open(error);
    bool succeeded = relay.world != NULL && relay_messages(&relay, error);
    end_child(&relay);
    if (succeeded) {
        world_send(relay.world, 0, &(Message){.type = MESSAGE_QUIT});
    }
    if (relay.world != NULL) {
        world_close(relay.world, succeeded ? ENDING_TOGETHER : ENDING_ALONE);
    }
    return succeeded;
}
