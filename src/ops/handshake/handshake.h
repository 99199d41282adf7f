/* The step that opens every collective. Ranks compare signatures and carry small data, so that a small
 * collective is this step alone. It has up to three levels: up a tree in each node group, recursive doubling
 * among the nodes' leaders, and back from the leader. A few ranks on one node just read each other's cells.
 *
 * Every rank posts to the same neighbours in every round, whatever its call, so ranks that disagree never
 * miss each other. But a rank that leaves early waits only for the posts through which its data comes, or
 * data that it passes on. It raises MSV_RECORD_LEAVES, which tells the others that flags are not common
 * knowledge. */
#ifndef MSV_OPS_HANDSHAKE_HANDSHAKE_H
#define MSV_OPS_HANDSHAKE_HANDSHAKE_H

#include "ops/call/request.h"
#include "ops/handshake/state.h"

char *msv_handshake_reserve(msv_comm *comm, msv_handshake *handshake, size_t length);

/* Starts a round. Gives the place for this rank's `length` bytes, which are no more than the communicator
 * carries. */
MSV_INLINE char *msv_handshake_begin(msv_comm *comm, msv_handshake *handshake, size_t length) {
    msv_node_group *group = &comm->group;
    msv_group_next(group);
    handshake->expected = length;
    handshake->flow = MSV_FLOW_ALL;
    handshake->leaves = handshake->streams = false;
    handshake->is_deferred = false;
    if (MSV_LIKELY(comm->flat) && MSV_LIKELY(group->posted == group->round - 1) &&
        MSV_LIKELY(comm->checked == group->posted) && MSV_LIKELY(length <= MSV_RECORD_CAPACITY))
        return msv_group_place(group, msv_slot_area(group->own, group->round, length), length);
    return msv_handshake_reserve(comm, handshake, length);
}

/* Between that and the post, for a collective in which not all ranks need all data. */
MSV_INLINE void msv_handshake_direct(msv_comm *comm, msv_handshake *handshake, msv_flow flow, int root,
                                     bool leaves) {
    handshake->flow = (uint8_t)flow;
    handshake->leaves = leaves && comm->runs_ahead;
    const uint32_t direction = (uint32_t)root << 3 | flow;
    handshake->streams =
        handshake->leaves && comm->direction == direction && comm->directed == comm->group.round - 1;
    comm->direction = direction;
    comm->directed = comm->group.round;
}

/* The local ranks whose cells hold what this rank reads, on one node. */
MSV_INLINE void msv_handshake_aim(const msv_comm *comm, msv_handshake *handshake, msv_flow flow) {
    const int root = handshake->own->root;
    handshake->next = flow == MSV_FLOW_FROM_ROOT ? root : 0;
    handshake->end = flow == MSV_FLOW_FROM_ROOT                                                 ? root + 1
                     : flow == MSV_FLOW_UPWARD                                                  ? comm->rank
                     : flow == MSV_FLOW_ALL || (flow == MSV_FLOW_TO_ROOT && comm->rank == root) ? comm->size
                                                                                                : 0;
}

MSV_INLINE void msv_handshake_publish(msv_comm *comm, const msv_handshake *handshake, msv_signature signature,
                                      size_t length) {
    msv_node_group *group = &comm->group;
    if (MSV_UNLIKELY(handshake->flags & MSV_RECORD_LEAVES) && group->size > 1)
        group->own->sites[group->round % MSV_CELLS] =
            msv_arena_site(group->arena, handshake->call->name, &handshake->call->site);
    msv_group_post(group, signature, handshake->flags, length);
}

MSV_INLINE void msv_handshake_post(const msv_call *call, msv_handshake *handshake,
                                   const msv_signature *signature, unsigned flags, size_t length,
                                   const msv_reducer *reducer) {
    msv_comm *comm = call->comm;
    handshake->call = call;
    handshake->own = signature;
    const msv_signature own = msv_signature_copy(signature);
    handshake->agreed = own;
    handshake->flags = (uint16_t)(flags | comm->flags | (handshake->leaves ? MSV_RECORD_LEAVES : 0));
    handshake->result = NULL;
    if (MSV_UNLIKELY(handshake->is_deferred)) {
        handshake->length = length;
        handshake->reducer = comm->flat ? NULL : reducer;
        handshake->stage = MSV_HANDSHAKE_ROOM;
        handshake->late = MSV_NOBODY;
        return;
    }
    const bool streams = handshake->streams;
    const msv_flow awaited = handshake->leaves ? (msv_flow)handshake->flow : MSV_FLOW_ALL;
    const size_t expected = handshake->expected;
    msv_handshake_aim(comm, handshake, awaited);
    handshake->stage = MSV_HANDSHAKE_FLAT;
    msv_handshake_publish(comm, handshake, own, length);
    if (MSV_UNLIKELY(streams))
        msv_group_own_ahead(&comm->group);
    else if (comm->size > 1)
        msv_group_keep_step(&comm->group, expected);
}

/* Hears the cells from `next` to `end`, and says whether all were there. */
MSV_INLINE bool msv_handshake_hear_range(msv_comm *comm, msv_handshake *handshake) {
    const msv_node_group *group = &comm->group;
    for (int local = handshake->next; local < handshake->end; local++) {
        if (local == group->me)
            continue;
        const msv_cell *cell = msv_group_cell(group, local);
        if (!msv_group_has(group, cell)) {
            handshake->next = local;
            /* The misses of the remaining local ranks then overlap. */
            for (local++; local < handshake->end; local++)
                __builtin_prefetch(msv_group_cell(group, local));
            return false;
        }
        if (MSV_UNLIKELY(handshake->streams)) {
            msv_prefetch_payload(msv_cell_payload(cell), msv_min_size(cell->length, comm->fetched_ahead));
            msv_group_fetch_ahead(group, local);
        } else if (handshake->flow != MSV_FLOW_FROM_ROOT || local == handshake->own->root) {
            /* On a guess, beside the line that tells the true length. */
            msv_prefetch_payload(msv_slot_area(group->locals[local].slot, group->round, 0),
                                 msv_min_size(handshake->expected, comm->fetched_ahead));
        }
        msv_handshake_hear(comm, handshake, local, cell);
    }
    return true;
}

/* Once this rank has heard all that it waits for. `all` says that this includes its neighbours. */
MSV_INLINE void msv_handshake_end(msv_comm *comm, msv_handshake *handshake, bool all) {
    const uint32_t round = comm->group.round;
    handshake->stage = MSV_HANDSHAKE_OVER;
    if (!all) {
        msv_backlog_add(comm, handshake->call, &handshake->agreed);
        comm->has_backlog = true;
        return;
    }
    if (MSV_UNLIKELY(comm->checked != round - 1))
        (void)msv_backlog_check_locals(comm, round - 1);
    comm->checked = round;
    comm->has_backlog = false;
    if (MSV_LIKELY(comm->flat) || !(handshake->flags & MSV_RECORD_LEAVES))
        comm->group.posted = round;
}

/* Where the flow keeps changing, ranks are fastest in step. So one that may leave gives the others a moment.
 */
MSV_INLINE bool msv_handshake_linger(msv_comm *comm, msv_handshake *handshake) {
    msv_handshake_aim(comm, handshake, MSV_FLOW_ALL);
    for (unsigned polls = comm->quick_polls / 16; !msv_handshake_hear_range(comm, handshake); polls--) {
        if (polls == 0)
            return false;
        msv_cpu_relax();
    }
    return true;
}

MSV_INLINE bool msv_handshake_poll_flat(msv_comm *comm, msv_handshake *handshake) {
    if (!msv_handshake_hear_range(comm, handshake))
        return false;
    if (MSV_LIKELY(!handshake->leaves)) {
        msv_handshake_end(comm, handshake, true);
        return true;
    }
    const int heard = handshake->flow == MSV_FLOW_FROM_ROOT
                          ? 1 + (handshake->own->root != comm->rank)
                          : handshake->end + (handshake->flow == MSV_FLOW_UPWARD);
    msv_handshake_end(comm, handshake,
                      heard == comm->size || (!handshake->streams && !(handshake->flags & MSV_RECORD_POLLS) &&
                                              msv_handshake_linger(comm, handshake)));
    return true;
}

bool msv_handshake_poll_slowly(msv_comm *comm, msv_handshake *handshake);

/* Whether it is over for this rank. */
MSV_INLINE bool msv_handshake_poll(msv_comm *comm, msv_handshake *handshake) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): msv_handshake_post has set it
    return MSV_LIKELY(handshake->stage == MSV_HANDSHAKE_FLAT) ? msv_handshake_poll_flat(comm, handshake)
                                                              : msv_handshake_poll_slowly(comm, handshake);
}

/* What a rank contributed, where the step did not combine it; of frames, the one for this rank. It lasts
 * until the next handshake. */
MSV_INLINE msv_contribution msv_handshake_part(const msv_comm *comm, int rank) {
    if (MSV_UNLIKELY(comm->spans))
        return comm->parts[rank].round == comm->group.round ? comm->parts[rank]
                                                            : (msv_contribution){comm->spare_payload, 0, 0};
    const msv_cell *cell = msv_group_cell(&comm->group, rank);
    return (msv_contribution){msv_cell_payload(cell), cell->length, comm->group.round};
}

/* Whether all ranks are inside a blocking call, and so may block inside MPI. */
static inline bool msv_handshake_may_block(const msv_comm *comm, const msv_handshake *handshake) {
    return !(handshake->flags & MSV_RECORD_POLLS) && (comm->spans || !comm->host.crowded);
}

void msv_handshake_list_edges(const msv_comm *comm, const msv_handshake *handshake, msv_edge_visitor *visit,
                              void *state);

/* Sets what the communicator's handshakes carry, and this rank's hops. */
void msv_handshake_plan(msv_comm *comm, const int *leader_ranks, int nodes, int largest_node);

#endif
