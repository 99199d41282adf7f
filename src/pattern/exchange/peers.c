#include "pattern/exchange/peers.h"

#include "ops/call/integers.h"

#include <inttypes.h>
#include <stdlib.h>

bool msv_list_resolve(msv_call *call, const char *what, const msv_buffer *buffer, msv_region *integers,
                      size_t *count) {
    *integers = msv_no_region();
    const bool valid = !msv_buffer_given(buffer) || msv_integers_resolve(call, what, buffer, integers);
    *count = valid ? msv_elements_in(integers->bytes, integers->type) : 0;
    return valid;
}

bool msv_source_copy(msv_workspace *work, msv_region *source) {
    char *copy = msv_workspace_take(work, source->bytes, 1);
    if (copy) {
        msv_region_read(source, 0, copy, source->bytes);
        *source = msv_region_of(copy, source->bytes, source->type);
    }
    return copy;
}

static bool is_peer(const msv_comm *comm, int64_t rank) {
    return (rank >= 0 && rank < comm->size) || rank == MSV_NOBODY;
}

MSV_COLD static bool refuse_peer(msv_call *call, const char *what, size_t index, int64_t rank) {
    return msv_call_fail(call, MSV_ERR_ARGUMENT,
                         "entry %zu of %s is rank %" PRId64 ", which is out of range: \"%s\" has %d ranks",
                         index, what, rank, call->comm->name, call->comm->size);
}

static bool holds_ints(msv_type type) {
    return type.kind == MSV_KIND_SIGNED && type.size == sizeof(int);
}

/* The first loop has no branch, so that it runs in vectors. */
MSV_INLINE bool check_peers(msv_call *call, const char *what, msv_peers peers) {
    const unsigned size = (unsigned)call->comm->size;
    unsigned strangers = 0;
    for (size_t i = 0; i < peers.count; i++)
        strangers |= (unsigned)((unsigned)peers.ranks[i] >= size) & (unsigned)(peers.ranks[i] != MSV_NOBODY);
    for (size_t i = 0; MSV_UNLIKELY(strangers) && i < peers.count; i++)
        if (!is_peer(call->comm, peers.ranks[i]))
            return refuse_peer(call, what, i, peers.ranks[i]);
    return true;
}

static bool convert(msv_workspace *work, const char *what, msv_region integers, msv_peers *peers) {
    if (integers.layout) {
        if (!msv_source_copy(work, &integers))
            return false;
        if (holds_ints(integers.type)) {
            peers->ranks = (const int *)(const void *)integers.base;
            return check_peers(work->call, what, *peers);
        }
    }
    int *ranks = msv_workspace_take(work, peers->count, sizeof *ranks);
    for (size_t i = 0; ranks && i < peers->count; i++) {
        int64_t rank = 0;
        if (!msv_integer_read(work->call, what, &integers, i, &rank))
            return false;
        if (!is_peer(work->call->comm, rank))
            return refuse_peer(work->call, what, i, rank);
        ranks[i] = (int)rank;
    }
    peers->ranks = ranks;
    return ranks;
}

bool msv_peers_read(msv_workspace *work, const char *what, const msv_buffer *buffer, msv_peers *peers) {
    msv_call *call = work->call;
    if (MSV_LIKELY(msv_buffer_is_plain(buffer) && buffer->kind == MSV_KIND_SIGNED &&
                   buffer->size == sizeof(int))) {
        *peers = (msv_peers){buffer->data, buffer->count};
        return check_peers(call, what, *peers);
    }
    msv_region integers;
    return msv_list_resolve(call, what, buffer, &integers, &peers->count) &&
           convert(work, what, integers, peers);
}

static int compare_ranked(const void *left, const void *right) {
    const msv_ranked *a = left;
    const msv_ranked *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void msv_ranked_sort(msv_ranked *list, size_t count) {
    enum { FEW = 32 };
    if (count > FEW) {
        qsort(list, count, sizeof *list, compare_ranked);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const msv_ranked entry = list[i];
        size_t at = i;
        for (; at > 0 && compare_ranked(&list[at - 1], &entry) > 0; at--)
            list[at] = list[at - 1];
        list[at] = entry;
    }
}
