#include "transport/leaders.h"

_Static_assert(sizeof(msv_record) + sizeof(msv_site_text) <= MSV_OUTBOX_CAPACITY, "a record is one message");

msv_leader_exchange *msv_leaders_new(int ranks) {
    int hops = 2;
    for (; ranks > 1; ranks /= 2)
        hops++;
    msv_leader_exchange *leaders =
        msv_allocate_aligned(sizeof *leaders + (size_t)hops * sizeof *leaders->hops, MSV_LINE);
    if (leaders)
        *leaders = (msv_leader_exchange){.max_hops = hops};
    return leaders;
}

void msv_leaders_free(msv_leader_exchange *leaders) {
    for (int hop = 0; leaders && hop < leaders->hop_count; hop++)
        msv_net_persistent_free(&leaders->hops[hop].arrival);
    msv_free(leaders);
}

static void add_hop(msv_leader_exchange *leaders, msv_hop_kind kind, int peer, int distance, uint32_t round) {
    MSV_ASSERT(leaders->hop_count < leaders->max_hops);
    leaders->hops[leaders->hop_count++] =
        (msv_hop){.heard = round, .kind = kind, .peer = peer, .distance = distance};
}

/* A node's place among those that swap, or its partner's. */
static int place_of(const msv_leader_exchange *leaders, int node) {
    const int paired = leaders->nodes - leaders->power;
    return node < 2 * paired ? node / 2 : node - paired;
}

void msv_leaders_plan(msv_leader_exchange *leaders, const int *leader_ranks, int nodes, int rank,
                      uint32_t round) {
    int me = 0;
    while (me < nodes && leader_ranks[me] != rank)
        me++;
    if (me == nodes)
        return;
    leaders->node = me;
    leaders->nodes = nodes;
    for (leaders->power = 1; leaders->power <= nodes / 2;)
        leaders->power *= 2;
    const int paired = nodes - leaders->power;
    if (me < 2 * paired && me % 2 == 0) {
        add_hop(leaders, MSV_HOP_GIVE, leader_ranks[me + 1], 0, round);
        add_hop(leaders, MSV_HOP_LEARN, leader_ranks[me + 1], 0, round);
        return;
    }
    if (me < 2 * paired)
        add_hop(leaders, MSV_HOP_TAKE, leader_ranks[me - 1], 0, round);
    for (int distance = 1; distance < leaders->power; distance *= 2) {
        const int other = place_of(leaders, me) ^ distance;
        add_hop(leaders, MSV_HOP_SWAP, leader_ranks[other < paired ? 2 * other + 1 : other + paired],
                distance, round);
    }
    if (me < 2 * paired)
        add_hop(leaders, MSV_HOP_GIVE, leader_ranks[me - 1], 0, round);
}

/* From a root and to one, the hops that matter form a binomial tree. Upward, a node needs what is below it,
 * and what it has yet to pass on to those above. */
bool msv_leaders_need(const msv_leader_exchange *leaders, const msv_hop *hop, msv_flow flow, int root) {
    if (flow == MSV_FLOW_ALL || flow == MSV_FLOW_NONE)
        return flow == MSV_FLOW_ALL;
    const int me = leaders->node;
    if (hop->kind == MSV_HOP_TAKE)
        return flow != MSV_FLOW_FROM_ROOT || root == me - 1;
    if (hop->kind == MSV_HOP_LEARN)
        return flow == MSV_FLOW_UPWARD ? me > 0 : (root == me) == (flow == MSV_FLOW_TO_ROOT);
    const int place = place_of(leaders, me);
    const int bits = 2 * hop->distance - 1;
    if (flow == MSV_FLOW_UPWARD)
        return (place & hop->distance) || (place | bits) != leaders->power - 1;
    const int difference = place ^ place_of(leaders, root);
    return flow == MSV_FLOW_TO_ROOT ? !(difference & bits)
                                    : difference >= hop->distance && difference <= bits;
}

bool msv_leaders_send(msv_outbox *outbox, const msv_hop *hop, const msv_record *record, size_t bytes,
                      const char *name, const msv_site *site) {
    const size_t site_offset = msv_round_up(bytes, _Alignof(msv_site_text));
    char *message = msv_outbox_reserve(outbox, site_offset + sizeof(msv_site_text));
    if (!message)
        return false;
    memcpy(message, record, site ? site_offset : bytes);
    if (site) {
        memcpy(message + offsetof(msv_record, site_offset), &(uint32_t){(uint32_t)site_offset},
               sizeof(uint32_t));
        bytes =
            site_offset + msv_site_text_write((msv_site_text *)(void *)(message + site_offset), name, site);
    }
    msv_outbox_send(outbox, hop->peer, MSV_NET_HANDSHAKE, bytes, false);
    return true;
}

bool msv_leaders_receive(msv_outbox *outbox, msv_hop *hop) {
    if (!hop->is_expected) {
        hop->is_expected = true;
        msv_net_receive_again(outbox->net, hop->peer, MSV_NET_HANDSHAKE, &hop->inbox,
                              sizeof hop->inbox + sizeof hop->site_room, &hop->arrival);
        /* Now, while there is nothing else to do. */
        (void)msv_outbox_reap(outbox);
    }
    if (!msv_net_done(&hop->arrival.request))
        return false;
    hop->is_expected = false;
    hop->heard++;
    return true;
}
