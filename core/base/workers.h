/* base/workers.h: threads that run jobs for one scan or operation.
 *
 * They start with the first jobs and end with their owner, so an idle connection has no thread, and forking or
 * unloading the library needs no care. A thread that waits for a job runs queued ones meanwhile, so all still works
 * with no thread at all. Only the owner's thread calls these functions. */
#ifndef ICE_BASE_WORKERS_H
#define ICE_BASE_WORKERS_H

#include "base/ctx.h"

typedef struct ice_workers ice_workers;

/* The caller's, usually inside a larger struct; it must stay put from submit until wait, abandon or free returns. */
typedef struct ice_job {
    ice_rc (*run)(ice_ctx *ctx, void *argument);
    void *argument;
    /* The rest is private. */
    struct ice_job *next;
    enum { ICE_JOB_IDLE, ICE_JOB_QUEUED, ICE_JOB_RUNNING, ICE_JOB_DONE } state;
    atomic_bool cancel;
    ice_rc rc;
    char message[ICE_MESSAGE_BYTES];
} ice_job;

/* The `threads` setting, or 1 inside a job, which must not multiply threads. */
unsigned ice_thread_budget(const ice_ctx *ctx);

/* `threads` includes the caller's. Jobs count their work in `ctx->counters`, which must outlive the workers. */
ICE_CHECKED ice_rc ice_workers_new(ice_ctx *ctx, unsigned threads, ice_workers **out);

/* An urgent job goes to the front of the queue. */
void ice_workers_submit(ice_workers *workers, ice_job *job, bool urgent);

/* The job's result and message. Whatever it returns, the job has stopped and may be submitted again. */
ICE_CHECKED ice_rc ice_workers_wait(ice_ctx *ctx, ice_workers *workers, ice_job *job);

/* Whether waiting would return at once. */
bool ice_workers_is_done(ice_workers *workers, const ice_job *job);

/* Cancels a job, if it was submitted, and returns once it has stopped. */
void ice_workers_abandon(ice_workers *workers, ice_job *job);

/* Cancels every job and joins the threads. */
void ice_workers_free(ice_workers *workers);

/* Calls `run` for each index below `count` on up to `threads` threads. Stops at the first failure. */
ICE_CHECKED ice_rc ice_parallel_for(ice_ctx *ctx, unsigned threads, size_t count,
                                    ice_rc (*run)(ice_ctx *ctx, void *argument, size_t index), void *argument);

#endif
