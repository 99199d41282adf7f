/* The rounds that a rank has left before it compared them with its neighbours: the other ranks of a flat
 * communicator, its children in a tree, and its hops. They connect all ranks, so any disagreement shows on
 * some rank. It compares them before the window closes, in its next round that hears all ranks, and in a long
 * wait.
 *
 * A rank that leaves early has errors end the job, and cannot be called back for a second handshake. So it
 * posts its call site too, and whoever finds it in conflict ends the job with both. */
#ifndef MSV_OPS_HANDSHAKE_BACKLOG_H
#define MSV_OPS_HANDSHAKE_BACKLOG_H

#include "ops/call/call.h"

/* Notes this round, which the rank leaves. */
MSV_INLINE void msv_backlog_add(msv_comm *comm, const msv_call *call, const msv_signature *signature) {
    msv_left_round *entry = &comm->history[comm->group.round % MSV_WINDOW];
    entry->signature = msv_signature_copy(signature);
    entry->name = call->name;
    entry->site = (msv_site){call->site.file, call->site.line};
    entry->number = comm->collective_count;
    comm->left = comm->group.round;
}

/* Each compares what has arrived, up to that round, and says whether it got there. */
bool msv_backlog_check_locals(msv_comm *comm, uint32_t round);
bool msv_backlog_check_hop(msv_comm *comm, msv_hop *hop, uint32_t round);
/* All that has arrived. */
void msv_backlog_check(msv_comm *comm);

/* Whether this round may be posted. If not, `*late` is a rank that has to catch up. */
bool msv_backlog_has_room(msv_comm *comm, int *late);

/* The other end of a conflict. */
typedef struct msv_party {
    int rank;
    const msv_signature *signature;
    uint16_t flags;
    const char *name; /* NULL if it has posted no site */
    msv_site site;
} msv_party;

msv_party msv_party_on_node(const msv_comm *comm, int local, uint32_t round);
msv_party msv_party_on_hop(const msv_hop *hop);

/* Appends "msv_bcast(10 x double, root 0) at a.c:7" to the string in `text`. */
void msv_collective_describe(const msv_call *call, const msv_signature *signature, char *text,
                             size_t capacity);

/* Says whether it is a conflict that MPI lets pass in a call of MPI's, and then warns of it. `own` has had
 * its wildcards filled. */
bool msv_conflict_tolerate(const msv_call *call, const msv_signature *own, uint64_t number,
                           const msv_party *other);

/* A party without a site, or one that has failed, gets a few seconds to tell more itself. `other` may be
 * NULL. */
MSV_COLD _Noreturn void msv_conflict_end_job(const msv_call *call, const msv_signature *own, uint64_t number,
                                             const msv_party *other);

/* The local ranks below this one in the tree, in order. Each has a run of consecutive ones below it. */
int msv_group_children(const msv_comm *comm, int *children);

#endif
