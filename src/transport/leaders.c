#include "transport/leaders.h"

#include "data/pack/copy.h"

/* The room is touched only as far as it is used. */
enum { ROOM_FOR_A_RANK = 256, MIN_ROOM = 2 * MSV_HOP_PAYLOAD + 2 * MSV_LINE, MAX_ROOM = 1 << 20 };

_Static_assert(sizeof(msv_record_head) + sizeof(msv_site_text) <= MSV_OUTBOX_CAPACITY,
               "the first piece has all but the payload");

msv_leader_exchange *msv_leaders_new(int ranks) {
    const size_t capacity = msv_min_size(msv_max_size((size_t)ranks * ROOM_FOR_A_RANK, MIN_ROOM), MAX_ROOM);
    int hops = 2;
    for (; ranks > 1; ranks /= 2)
        hops++;
    /* The line before the room is for the head of a frame. */
    const size_t room =
        msv_round_up(sizeof(msv_leader_exchange) + (size_t)hops * sizeof(msv_hop), MSV_LINE) + MSV_LINE;
    msv_leader_exchange *leaders = msv_allocate_aligned(room + capacity, MSV_LINE);
    if (leaders)
        *leaders =
            (msv_leader_exchange){.max_hops = hops, .room = (char *)leaders + room, .capacity = capacity};
    return leaders;
}

void msv_leaders_free(msv_leader_exchange *leaders) {
    for (int hop = 0; leaders && hop < leaders->hop_count; hop++)
        msv_net_persistent_free(&leaders->hops[hop].arrival);
    msv_free(leaders);
}

/* ---- Who talks to whom ---- */

static void add_hop(msv_leader_exchange *leaders, msv_hop_kind kind, int node, int distance) {
    MSV_ASSERT(leaders->hop_count < leaders->max_hops);
    msv_hop *hop = &leaders->hops[leaders->hop_count++];
    memset(hop, 0, offsetof(msv_hop, inbox));
    hop->kind = kind;
    hop->node = node;
    hop->distance = distance;
}

/* A node's place among those that swap, or its partner's. */
static int place_of(const msv_leader_exchange *leaders, int node) {
    const int paired = leaders->nodes - leaders->power;
    return node < 2 * paired ? node / 2 : node - paired;
}

static void add_hops(msv_leader_exchange *leaders, int me) {
    const int paired = leaders->nodes - leaders->power;
    if (me < 2 * paired && me % 2 == 0) {
        add_hop(leaders, MSV_HOP_GIVE, me + 1, 0);
        add_hop(leaders, MSV_HOP_LEARN, me + 1, 0);
        return;
    }
    if (me < 2 * paired)
        add_hop(leaders, MSV_HOP_TAKE, me - 1, 0);
    for (int distance = 1; distance < leaders->power; distance *= 2) {
        const int other = place_of(leaders, me) ^ distance;
        add_hop(leaders, MSV_HOP_SWAP, other < paired ? 2 * other + 1 : other + paired, distance);
    }
    if (me < 2 * paired)
        add_hop(leaders, MSV_HOP_TELL, me - 1, 0);
}

void msv_leaders_plan(msv_leader_exchange *leaders, const int *leader_ranks, int nodes, int rank,
                      uint32_t round) {
    leaders->nodes = nodes;
    for (leaders->power = 1; leaders->power <= nodes / 2;)
        leaders->power *= 2;
    while (leaders->node < nodes && leader_ranks[leaders->node] != rank)
        leaders->node++;
    if (leaders->node < nodes)
        add_hops(leaders, leaders->node);
    for (msv_hop *hop = leaders->hops; hop < leaders->hops + leaders->hop_count; hop++) {
        hop->peer = leader_ranks[hop->node];
        hop->heard = round;
    }
}

/* From a root and to one, the hops that matter form a binomial tree. Upward, a node needs what is below it,
 * and what it has yet to pass on to those above. */
static bool needs(const msv_leader_exchange *leaders, int node, msv_hop_kind kind, int distance,
                  msv_flow flow, int root) {
    if (flow == MSV_FLOW_ALL || flow == MSV_FLOW_NONE)
        return flow == MSV_FLOW_ALL;
    if (kind == MSV_HOP_TAKE)
        return flow != MSV_FLOW_FROM_ROOT || root == node - 1;
    if (kind == MSV_HOP_LEARN)
        return flow == MSV_FLOW_UPWARD ? node > 0 : (root == node) == (flow == MSV_FLOW_TO_ROOT);
    const int place = place_of(leaders, node);
    const int bits = 2 * distance - 1;
    if (flow == MSV_FLOW_UPWARD)
        return (place & distance) || (place | bits) != leaders->power - 1;
    const int difference = place ^ place_of(leaders, root);
    return flow == MSV_FLOW_TO_ROOT ? !(difference & bits) : difference >= distance && difference <= bits;
}

bool msv_leaders_need(const msv_leader_exchange *leaders, const msv_hop *hop, msv_flow flow, int root) {
    return needs(leaders, leaders->node, hop->kind, hop->distance, flow, root);
}

bool msv_leaders_owe(const msv_leader_exchange *leaders, const msv_hop *hop, msv_flow flow, int root) {
    static const msv_hop_kind other_end[] = {
        [MSV_HOP_GIVE] = MSV_HOP_TAKE, [MSV_HOP_TELL] = MSV_HOP_LEARN, [MSV_HOP_SWAP] = MSV_HOP_SWAP};
    return needs(leaders, hop->node, other_end[hop->kind], hop->distance, flow, root);
}

bool msv_leaders_route(const msv_leader_exchange *leaders, const msv_hop *hop, int node) {
    if (hop->kind != MSV_HOP_SWAP)
        return node != leaders->node;
    return (place_of(leaders, node) ^ place_of(leaders, leaders->node)) & hop->distance;
}

/* ---- Records ---- */

static size_t piece_at(size_t offset, size_t total) {
    return msv_min_size(total - offset, MSV_OUTBOX_CAPACITY);
}

static bool is_told(const msv_hop *hop, const char *name, const msv_site *site) {
    return hop->told_name == name && hop->told_site.file == site->file && hop->told_site.line == site->line;
}

static bool send_first_piece(msv_outbox *outbox, msv_hop *hop, const msv_record_head *head, const char *name,
                             const msv_site *site, msv_payload_writer *write, void *state) {
    msv_site_text text;
    const size_t site_bytes = site && !is_told(hop, name, site) ? msv_site_text_write(&text, name, site) : 0;
    const size_t start = sizeof *head + site_bytes;
    const size_t bytes = piece_at(0, start + head->length);
    char *message = msv_outbox_reserve(outbox, bytes);
    if (!message)
        return false;
    *(msv_record_head *)(void *)message = (msv_record_head){msv_signature_copy(&head->signature), head->flags,
                                                            (uint16_t)site_bytes, head->length};
    if (site && site_bytes) {
        memcpy(message + sizeof *head, &text, site_bytes);
        hop->told_name = name;
        hop->told_site = *site;
    }
    write(state, message + start, bytes - start);
    msv_outbox_send(outbox, hop->peer, MSV_NET_HANDSHAKE, msv_elide(&hop->elided_out, message, bytes), false);
    hop->sent = bytes;
    hop->to_send = start + head->length;
    return true;
}

bool msv_leaders_send(msv_outbox *outbox, msv_hop *hop, const msv_record_head *head, const char *name,
                      const msv_site *site, msv_payload_writer *write, void *state) {
    if (hop->sent == hop->to_send && !send_first_piece(outbox, hop, head, name, site, write, state))
        return false;
    while (hop->sent < hop->to_send) {
        const size_t bytes = piece_at(hop->sent, hop->to_send);
        char *message = msv_outbox_reserve(outbox, bytes);
        if (!message)
            return false;
        write(state, message, bytes);
        msv_outbox_send(outbox, hop->peer, MSV_NET_HANDSHAKE, bytes, false);
        hop->sent += bytes;
    }
    return true;
}

static bool has_piece(msv_outbox *outbox, msv_hop *hop) {
    if (!hop->is_expected) {
        msv_net_receive_again(outbox->net, hop->peer, MSV_NET_HANDSHAKE, hop->inbox, sizeof hop->inbox,
                              &hop->arrival);
        /* Now, while there is nothing else to do. */
        if (!hop->received)
            (void)msv_outbox_reap(outbox);
    }
    msv_net_arrival arrival;
    hop->is_expected = !msv_net_has_arrived(&hop->arrival.request, &arrival);
    if (!hop->is_expected && !hop->received)
        msv_elision_restore(&hop->elided_in, hop->inbox, arrival.bytes);
    return !hop->is_expected;
}

bool msv_leaders_receive(msv_outbox *outbox, msv_hop *hop, char *payload, size_t capacity) {
    while (has_piece(outbox, hop)) {
        if (!hop->received) {
            memcpy(&hop->head, hop->inbox, sizeof hop->head);
            msv_copy(&hop->site, hop->inbox + sizeof hop->head, hop->head.site_bytes);
        }
        const size_t start = sizeof hop->head + hop->head.site_bytes;
        const size_t bytes = piece_at(hop->received, start + hop->head.length);
        const size_t skipped = hop->received ? 0 : start;
        if (bytes > skipped && hop->head.length <= capacity)
            msv_copy(payload + (hop->received + skipped - start), hop->inbox + skipped, bytes - skipped);
        hop->received += bytes;
        if (hop->received == start + hop->head.length) {
            hop->received = 0;
            hop->heard++;
            return true;
        }
    }
    return false;
}
