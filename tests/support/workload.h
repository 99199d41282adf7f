/* Checked work for tests that vary where ranks run and not what they do. A wrong result ends the job. Any
 * thread may call these, which cmocka would not allow. */
#ifndef MSV_TESTS_SUPPORT_WORKLOAD_H
#define MSV_TESTS_SUPPORT_WORKLOAD_H

#include "model/trial.h"

#include <string.h>

#define require(condition) ((condition) ? (void)0 : msv_abort(1, "FAILED: %s", #condition))
#define require_transport(comm, name) require(strcmp(msv_transport(comm), name) == 0)

/* Ends the job with the text of a check of the model, unless that is NULL. */
void require_no_problem(const char *problem);

/* A plan on 64-bit integers in plain arrays, with `bytes` in a block. */
trial_plan workload_plan(msv_comm *comm, operation what, size_t bytes, uint64_t seed);
void workload_one(msv_comm *comm, operation what, size_t bytes);
/* Every operation `rounds` times, with drawn types, buffers and sizes up to about `most_bytes`. */
void workload_drawn(msv_comm *comm, size_t most_bytes, int rounds, uint64_t seed);
/* A sparse exchange in which each rank has `count` items for each of its next two. */
void workload_route(msv_comm *comm, size_t count);

/* For each of a rank's threads, on a communicator of its own: makes another, and works on both. */
void workload_in_a_thread(msv_comm *own, int thread);

/* For each of a rank's `threads` threads, at once and on one communicator: sends messages of many lengths to
 * every rank, and receives its share of all into a vector from any source. Gives the sum of their serial
 * numbers. Over all threads of a rank, that must come to workload_serials(). */
uint64_t workload_any_source(msv_comm *comm, int thread, int threads);
uint64_t workload_serials(const msv_comm *comm, int threads);

#endif
