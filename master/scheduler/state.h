// The scheduler's state, which the files of this folder share.
#pragma once

#include "master/join/remote_job.h"
#include "master/scheduler/progress.h"
#include "master/scheduler/scheduler.h"

typedef enum {
    SLOT_EXPECTED,
    SLOT_FREE,
    SLOT_HELD, // idle, but it may be given no trial now
    SLOT_BUSY,
    SLOT_SUPERSEDED, // ending an attempt that does not count
    SLOT_STOPPING,   // ending a trial that an order has pruned, whose log is still to come
    SLOT_BACKING_OFF,
    SLOT_LOST,
} SlotState;

typedef struct SchedulerJob SchedulerJob;

// A worker, and the attempt at a trial that it is busy with.
typedef struct {
    SchedulerJob *job;
    int worker; // within its job, from 0
    char *host;
    SlotState state;
    TrialAttempt attempt;
    bool was_cancelled; // for an earlier master
    bool cancel_is_due;
    bool runs_alone;
    int failures_in_a_row;
    double backs_off_until;
} WorkerSlot;

// The workers of the master's own job, or of a joined one.
struct SchedulerJob {
    RemoteJob *remote; // NULL for the master's own
    WorkerSlot *slots;
    int slot_count, running;
    int first_number; // of its workers in the store
    bool accepts_trials;
    bool has_left;        // it is kept until its events are stored
    double awaited_until; // for its first answer, before any trial is started again
    double marked_event;  // the last that `mark` covers
    StoreMark mark;
    SchedulerJob *next;
};

// The inbox as the master watches it, on the monotonic clock.
typedef struct {
    cJSON *terms; // from job_terms; NULL until a job comes
    int greetings;
    double last_poll, next_listing;
    cJSON *dismissed; // its keys are logs that a late listing may still show
} JobWatch;

typedef struct {
    const SchedulerPlan *plan;
    Pool *pool;
    Study *study;
    Progress progress;

    SchedulerJob *own; // the first of a list
    JobWatch watch;
    double next_order_listing;      // on the monotonic clock
    StoreMark orders_mark;          // covers every answer so far
    int slot_counts[SLOT_LOST + 1]; // by SlotState
    int running_alone;
    bool is_replaying;        // its own job's past, so its workers may be at other trials by now
    WorkerSlot *last_started; // where the search for a free one goes on; may be NULL
    bool warned_of_back_off, announced_drain, announced_grace;
} Scheduler;

// slots.c: the workers of all jobs, and what they are told.
SchedulerJob *scheduler_add_job(Scheduler *scheduler, RemoteJob *remote, int worker_count);
void scheduler_free_job(Scheduler *scheduler, SchedulerJob *job);
// Gives its workers the numbers from `wanted` on, or if that is 0 or taken, the lowest free ones.
void scheduler_number_job(Scheduler *scheduler, SchedulerJob *job, int wanted);
// Goes through every job's slots: the first follows NULL, and NULL follows the last.
WorkerSlot *scheduler_next_slot(const Scheduler *scheduler, const WorkerSlot *slot);
// The slot whose present attempt is at that trial, or NULL.
WorkerSlot *scheduler_find_trial(const Scheduler *scheduler, int trial);
int slot_number(const WorkerSlot *slot);
// SLOT_FREE becomes SLOT_HELD where it must.
void scheduler_set_slot(Scheduler *scheduler, WorkerSlot *slot, SlotState state);
void scheduler_set_accepting(Scheduler *scheduler, SchedulerJob *job, bool accepts_trials);
// These are as for a Pool. The first sends the slot's attempt.
void scheduler_submit(Scheduler *scheduler, WorkerSlot *slot);
void scheduler_cancel(Scheduler *scheduler, WorkerSlot *slot);
void scheduler_interrupt(Scheduler *scheduler, WorkerSlot *slot, double grace);

// events.c: what the workers' news does to their slots and to the study.
void scheduler_handle_event(Scheduler *scheduler, SchedulerJob *job, const PoolEvent *event);
void scheduler_handle_job_event(Scheduler *scheduler, SchedulerJob *job, const JobEvent *event);
// Its trials wait for other workers.
void scheduler_release_job(Scheduler *scheduler, SchedulerJob *job, const char *reason);
void scheduler_end_back_offs(Scheduler *scheduler);

// joined_jobs.c: jobs that come and go through the inbox.
// Takes in what this job and the others did for earlier masters.
void scheduler_gather_jobs(Scheduler *scheduler);
// Returns whether there were any events.
bool scheduler_serve_jobs(Scheduler *scheduler);
// Until it should be called again.
double scheduler_serving_delay(const Scheduler *scheduler);
// Whether a job may still turn out to be running a trial that waits in the queue.
bool scheduler_awaits_jobs(const Scheduler *scheduler);
// After the store was closed. Frees every job, and returns how many go on.
int scheduler_part_from_jobs(Scheduler *scheduler, bool all_is_stored, bool search_is_over);

// orders.c: add, extend, stop, retry and exclude.
void scheduler_serve_orders(Scheduler *scheduler);

// outcome.c: stores what is left, closes the study, and says whether the run succeeded.
bool scheduler_finish(Scheduler *scheduler, SearchOutcome *outcome, Error *error);
