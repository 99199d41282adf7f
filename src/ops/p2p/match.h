/* Matching: receives that wait for a message, and unexpected messages, which came before their receive. Both
 * are hashed by source and tag, where a wildcard is a key like any other. */
#ifndef MSV_OPS_P2P_MATCH_H
#define MSV_OPS_P2P_MATCH_H

#include "ops/p2p/link.h"

struct msv_unexpected {
    msv_entry named, by_tag;     /* under its source and tag, and under MSV_ANY and its tag */
    msv_list in_member, in_comm; /* for receives of any tag */
    msv_link *link;              /* NULL if this rank sent it */
    msv_transfer *sender;        /* a synchronous send of this rank's, which still holds the data */
    size_t capacity, arrived;
    msv_packet envelope;
    uint32_t serial;
    _Alignas(max_align_t) char payload[];
};

MSV_INLINE uint64_t msv_match_key(int source, int tag) {
    return (uint64_t)(uint32_t)source << 32 | (uint32_t)tag;
}

MSV_INLINE void msv_match_count(msv_comm *comm, const msv_transfer *receive, int change) {
    comm->wildcards += receive->peer == MSV_ANY || receive->tag == MSV_ANY ? change : 0;
    if (receive->peer != MSV_ANY)
        comm->members[receive->peer].posted += change;
}

MSV_INLINE void msv_match_post(msv_comm *comm, msv_transfer *receive) {
    receive->stamp = ++comm->receive_count;
    msv_match_count(comm, receive, 1);
    msv_queues_add(&comm->posted, &receive->entry, msv_match_key(receive->peer, receive->tag));
}

static inline void msv_match_unpost(msv_comm *comm, msv_transfer *receive) {
    msv_queues_remove(&comm->posted, &receive->entry);
    msv_match_count(comm, receive, -1);
    receive->stamp = 0;
}

MSV_INLINE msv_entry **msv_older_posted(msv_comm *comm, msv_entry **best, int source, int tag) {
    msv_entry **other = msv_queues_find(&comm->posted, msv_match_key(source, tag));
    return *other && (!*best || MSV_CONTAINER(*other, msv_transfer, entry)->stamp <
                                    MSV_CONTAINER(*best, msv_transfer, entry)->stamp)
               ? other
               : best;
}

/* Takes the oldest posted receive that matches, if any. Missive's own tags, below 0, match no wildcard. */
MSV_INLINE msv_transfer *msv_match_envelope(msv_comm *comm, int source, int tag) {
    msv_entry **best = msv_queues_find(&comm->posted, msv_match_key(source, tag));
    if (MSV_UNLIKELY(comm->wildcards)) {
        best = msv_older_posted(comm, best, MSV_ANY, tag);
        if (tag >= 0)
            best = msv_older_posted(comm, msv_older_posted(comm, best, source, MSV_ANY), MSV_ANY, MSV_ANY);
    }
    if (!*best)
        return NULL;
    msv_transfer *receive = MSV_CONTAINER(msv_queues_take(&comm->posted, best), msv_transfer, entry);
    msv_match_count(comm, receive, -1);
    receive->stamp = 0;
    return receive;
}

/* The oldest unexpected message that matches, if any. */
MSV_INLINE msv_unexpected *msv_match_receive(msv_comm *comm, int source, int tag) {
    const bool any = source == MSV_ANY;
    if (MSV_LIKELY(msv_list_empty(&comm->unexpected)))
        return NULL;
    if (tag != MSV_ANY) {
        msv_entry *entry = *msv_queues_find(&comm->unmatched, msv_match_key(source, tag));
        if (!entry)
            return NULL;
        return any ? MSV_CONTAINER(entry, msv_unexpected, by_tag)
                   : MSV_CONTAINER(entry, msv_unexpected, named);
    }
    msv_list *list = any ? &comm->unexpected : &comm->members[source].unexpected;
    for (msv_list *node = list->next; node != list; node = node->next) {
        msv_unexpected *message = any ? MSV_CONTAINER(node, msv_unexpected, in_comm)
                                      : MSV_CONTAINER(node, msv_unexpected, in_member);
        if (message->envelope.tag >= 0)
            return message;
    }
    return NULL;
}

MSV_INLINE void msv_unexpected_hash(msv_comm *comm, msv_unexpected *message, int source, int tag) {
    msv_queues_add(&comm->unmatched, &message->named, msv_match_key(source, tag));
    if (comm->indexes_tags)
        msv_queues_add(&comm->unmatched, &message->by_tag, msv_match_key(MSV_ANY, tag));
}

MSV_INLINE void msv_unexpected_unhash(msv_comm *comm, msv_unexpected *message) {
    msv_queues_remove(&comm->unmatched, &message->named);
    if (comm->indexes_tags)
        msv_queues_remove(&comm->unmatched, &message->by_tag);
}

static inline void msv_unexpected_retag(msv_comm *comm, msv_unexpected *message, int tag) {
    msv_unexpected_unhash(comm, message);
    message->envelope.tag = tag;
    msv_unexpected_hash(comm, message, message->envelope.source, tag);
}

/* Keeps an envelope, with room for `capacity` bytes of its message; or gives NULL. */
static inline msv_unexpected *msv_unexpected_new(msv_comm *comm, msv_link *link, const msv_packet *envelope,
                                                 size_t capacity) {
    msv_unexpected *message = msv_pool_take(&comm->context->pool, sizeof *message + capacity);
    if (!message)
        return NULL;
    message->link = link;
    message->sender = NULL;
    message->capacity = capacity;
    message->arrived = 0;
    message->envelope = *envelope;
    msv_unexpected_hash(comm, message, envelope->source, envelope->tag);
    msv_list_append(&comm->members[envelope->source].unexpected, &message->in_member);
    msv_list_append(&comm->unexpected, &message->in_comm);
    return message;
}

/* Messages are hashed a second time only once a receive has named a tag and no source. */
static inline void msv_match_prepare(msv_comm *comm, int source, int tag) {
    if (MSV_LIKELY(source != MSV_ANY || tag == MSV_ANY || comm->indexes_tags))
        return;
    comm->indexes_tags = true;
    MSV_LIST_EACH (node, &comm->unexpected) {
        msv_unexpected *message = MSV_CONTAINER(node, msv_unexpected, in_comm);
        msv_queues_add(&comm->unmatched, &message->by_tag, msv_match_key(MSV_ANY, message->envelope.tag));
    }
}

static inline void msv_unexpected_free(msv_comm *comm, msv_unexpected *message) {
    if (message->link && message->link->arriving_unexpected == message)
        message->link->arriving_unexpected = NULL;
    msv_unexpected_unhash(comm, message);
    msv_list_remove(&message->in_member);
    msv_list_remove(&message->in_comm);
    msv_pool_give(&comm->context->pool, message, sizeof *message + message->capacity);
}

#endif
