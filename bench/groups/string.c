/* The broadcast of a string whose length only the root knows. */
#include "compare/compare.h"
#include "groups/shared.h"

#include <stdlib.h>
#include <string.h>

typedef struct notice {
    size_t bytes;
    char *text;
    int root;
    char *ours, *theirs; /* copies: from Missive, and from malloc() */
    const char *latest;
} notice;

/* Gives the text, on the new root only. */
static const char *next_turn(notice *n) {
    n->root = n->root + 1 == bench_job.size ? 0 : n->root + 1;
    return n->root == bench_job.rank ? n->text : NULL;
}

BENCH_LOOP(by_missive, notice *n, const char *text = next_turn(n); msv_free(n->ours);
           n->latest = n->ours = msv_bcast_string(bench_job.world, text, .root = n->root))

#if MSV_HAVE_MPI
enum { HEAD = 60 };

/* The length travels with the first `room` letters, so a short string takes one call. */
MSV_INLINE void broadcast(notice *n, size_t room) {
    const char *text = next_turn(n);
    struct {
        unsigned bytes;
        char letters[HEAD];
    } head;
    head.bytes = text ? (unsigned)strlen(text) + 1 : 0;
    if (text)
        memcpy(head.letters, text, msv_min_size(head.bytes, room));
    MPI_Bcast(&head, (int)(sizeof head.bytes + room), MPI_BYTE, n->root, MPI_COMM_WORLD);
    free(n->theirs);
    n->latest = n->theirs = malloc(head.bytes);
    if (!n->theirs)
        abort();
    memcpy(n->theirs, text ? text : head.letters, text ? head.bytes : msv_min_size(head.bytes, room));
    if (head.bytes > room)
        MPI_Bcast(n->theirs + room, (int)(head.bytes - room), MPI_CHAR, n->root, MPI_COMM_WORLD);
}

BENCH_LOOP(length_first, notice *n, broadcast(n, 0))
BENCH_LOOP(head_first, notice *n, broadcast(n, HEAD))
#endif

static void produce(void *state) {
    const notice *n = state;
    if ((n->root + 1) % bench_job.size == bench_job.rank)
        bench_rewrite(n->text, n->bytes - 1);
}

static void consume(void *state) {
    const notice *n = state;
    bench_read(n->latest, n->bytes);
}

static char letter_at(size_t index) {
    uint64_t seed = bench_seed(0, index);
    return (char)('a' + bench_random(&seed) % 26);
}

static void reset(void *state) {
    notice *n = state;
    for (size_t i = 0; i + 1 < n->bytes; i++)
        n->text[i] = letter_at(i);
    msv_free(n->ours);
    free(n->theirs);
    n->latest = n->ours = n->theirs = NULL;
}

static bool check(void *state) {
    const notice *n = state;
    const char *copy = n->latest;
    size_t same = 0;
    while (copy && same + 1 < n->bytes && copy[same] == letter_at(same))
        same++;
    return copy && same + 1 == n->bytes && !copy[same];
}

void bench_string_row(size_t bytes) {
    if (!bench_row(bytes, 2 * bytes, "bcast_string"))
        return;
    notice n = {bytes, .text = bench_alloc(bytes)};
    reset(&n);
    bench_measure(
        &(bench_race){&n, by_missive, .reset = reset, .check = check, .checks = bench_job.size,
                      .cycle = (size_t)bench_job.size, .produce = produce, .consume = consume,
                      BENCH_RIVALS({"2 MPI_Bcast", length_first}, {"1 or 2 MPI_Bcast", head_first})});
    reset(&n);
}

static void run(void) {
    for (size_t bytes = 16; bytes <= 64 * BENCH_KIB; bytes *= 64)
        bench_string_row(bytes);
}

BENCH_GROUP(string) = {{"string", "the broadcast of a string", .order = 87}, run};
