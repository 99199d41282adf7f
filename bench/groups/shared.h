/* Rows that belong to one group and share their code with another. */
#ifndef BENCH_GROUPS_SHARED_H
#define BENCH_GROUPS_SHARED_H

#include <stddef.h>

/* An all-to-all of a complex matrix of about `order` rows and columns, received transposed. */
void bench_transpose_row(size_t order);
/* Routing `count` particles, of which one in `leaving` goes to a random rank. */
void bench_route_row(const char *name, unsigned leaving, size_t count);
/* The broadcast of a string, whose end is one of the bytes. */
void bench_string_row(size_t bytes);
/* An exact sum and an exact dot product in one batch. */
void bench_exact_batch_row(size_t count);

#endif
