#include "model/dice.h"
#include "verify/soak.h"

#include <stdio.h>

/* One call. Rank r holds `base + r * step`, so no two calls have the same data. */
typedef struct turn {
    msv_comm *comm;
    int rank, ranks, root;
    int collector; /* the root of a gather or a reduce */
    int64_t base, step;
    int64_t *each; /* room for two values a rank */
} turn;

static int64_t held_by(const turn *now, int rank) {
    return now->base + rank * now->step;
}

static int64_t sum_of_first(const turn *now, int64_t ranks) {
    return ranks * now->base + ranks * (ranks - 1) / 2 * now->step;
}

static bool holds_all(const turn *now, const int64_t *values, int64_t plus) {
    for (int rank = 0; rank < now->ranks; rank++)
        if (values[rank] != held_by(now, rank) + plus)
            return false;
    return true;
}

static bool try_barrier(const turn *now) {
    return !msv_barrier(now->comm).error;
}

static bool try_sum(const turn *now) {
    return msv_sum(now->comm, held_by(now, now->rank)) == sum_of_first(now, now->ranks);
}

static bool try_max(const turn *now) {
    return msv_max(now->comm, (double)held_by(now, now->rank)) == (double)held_by(now, now->ranks - 1);
}

static bool try_bcast(const turn *now) {
    int64_t value = held_by(now, now->rank);
    msv_bcast(now->comm, msv_one(value), .root = now->root);
    return value == held_by(now, now->root);
}

static bool try_scan(const turn *now) {
    int64_t value = held_by(now, now->rank);
    msv_request *pending = msv_iscan(now->comm, msv_one(value), msv_one(value), MSV_SUM);
    msv_wait(&pending);
    return value == sum_of_first(now, now->rank + 1);
}

static bool try_allgatherv(const turn *now) {
    msv_allgatherv(now->comm, msv_value(held_by(now, now->rank)), msv_span(now->each, now->ranks));
    return holds_all(now, now->each, 0);
}

static bool try_alltoall(const turn *now) {
    int64_t *out = now->each + now->ranks;
    for (int rank = 0; rank < now->ranks; rank++)
        out[rank] = held_by(now, now->rank) + rank;
    msv_alltoall(now->comm, msv_span(out, now->ranks), msv_span(now->each, now->ranks));
    return holds_all(now, now->each, now->rank);
}

static bool try_sendrecv(const turn *now) {
    const int from = (now->rank + now->ranks - now->root) % now->ranks;
    int64_t value = 0;
    msv_sendrecv(now->comm, msv_value(held_by(now, now->rank)), (now->rank + now->root) % now->ranks,
                 msv_one(value), from);
    return value == held_by(now, from);
}

static bool try_scatter(const turn *now) {
    int64_t value = 0;
    for (int rank = 0; rank < now->ranks; rank++)
        now->each[rank] = held_by(now, now->rank) + rank;
    if (now->step % 2)
        msv_scatter(now->comm, msv_span(now->each, now->ranks), msv_one(value), .root = now->root);
    else
        msv_scatterv(now->comm, msv_span(now->each, now->ranks), msv_one(value), .root = now->root);
    return value == held_by(now, now->root) + now->rank;
}

static bool try_gather(const turn *now) {
    const int64_t value = held_by(now, now->rank);
    if (now->step % 2)
        msv_gather(now->comm, msv_one(value), msv_span(now->each, now->ranks), .root = now->collector);
    else
        msv_gatherv(now->comm, msv_one(value), msv_span(now->each, now->ranks), .root = now->collector);
    return now->rank != now->collector || holds_all(now, now->each, 0);
}

static bool try_reduce(const turn *now) {
    int64_t sum = 0;
    msv_reduce(now->comm, msv_value(held_by(now, now->rank)), msv_one(sum), MSV_SUM, .root = now->collector);
    return now->rank != now->collector || sum == sum_of_first(now, now->ranks);
}

static bool try_blocking_scan(const turn *now) {
    int64_t value = held_by(now, now->rank);
    if (now->step % 2)
        msv_scan(now->comm, msv_one(value), msv_one(value), MSV_SUM);
    else
        msv_exscan(now->comm, msv_one(value), msv_one(value), MSV_SUM);
    return value == sum_of_first(now, now->rank + now->step % 2);
}

typedef struct call_kind {
    const char *name;
    bool (*is_right)(const turn *now);
} call_kind;

/* With a `root` of -1, each call draws one. */
static const char *run_burst(msv_comm *comm, uint64_t seed, size_t calls, const call_kind *kinds,
                             size_t kind_count, int root, int collector) {
    static char problem[1200];
    turn now = {.comm = comm, .rank = msv_rank(comm), .ranks = msv_size(comm), .collector = collector};
    msv_vec(int64_t) room = {0};
    if (!msv_vec_reserve(&room, 2 * now.ranks))
        return msv_error_text(NULL);
    now.each = room.data;
    size_t call = 0;
    for (; call < calls; call++) {
        const uint64_t bits = dice_mix(seed, call);
        const size_t kind = bits % kind_count;
        now.root = root >= 0 ? root : (int)((uint32_t)(bits >> 8) % (uint32_t)now.ranks);
        now.step = 1 + (int64_t)(bits >> 24 & 0xff);
        now.base = (int64_t)(bits >> 32);
        if (!kinds[kind].is_right(&now) || msv_error_code(comm)) {
            (void)snprintf(problem, sizeof problem, "call %zu of a burst, a %s on %d ranks, went wrong. %s",
                           call, kinds[kind].name, now.ranks, msv_error_text(comm));
            break;
        }
    }
    msv_vec_free(&room);
    return call < calls ? problem : NULL;
}

const char *soak_burst(msv_comm *comm, uint64_t seed, size_t calls) {
    static const call_kind kinds[] = {{"barrier", try_barrier},   {"sum", try_sum},
                                      {"max", try_max},           {"bcast", try_bcast},
                                      {"scan", try_scan},         {"allgatherv", try_allgatherv},
                                      {"alltoall", try_alltoall}, {"sendrecv", try_sendrecv}};
    return run_burst(comm, seed, calls, kinds, LENGTH_OF(kinds), -1, 0);
}

const char *soak_burst_ahead(msv_comm *comm, uint64_t seed, size_t calls, int early, int late) {
    static const call_kind kinds[] = {{"bcast", try_bcast},
                                      {"scatter", try_scatter},
                                      {"gather", try_gather},
                                      {"reduce", try_reduce},
                                      {"scan", try_blocking_scan}};
    /* In a scan, only rank 0 needs nothing. Half of the bursts keep to one kind. */
    const size_t usable = LENGTH_OF(kinds) - (early > 0);
    return seed % 2 ? run_burst(comm, seed, calls, kinds, usable, early, late)
                    : run_burst(comm, seed, calls, &kinds[seed / 2 % usable], 1, early, late);
}
