/* Matching: receives that wait for a message, and messages that came before their receive. */
#ifndef MSV_OPS_P2P_MATCH_H
#define MSV_OPS_P2P_MATCH_H

#include "ops/p2p/link.h"

struct msv_unexpected {
    msv_list in_member, in_comm;
    msv_link *link;       /* NULL if this rank sent it */
    msv_transfer *sender; /* a synchronous send of this rank's, which still holds the data */
    size_t capacity, arrived;
    msv_packet envelope;
    uint32_t serial;
    _Alignas(max_align_t) char payload[];
};

MSV_INLINE bool msv_tag_matches(int wanted, int tag) {
    return wanted == tag || (wanted == MSV_ANY && tag >= 0);
}

MSV_INLINE void msv_match_post(msv_comm *comm, msv_transfer *receive) {
    receive->stamp = ++comm->receive_count;
    msv_list_append(receive->peer == MSV_ANY ? &comm->posted_any : &comm->members[receive->peer].posted,
                    &receive->in_queue);
}

MSV_INLINE msv_transfer *msv_first_posted(msv_list *posted, int tag) {
    for (msv_list *node = posted->next; node != posted; node = node->next)
        if (msv_tag_matches(MSV_CONTAINER(node, msv_transfer, in_queue)->tag, tag))
            return MSV_CONTAINER(node, msv_transfer, in_queue);
    return NULL;
}

/* Takes the oldest posted receive that matches, if any. */
MSV_INLINE msv_transfer *msv_match_envelope(msv_comm *comm, int source, int tag) {
    msv_transfer *named = msv_first_posted(&comm->members[source].posted, tag);
    msv_transfer *any = msv_first_posted(&comm->posted_any, tag);
    msv_transfer *receive = any && (!named || any->stamp < named->stamp) ? any : named;
    if (receive) {
        msv_list_remove(&receive->in_queue);
        receive->stamp = 0;
    }
    return receive;
}

/* The oldest unexpected message that matches, if any. */
MSV_INLINE msv_unexpected *msv_match_receive(msv_comm *comm, int source, int tag) {
    const bool any = source == MSV_ANY;
    msv_list *list = any ? &comm->unexpected : &comm->members[source].unexpected;
    for (msv_list *node = list->next; node != list; node = node->next) {
        msv_unexpected *unexpected = any ? MSV_CONTAINER(node, msv_unexpected, in_comm)
                                         : MSV_CONTAINER(node, msv_unexpected, in_member);
        if (msv_tag_matches(tag, unexpected->envelope.tag))
            return unexpected;
    }
    return NULL;
}

/* Keeps an envelope, with room for `capacity` bytes of its message; or gives NULL. */
static inline msv_unexpected *msv_unexpected_new(msv_comm *comm, msv_link *link, const msv_packet *envelope,
                                                 size_t capacity) {
    msv_unexpected *unexpected = msv_pool_take(&comm->context->pool, sizeof *unexpected + capacity);
    if (!unexpected)
        return NULL;
    *unexpected = (msv_unexpected){.link = link, .capacity = capacity, .envelope = *envelope};
    msv_list_append(&comm->members[envelope->source].unexpected, &unexpected->in_member);
    msv_list_append(&comm->unexpected, &unexpected->in_comm);
    return unexpected;
}

static inline void msv_unexpected_free(msv_comm *comm, msv_unexpected *unexpected) {
    if (unexpected->link && unexpected->link->arriving_unexpected == unexpected)
        unexpected->link->arriving_unexpected = NULL;
    msv_list_remove(&unexpected->in_member);
    msv_list_remove(&unexpected->in_comm);
    msv_pool_give(&comm->context->pool, unexpected, sizeof *unexpected + unexpected->capacity);
}

#endif
