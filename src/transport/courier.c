#include "transport/courier.h"

#include "base/memory.h"

msv_courier *msv_courier_new(size_t hops) {
    msv_courier *courier = msv_allocate_aligned(sizeof *courier + hops * sizeof *courier->stops, MSV_LINE);
    if (!courier)
        return NULL;
    courier->sent = 0;
    courier->stop_count = hops;
    for (size_t place = 0; place < MSV_PARCELS; place++)
        courier->departures[place].active = false;
    for (size_t hop = 0; hop < hops; hop++)
        courier->stops[hop].arrival = (msv_net_standing){0};
    return courier;
}

void msv_courier_free(msv_courier *courier) {
    for (size_t hop = 0; courier && hop < courier->stop_count; hop++)
        msv_net_dismiss(&courier->stops[hop].arrival);
    msv_free(courier);
}
