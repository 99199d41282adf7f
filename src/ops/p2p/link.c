/* Making links, and naming call sites across them. */
#include "ops/p2p/link.h"

static void init(msv_link *link, msv_context *context) {
    *link = (msv_link){.context = context, .credit = MSV_CREDIT};
    msv_list_init(&link->in_busy);
    msv_list_init(&link->announcing);
    msv_list_init(&link->awaiting_cts);
    msv_list_init(&link->sending);
    msv_list_init(&link->owing_cts);
    msv_list_init(&link->receiving);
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
    const size_t to_come = msv_max_size(context->node_peers_expected, count + 1) - (count + 1);
    node_link *made = count < MSV_NODE_RANKS ? msv_allocate(1, sizeof *made) : NULL;
    if (!made || !msv_ring_open(&made->ring, &context->arena, peer, to_come, first_sequence)) {
        msv_free(made);
        return NULL;
    }
    init(&made->link, context);
    made->link.ring = &made->ring;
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
    comm->flags |= MSV_RECORD_SENT_BY_MPI;
    return link;
}

void msv_link_free(msv_link *link) {
    msv_list_remove(&link->in_busy);
    if (link->ring)
        msv_ring_close(link->ring);
    else if (!msv_outbox_idle(&link->comm->eager, &link->outbox))
        return; /* Only after an error: MPI may still read the message, and write the request. */
    for (size_t i = 0; i < link->peer_files.len; i++)
        msv_free(link->peer_files.data[i]);
    msv_vec_release(&link->peer_files);
    msv_free(link);
}

/* The last index stands for any file that found no room. */
uint32_t msv_site_encode_slowly(msv_context *context, const msv_site *site) {
    size_t file = 0;
    while (file < context->file_count && context->files[file] != site->file)
        file++;
    if (file == context->file_count && file < MSV_FILES - 1)
        context->files[context->file_count++] = site->file;
    context->latest_file = file;
    return msv_site_code(file, site->line);
}

msv_site msv_site_decode(const msv_context *context, const msv_link *link, uint32_t code) {
    const size_t file = code >> MSV_LINE_BITS;
    const char *name = context->files[file];
    if (link)
        name = file < link->peer_files.len ? link->peer_files.data[file] : NULL;
    return (msv_site){name ? name : "?", (int)(code & ((1U << MSV_LINE_BITS) - 1))};
}
