/* Counting the work of the busiest rank, which no machine with few cores can time. Under ThreadSanitizer each
 * copy and each atomic load is a call, so the library needs no counters of its own. */
#ifndef MSV_TESTS_THREADS_COUNTS_H
#define MSV_TESTS_THREADS_COUNTS_H

#include <missive.h>

void count_poll(const volatile void *address);

/* A program for a team. It prints the counts, and fails if one is above its bound. */
void count_work(msv_comm *world);

#endif
