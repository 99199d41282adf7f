/* Transfers whose sizes do not fit an `int`. They check in place, since a second copy would double the
 * memory. */
#include "harness/job.h"
#include "verify/soak.h"

#include <stdlib.h>
#include <string.h>

/* No stretch of it repeats within a block, at whatever power of two a count might wrap. */
static uint64_t word_at(size_t index, int rank) {
    return (index + 1) * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)rank;
}

static void fill(char *block, size_t bytes, int rank) {
    uint64_t word = 0;
    const size_t words = bytes / sizeof word;
    for (size_t i = 0; i < words; i++) {
        word = word_at(i, rank);
        memcpy(block + i * sizeof word, &word, sizeof word);
    }
    word = word_at(words, rank);
    memcpy(block + words * sizeof word, &word, bytes % sizeof word);
}

static bool holds(const char *block, size_t bytes, int rank) {
    uint64_t word = 0;
    uint64_t wrong = 0;
    const size_t words = bytes / sizeof word;
    for (size_t i = 0; i < words; i++) {
        memcpy(&word, block + i * sizeof word, sizeof word);
        wrong |= word ^ word_at(i, rank);
    }
    word = word_at(words, rank);
    return !wrong && memcmp(block + words * sizeof word, &word, bytes % sizeof word) == 0;
}

static void *zeroed(size_t bytes) {
    void *block = calloc(bytes + 1, 1);
    if (!block)
        msv_abort(BENCH_FAILED, "no memory for %zu bytes", bytes);
    return block;
}

static bool broadcast_ints(msv_comm *comm, size_t bytes) {
    const size_t count = bytes / sizeof(int);
    void *data = zeroed(bytes);
    if (msv_rank(comm) == 0)
        fill(data, bytes, 0);
    msv_bcast(comm, msv_span((int *)data, count));
    const bool right = holds(data, count * sizeof(int), 0);
    free(data);
    return right;
}

static bool gather_blocks(msv_comm *comm, size_t bytes, bool everywhere) {
    const int me = msv_rank(comm);
    const size_t blocks = everywhere || me == 0 ? (size_t)msv_size(comm) : 0;
    char *all = zeroed(blocks ? blocks * bytes : bytes);
    char *mine = blocks ? all + (size_t)me * bytes : all;
    fill(mine, bytes, me);
    const msv_buffer recv = blocks ? msv_span(all, blocks * bytes) : MSV_NONE;
    const msv_status status = everywhere ? msv_allgatherv(comm, msv_span(mine, bytes), recv)
                                         : msv_gather(comm, msv_span(mine, bytes), recv);
    bool right = !blocks || status.count == blocks * bytes;
    for (size_t i = 0; i < blocks; i++)
        right = right && holds(all + i * bytes, bytes, (int)i);
    free(all);
    return right;
}

static bool gather(msv_comm *comm, size_t bytes) {
    return gather_blocks(comm, bytes, false);
}

static bool allgatherv(msv_comm *comm, size_t bytes) {
    return gather_blocks(comm, bytes, true);
}

/* One rank holds zeros, so the sum is the other's data. */
static bool sum_bytes(msv_comm *comm, size_t bytes) {
    char *data = zeroed(bytes);
    if (msv_rank(comm) == 0)
        fill(data, bytes, 0);
    msv_allreduce(comm, msv_span(data, bytes), msv_span(data, bytes), MSV_SUM);
    const bool right = holds(data, bytes, 0);
    free(data);
    return right;
}

static bool send_into_a_vector(msv_comm *comm, size_t bytes) {
    char *data = NULL;
    msv_request *sent = NULL;
    if (msv_rank(comm) == msv_size(comm) - 1) {
        data = zeroed(bytes);
        fill(data, bytes, 0);
        sent = msv_isend(comm, msv_span(data, bytes), 0);
    }
    msv_vec(char) got = {0};
    const bool right = msv_rank(comm) > 0 ||
                       (msv_recv(comm, msv_into(&got), MSV_ANY).count == bytes && holds(got.data, bytes, 0));
    msv_wait(&sent);
    msv_vec_free(&got);
    free(data);
    return right;
}

bool soak_huge_transfers(size_t edge) {
    const size_t over_half = (size_t)((double)edge * (1.1e9 / 0x1p31) + 0.5);
    const struct {
        const char *name;
        bool (*is_right)(msv_comm *comm, size_t bytes);
        size_t bytes;
        int ranks;
    } transfers[] = {{"broadcast of ints", broadcast_ints, edge, 3},
                     {"gather", gather, edge - 1, 2},
                     {"gather", gather, edge, 2},
                     {"gather", gather, 2 * edge + 1, 2},
                     {"gather", gather, over_half, 3},
                     {"allgatherv", allgatherv, over_half, 3},
                     {"sum of bytes", sum_bytes, edge + 1, 2},
                     {"message", send_into_a_vector, 2 * edge + 1, 2}};
    bool all_right = true;
    for (size_t i = 0; i < MSV_LENGTH(transfers); i++) {
        msv_comm *comm = msv_split(bench_job.world, bench_job.rank < transfers[i].ranks ? 0 : MSV_NOBODY);
        const bool right = !comm || transfers[i].is_right(comm, transfers[i].bytes);
        msv_barrier(bench_job.world); /* It lets idle ranks yield, which MPI's next call may not. */
        const bool everywhere = bench_rank_where(!right) < 0;
        if (bench_job.rank == 0)
            msv_print(comm, "%-17s %11zu bytes a rank, %d ranks, transport %s: %s\n", transfers[i].name,
                      transfers[i].bytes, msv_size(comm), msv_transport(comm),
                      everywhere ? "right" : "WRONG");
        msv_comm_free(comm);
        all_right = all_right && everywhere;
    }
    return all_right;
}
