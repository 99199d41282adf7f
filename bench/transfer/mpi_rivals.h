/* The ways in which an MPI programmer moves the boxes of a transfer. */
#ifndef BENCH_TRANSFER_MPI_RIVALS_H
#define BENCH_TRANSFER_MPI_RIVALS_H

#include "transfer/transfer.h"

/* Writes those that apply to `sides`, which has room for BENCH_MOST_RIVALS - 1. Collective. */
void bench_rivals_make(bench_transfer *transfer, bench_side *sides);
void bench_rivals_free(bench_transfer *transfer);

#endif
