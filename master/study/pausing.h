// Under `pruner: auto`, a trial that can be continued is paused rather than pruned. Whenever a
// worker is free, the most promising paused trial competes with a new one. Paused trials count
// towards search.trials, and become pruned once they are hopeless or the budget is spent.
#pragma once

#include "master/study/study.h"

bool pausing_is_possible(const Experiment *experiment);

// Whether the latest step of a trial may have been its last.
bool pausing_may_be_done(const Study *study, int position);
// Copies the report.
void pausing_add(Study *study, const QueuedTrial *queued, const Metrics *last_report);
// As trial_queue_take, but it may continue a paused trial instead.
bool pausing_take(Study *study, int waiting, TrialAttempt *attempt);

// Whether the program ended by itself before it could be paused. If so, it is no longer pausing.
bool pausing_came_too_late(const Study *study, TrialAttempt *attempt, const AttemptResult *result);
// Hands a trial back to the queue, if it is paused.
void pausing_release(Study *study, int number);
// Prunes the paused trials if search.trials, steps, target or patience ends the search.
void pausing_end_if_spent(Study *study);
