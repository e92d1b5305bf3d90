// Writes a search's finished trials in the formats of DeepHyper and Optuna.
#pragma once

#include "master/results/results.h"

typedef enum { PEER_DEEPHYPER, PEER_OPTUNA } Peer;

// By Peer, NULL-terminated.
extern const char *const peer_names[];

// The file appears whole or not at all.
bool export_write(Results *results, Peer peer, const char *path, Error *error);
