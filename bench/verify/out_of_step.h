/* Steps of the soak in which ranks are not in Missive together. Each is collective, needs the rank to have
 * nothing pending, and returns NULL or what went wrong. */
#ifndef BENCH_VERIFY_OUT_OF_STEP_H
#define BENCH_VERIFY_OUT_OF_STEP_H

#include "model/dice.h"
#include "model/ledger.h"

#include <missive.h>

typedef struct out_of_step {
    /* Ranks are held until others have finished, so a library that made those wait would hang. */
    bool holds_absent, holds_late;
    size_t flat_ranks; /* More use a tree, in which an early rank may have to pass on a late one's data. */
    size_t max_bytes;  /* of a block */
    ledger *heap;
    dice own;

    size_t drawn, tiny, patterns, communicators; /* what the steps have run */
    size_t absences, bursts;
} out_of_step;

/* Some ranks sit in a raw barrier with operations pending, while the others finish those. On one node only.
 */
const char *soak_absent_ranks(out_of_step *steps, msv_comm *comm, uint64_t seed);
/* One rank makes up to 64 small calls before another starts on them. Errors on `comm` must abort. */
const char *soak_early_leaver(out_of_step *steps, msv_comm *comm, uint64_t seed);
/* Each rank frees some new communicators in an order of its own. */
const char *soak_free_out_of_order(out_of_step *steps, msv_comm *comm, uint64_t seed);

#if MSV_HAVE_MPI
#include <missive/mpi.h>

/* Some MPIs spin in a wait, even where ranks share cores. This yields. */
void soak_raw_wait(int count, MPI_Request *requests, MPI_Status *statuses);
#endif

#endif
