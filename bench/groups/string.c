/* The broadcast of a string whose length only the root knows. */
#include "compare/compare.h"

#include <stdlib.h>
#include <string.h>

typedef struct notice {
    char *text;
    int root;
    bool checking, right;
} notice;

static void read_copy(notice *n, const char *copy) {
    if (bench_touching)
        bench_read(copy, strlen(copy));
    if (n->checking)
        n->right = strcmp(copy, n->text) == 0;
    n->root = n->root + 1 == bench_job.size ? 0 : n->root + 1;
}

static void by_missive(void *state, size_t rounds) {
    for (notice *n = state; rounds--;) {
        char *copy =
            msv_bcast_string(bench_job.world, n->root == bench_job.rank ? n->text : NULL, .root = n->root);
        read_copy(n, copy);
        msv_free(copy);
    }
}

#if MSV_HAVE_MPI
static void by_mpi(void *state, size_t rounds) {
    for (notice *n = state; rounds--;) {
        int bytes = n->root == bench_job.rank ? (int)strlen(n->text) + 1 : 0;
        MPI_Bcast(&bytes, 1, MPI_INT, n->root, MPI_COMM_WORLD);
        char *copy = malloc((size_t)bytes);
        if (!copy)
            abort();
        if (n->root == bench_job.rank)
            memcpy(copy, n->text, (size_t)bytes);
        MPI_Bcast(copy, bytes, MPI_CHAR, n->root, MPI_COMM_WORLD);
        read_copy(n, copy);
        free(copy);
    }
}
#endif

static void reset(void *state) {
    notice *n = state;
    n->checking = true;
    n->right = false;
}

static bool check(void *state) {
    return ((notice *)state)->right;
}

static void run(void) {
    for (size_t bytes = 16; bytes <= 64 * BENCH_KIB; bytes *= 64) {
        if (!bench_row(bytes, 2 * bytes, "bcast_string"))
            continue;
        notice n = {.text = bench_alloc(bytes)};
        uint64_t seed = bytes;
        for (size_t i = 0; i + 1 < bytes; i++)
            n.text[i] = (char)('a' + bench_random(&seed) % 26);
        bench_measure(&(bench_race){&n, by_missive, .reset = reset, .check = check, .checks = bench_job.size,
                                    .cycle = (size_t)bench_job.size, BENCH_RIVALS({"2 MPI_Bcast", by_mpi})});
    }
}

BENCH_GROUP(string) = {{"string", "the broadcast of a string", .order = 87}, run};
