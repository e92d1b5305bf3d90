// Opens, extends and ends a node's episodes, and reports them. Only for monitor.c.
#pragma once

#include "model/telemetry/alerts/monitor.h"

// Takes in one of the rows that have just been scored, whether or not it got a score.
void alerting_add_row(Monitor *monitor, NodeState *state, const RowScores *scores, int row);

// The node has sent nothing for `rows` after its latest sample.
void alerting_add_silence(Monitor *monitor, NodeState *state, int64_t rows);

// Does nothing unless it is open.
void alerting_end(Monitor *monitor, NodeState *state, EpisodeKind kind);

// Reports the open episodes that have news.
void alerting_announce(Monitor *monitor, NodeState *state);
