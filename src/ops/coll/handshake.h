/* The step that opens every collective. Ranks compare signatures and carry small data, so that a small
 * collective is this step alone. It has up to three levels: up a tree in each node group, recursive doubling
 * among the nodes' leaders, and back from the leader. A few ranks on one node just read each other's cells.
 */
#ifndef MSV_OPS_COLL_HANDSHAKE_H
#define MSV_OPS_COLL_HANDSHAKE_H

#include "ops/call/request.h"

typedef enum msv_handshake_stage {
    MSV_HANDSHAKE_FLAT,
    MSV_HANDSHAKE_CHILDREN,
    MSV_HANDSHAKE_HOP_START,
    MSV_HANDSHAKE_HOP,
    MSV_HANDSHAKE_RESULT,
    MSV_HANDSHAKE_OVER
} msv_handshake_stage;

typedef struct msv_handshake {
    msv_signature agreed; /* so far */
    uint16_t flags;
    uint8_t stage;
    bool diagnosing;
    int next; /* local rank or hop */
    const msv_reducer
        *reducer;     /* lets the tree and the round combine the data; otherwise all of it is kept */
    msv_record *cell; /* A peer that reads it may take it out of this rank's cache. */
    /* A guess, for fetching ahead: the length of the payloads that this rank reads or writes next, and
     * the one local that it reads, or -1 for all. */
    size_t expected;
    int expected_local;
    const msv_record *result; /* holds the combined data, or NULL if there is a part for each rank */
    msv_record *current, *incoming;

} msv_handshake;

/* Gives the place for this rank's `length` bytes, which are no more than the communicator carries. */
MSV_INLINE char *msv_handshake_begin(msv_comm *comm, msv_handshake *handshake, size_t length) {
    handshake->cell = msv_group_next(&comm->group);
    handshake->expected = length;
    handshake->expected_local = -1;
    return msv_record_place(handshake->cell, length);
}

bool msv_handshake_climb(msv_comm *comm, msv_handshake *handshake);

MSV_INLINE void msv_handshake_post(msv_comm *comm, msv_handshake *handshake, const msv_signature *signature,
                                   unsigned flags, size_t length, const msv_reducer *reducer) {
    msv_record *cell = handshake->cell;
    MSV_ASSERT(length <= MSV_RECORD_CAPACITY);
    cell->signature = msv_signature_copy(signature);
    handshake->agreed = msv_signature_copy(signature);
    cell->flags = handshake->flags = (uint16_t)(flags | comm->flags);
    cell->length = (uint16_t)length;
    handshake->next = 0;
    handshake->result = NULL;
    if (MSV_LIKELY(comm->flat)) {
        msv_group_post(&comm->group, cell);
        if (comm->size > 1)
            msv_group_keep_step(&comm->group, handshake->expected);
        handshake->stage = MSV_HANDSHAKE_FLAT;
    } else {
        handshake->reducer = reducer;
        handshake->stage = MSV_HANDSHAKE_CHILDREN;
    }
}

MSV_INLINE void msv_handshake_hear(msv_handshake *handshake, const msv_record *record) {
    handshake->flags |= record->flags;
    if (MSV_UNLIKELY(!msv_signature_merge(&handshake->agreed, &record->signature)))
        handshake->flags |= MSV_RECORD_MISMATCH;
}

/* Whether every rank has been heard. */
MSV_INLINE bool msv_handshake_poll(msv_comm *comm, msv_handshake *handshake) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): msv_handshake_post has set it
    if (MSV_UNLIKELY(handshake->stage != MSV_HANDSHAKE_FLAT))
        return msv_handshake_climb(comm, handshake);
    const msv_node_group *group = &comm->group;
    for (int local = handshake->next; local < group->size; local++) {
        if (local == group->me)
            continue;
        const msv_record *cell = msv_group_cell(group, local);
        if (!msv_group_has(group, cell)) {
            handshake->next = local;
            /* The misses of the remaining local ranks then overlap. */
            for (local++; local < group->size; local++)
                __builtin_prefetch(msv_group_cell(group, local));
            return false;
        }
        if (handshake->expected_local < 0 || handshake->expected_local == local)
            msv_group_expect(cell, msv_min_size(handshake->expected, comm->fetched_ahead));
        msv_handshake_hear(handshake, cell);
    }
    handshake->next = group->size;
    return true;
}

static inline bool msv_handshake_is_clean(const msv_handshake *handshake) {
    return !(handshake->flags & (MSV_RECORD_FAILED | MSV_RECORD_MISMATCH));
}

/* What a rank contributed, where the step did not combine it. It lasts until the next handshake. */
MSV_INLINE msv_contribution msv_handshake_part(const msv_comm *comm, int rank) {
    if (MSV_UNLIKELY(comm->spans))
        return comm->parts[rank].round == comm->group.round ? comm->parts[rank]
                                                            : (msv_contribution){comm->record->data, 0, 0};
    const msv_record *cell = msv_group_cell(&comm->group, rank);
    return (msv_contribution){msv_record_payload(cell), cell->length, comm->group.round};
}

/* Whether all ranks are inside a blocking call, and so may block inside MPI. */
static inline bool msv_handshake_may_block(const msv_comm *comm, const msv_handshake *handshake) {
    return !(handshake->flags & MSV_RECORD_POLLS) && (comm->spans || !comm->host.crowded);
}

void msv_handshake_list_edges(const msv_comm *comm, const msv_handshake *handshake, msv_edge_visitor *visit,
                              void *state);

size_t msv_handshake_most_hops(int ranks);
/* Sets what the communicator's handshakes carry, and this rank's hops among the nodes' first ranks. */
void msv_handshake_plan(msv_comm *comm, const int *first_ranks, int nodes);

#endif
