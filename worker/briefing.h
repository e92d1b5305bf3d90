// What a worker, and the evaluator that it starts, know of the search.
#pragma once

#include "common/experiment/experiment.h"
#include "transport/message.h"

typedef struct {
    Experiment *experiment; // for the briefing's owner to free
    uint64_t fingerprint;   // of the master's data
    Seat seat;
} Briefing;

bool briefing_read(Briefing *briefing, const Message *setup, Error *error);

// Returns the descriptor of a file in memory, for a child to inherit, or -1.
int briefing_write_file(const Briefing *briefing, Error *error);
bool briefing_read_file(Briefing *briefing, int descriptor, Error *error);
