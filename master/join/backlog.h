// A joined job's events that no master has stored yet, in order. They are all that a new master
// needs to go on with the job: which workers it has, what they run, and what they have reported.
#pragma once

#include "master/join/job_records.h"

// A backlog is a JSON array of records. This drops what the events up to the number `stored` have
// made needless: attempts that have ended, and all but each worker's last arrival or loss.
void backlog_trim(cJSON *backlog, int worker_count, double stored);

// Whether it holds the end of an attempt.
bool backlog_has_result(const cJSON *backlog);
