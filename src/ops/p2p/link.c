#include "ops/p2p/link.h"

static void init(msv_link *link, msv_context *context) {
    *link = (msv_link){.context = context};
    msv_list *const lists[] = {&link->in_busy,   &link->announcing, &link->sending,  &link->owing_cts,
                               &link->receiving, &link->bodies_out, &link->bodies_in};
    for (size_t i = 0; i < MSV_LENGTH(lists); i++)
        msv_list_init(lists[i]);
}

typedef struct node_link {
    msv_link link;
    msv_ring ring;
} node_link;

msv_link *msv_link_on_node(msv_context *context, const msv_arena_address *peer, uint32_t first_sequence) {
    const size_t count = context->node_link_count;
    for (size_t i = 0; i < count; i++)
        if (context->node_links[i]->ring->peer_address.identity == peer->identity)
            return context->node_links[i];
    node_link *made = count < MSV_NODE_RANKS ? msv_allocate(1, sizeof *made) : NULL;
    if (!made ||
        !msv_ring_open(&made->ring, &context->arena, peer, (size_t)context->job.size - 1, first_sequence)) {
        msv_free(made);
        return NULL;
    }
    init(&made->link, context);
    made->link.ring = &made->ring;
    context->rings[count] = &made->ring;
    context->node_links[context->node_link_count++] = &made->link;
    return &made->link;
}

msv_link *msv_link_between_nodes(msv_comm *comm, int peer) {
    msv_link *fresh = msv_allocate(1, sizeof *fresh);
    msv_link *link = comm->spare_link ? comm->spare_link : fresh;
    comm->spare_link = link == fresh ? NULL : fresh;
    if (!link)
        return NULL;
    init(link, comm->context);
    link->comm = comm;
    link->peer = peer;
    comm->members[peer].link = link;
    comm->has_remote_links = true;
    return link;
}

void msv_link_free(msv_link *link) {
    msv_list_remove(&link->in_busy);
    if (link->ring)
        msv_ring_close(link->ring);
    msv_queues_clear(&link->unmatched);
    msv_free(link->closed_by);
    for (size_t i = 0; i < link->peer_files.len; i++)
        msv_free(msv_unconst(link->peer_files.data[i]));
    msv_vec_release(&link->peer_files);
    msv_free(link);
}

bool msv_transfer_take_staging(msv_transfer *transfer, size_t bytes) {
    msv_scratch *kept = transfer->kept;
    if (kept && bytes <= kept->capacity) {
        transfer->staging = kept->data;
        return true;
    }
    transfer->staging = msv_allocate_aligned(bytes, MSV_LINE);
    if (kept && transfer->staging) {
        msv_free(kept->data);
        *kept = (msv_scratch){transfer->staging, bytes};
    }
    return transfer->staging;
}

bool msv_transfer_take_body(msv_transfer *transfer, size_t bytes, msv_body_terms terms, size_t window) {
    msv_body body = {.region = &transfer->data.region,
                     .offset = transfer->offset,
                     .bytes = bytes,
                     .terms = terms,
                     .window = window};
    const size_t staging = msv_body_staging(&body);
    if (!msv_transfer_take_staging(transfer, MSV_BODY_HEAD + staging))
        return false;
    body.staging = staging ? transfer->staging + MSV_BODY_HEAD : NULL;
    *msv_transfer_body(transfer) = body;
    transfer->body_tag = terms.tag;
    transfer->has_body = true;
    return true;
}

/* The size is part of the tag, so that a run that sends too much meets no receive, which MPI would not
 * survive. */
int msv_planned_tag(const msv_comm *comm, const msv_transfer *transfer, size_t bytes) {
    const int64_t tag =
        MSV_NET_FIRST_PLANNED - (int64_t)transfer->tag * 256 + (int64_t)(bytes * 0x9e3779b97f4a7c15U >> 56);
    return transfer->is_planned && bytes > MSV_REMOTE_EAGER && bytes <= comm->settings.split_bytes &&
                   tag <= comm->net.max_tag
               ? (int)tag
               : 0;
}
