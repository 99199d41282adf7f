#include "pattern/exchange/traffic.h"

#include <stdlib.h>

/* The addresses that a buffer may touch. */
typedef struct range {
    uintptr_t low, high;
    msv_transfer *transfer;
} range;

static range range_of(msv_transfer *transfer) {
    const msv_target *data = &transfer->data;
    const uintptr_t base = (uintptr_t)(data->vector ? data->vector->data : data->region.base);
    if (data->vector)
        return (range){base, base + data->vector->cap * data->unit, transfer};
    if (!data->region.layout)
        return (range){base, base + data->region.bytes, transfer};
    const msv_layout_facts *facts = msv_facts(data->region.layout);
    return (range){base + (uintptr_t)facts->low, base + (uintptr_t)facts->high, transfer};
}

static int compare_ranges(const void *left, const void *right) {
    const range *a = left;
    const range *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

/* Sorts the destinations by address, and finds each source among them by binary search. */
static bool separate(msv_workspace *work, msv_traffic *all) {
    range *written = msv_workspace_take(work, all->receive_count, sizeof *written);
    if (!written)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < all->receive_count; i++) {
        const range reach = range_of(&all->receives[i]);
        if (reach.low < reach.high)
            written[count++] = reach;
        /* A vector without storage stands in with its own address, so that giving it twice is caught. */
        const uintptr_t vector = (uintptr_t)all->receives[i].data.vector;
        if (vector && vector != (uintptr_t)&msv_no_proxy && reach.low == reach.high)
            written[count++] = (range){vector, vector + sizeof(msv_any_vec), &all->receives[i]};
    }
    size_t sorted = 1;
    while (sorted < count && written[sorted - 1].low <= written[sorted].low)
        sorted++;
    if (sorted < count)
        qsort(written, count, sizeof *written, compare_ranges);
    const range *contiguous = NULL;
    uintptr_t contiguous_end = 0;
    for (size_t i = 0; i < count; i++) {
        if (!written[i].transfer->data.region.layout) {
            if (contiguous && written[i].low < contiguous_end)
                return msv_call_fail(work->call, MSV_ERR_OVERLAP, "destinations %td and %td overlap",
                                     contiguous->transfer - all->receives,
                                     written[i].transfer - all->receives);
            contiguous = &written[i];
            contiguous_end = contiguous->high;
        }
        if (i > 0 && written[i].high < written[i - 1].high)
            written[i].high = written[i - 1].high;
    }
    for (size_t i = 0; i < all->send_count; i++) {
        const range read = range_of(&all->sends[i]);
        size_t below = 0;
        for (size_t above = count; below < above;) {
            const size_t middle = below + (above - below) / 2;
            if (written[middle].low < read.high)
                below = middle + 1;
            else
                above = middle;
        }
        if (below && written[below - 1].high > read.low && !msv_source_copy(work, &all->sends[i].data.region))
            return false;
    }
    return true;
}

bool msv_traffic_prepare(msv_workspace *work, const msv_buffer *send, const msv_buffer *recv,
                         msv_traffic *all) {
    msv_call *call = work->call;
    if ((all->send_count && !send) || (all->receive_count && !recv))
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the array of %s is NULL",
                             send ? "destinations" : "sources");
    all->sending = all->receiving = (msv_request){&msv_counting_request, call, 0};
    all->sends = msv_workspace_take(work, all->send_count, sizeof(msv_transfer));
    all->receives = msv_workspace_take(work, all->receive_count, sizeof(msv_transfer));
    if (!all->sends || !all->receives)
        return false;
    for (size_t i = 0; i < all->send_count; i++) {
        msv_transfer_init(&all->sends[i], call, &all->sending.pending, MSV_NOBODY, 0);
        if (!msv_source_resolve(call, "a source", &send[i], &all->sends[i].data.region))
            return false;
    }
    for (size_t i = 0; i < all->receive_count; i++) {
        msv_transfer_init(&all->receives[i], call, &all->receiving.pending, MSV_NOBODY, 0);
        if (!msv_target_resolve(call, "a destination", &recv[i], &all->receives[i].data))
            return false;
    }
    return separate(work, all);
}

msv_status msv_traffic_status(const msv_traffic *all) {
    msv_status sum = {0};
    for (size_t i = 0; i < all->receive_count; i++) {
        const msv_status one = msv_transfer_status(&all->receives[i]);
        sum.count += one.count;
        sum.bytes += one.bytes;
    }
    return sum;
}
