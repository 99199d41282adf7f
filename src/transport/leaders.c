#include "transport/leaders.h"

#include "base/memory.h"

msv_leader_exchange *msv_leaders_new(size_t hops) {
    msv_leader_exchange *leaders =
        msv_allocate_aligned(sizeof *leaders + hops * sizeof *leaders->inboxes, MSV_LINE);
    if (!leaders)
        return NULL;
    leaders->sent = 0;
    leaders->hop_count = hops;
    for (size_t place = 0; place < MSV_LEADER_SENDS; place++)
        leaders->departures[place].active = false;
    for (size_t hop = 0; hop < hops; hop++)
        leaders->inboxes[hop].arrival = (msv_net_persistent){0};
    return leaders;
}

void msv_leaders_free(msv_leader_exchange *leaders) {
    for (size_t hop = 0; leaders && hop < leaders->hop_count; hop++)
        msv_net_persistent_free(&leaders->inboxes[hop].arrival);
    msv_free(leaders);
}
