/* The part of the group `apps` that is no ping-pong. */
#ifndef BENCH_GROUPS_APPS_H
#define BENCH_GROUPS_APPS_H

#include <stddef.h>

/* An all-to-all of a complex matrix of about `order` rows and columns, received transposed. */
void bench_transpose_row(size_t order);

#endif
