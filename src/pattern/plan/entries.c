/* The constructor that takes a program's own entries, and checks them for bounds and overlap. */
#include "pattern/exchange/peers.h"
#include "pattern/plan/plan.h"

typedef struct entry_parts {
    msv_call *call;
    msv_part *sends, *receives; /* one list, with the sends last; all parts count from one array */
    size_t send_count, receive_count;
} entry_parts;

static bool share_a_byte(msv_call *call, const msv_part *parts, size_t count) {
    if (count < 2 || call->error)
        return count == 1 && msv_facts(parts->layout)->overlaps;
    msv_layout *all = msv_layout_make_joined(parts, count);
    if (!all)
        return msv_call_fail(call, MSV_ERR_MEMORY,
                             "out of memory, or past the limits of a layout, while joining %zu layouts",
                             count);
    const bool overlaps = msv_facts(all)->overlaps;
    msv_layout_release(all);
    return overlaps;
}

enum { PIECE = 4096 };

static void mark(const msv_layout *layout, char *model, bool received) {
    char piece[PIECE];
    memset(piece, received, sizeof piece);
    for (size_t done = 0, bytes = msv_facts(layout)->bytes; done < bytes; done += PIECE)
        msv_layout_write_privately(layout, model, done, piece, msv_min_size(bytes - done, PIECE));
}

static bool names_received(const msv_layout *layout, const char *model) {
    char piece[PIECE];
    for (size_t done = 0, bytes = msv_facts(layout)->bytes; done < bytes; done += PIECE) {
        msv_layout_read_privately(layout, model, done, piece, msv_min_size(bytes - done, PIECE));
        if (memchr(piece, true, msv_min_size(bytes - done, PIECE)))
            return true;
    }
    return false;
}

/* A join cannot tell whether a layout that repeats bytes also overlaps others. So the received bytes are
 * marked in a scratch array, of which only the named bytes are touched. */
static bool overlaps_in_model(const entry_parts *all, const msv_layout *send) {
    const msv_layout_facts *sent = msv_facts(send);
    ptrdiff_t high = 0;
    for (size_t i = 0; i < all->receive_count; i++) {
        const msv_layout_facts *received = msv_facts(all->receives[i].layout);
        if (received->low < sent->high && sent->low < received->high)
            high = (ptrdiff_t)msv_max_size((size_t)high,
                                           msv_max_size((size_t)received->high, (size_t)sent->high));
    }
    if (high == 0 || all->call->error)
        return false;
    char *model = msv_allocate((size_t)high, 1);
    if (!model)
        return msv_call_out_of_memory(all->call, (size_t)high);
    mark(send, model, false);
    for (size_t i = 0; i < all->receive_count; i++)
        if (msv_facts(all->receives[i].layout)->high <= high)
            mark(all->receives[i].layout, model, true);
    const bool overlaps = names_received(send, model);
    msv_free(model);
    return overlaps;
}

/* Whether one array would have some byte both sent and received. */
static bool sides_overlap(const entry_parts *all, bool sends_are_disjoint) {
    if (sends_are_disjoint)
        return share_a_byte(all->call, all->receives, all->receive_count + all->send_count);
    for (size_t i = 0; i < all->send_count; i++) {
        all->sends[0] = all->sends[i];
        if (msv_facts(all->sends->layout)->overlaps
                ? overlaps_in_model(all, all->sends->layout)
                : share_a_byte(all->call, all->receives, all->receive_count + 1))
            return true;
    }
    return false;
}

static size_t collect(msv_call *call, msv_plan_spec *spec, msv_side side, msv_part *parts, size_t before) {
    size_t count = 0;
    for (size_t i = 0; i < spec->count; i++) {
        const msv_layout *layout = msv_entry_layout(&spec->entries[i], side);
        if (!layout)
            continue;
        const msv_layout_facts *facts = msv_facts(layout);
        if (facts->low < 0)
            msv_call_fail(call, MSV_ERR_ARGUMENT,
                          "the %s layout of entry %zu starts %td bytes before its array",
                          side == MSV_SEND_SIDE ? "send" : "recv", i, -facts->low);
        const bool alike = msv_types_equal(facts->type, spec->type);
        spec->type = alike || before + count == 0 ? facts->type : MSV_BYTE_TYPE;
        spec->picks_members |= facts->picks_members;
        parts[before + count++] = (msv_part){NULL, layout};
    }
    return count;
}

static void examine(msv_workspace *work, msv_plan_spec *spec) {
    msv_call *call = work->call;
    entry_parts all = {.call = call, .receives = msv_workspace_take(work, spec->count, 2 * sizeof(msv_part))};
    if (!all.receives)
        return;
    all.receive_count = collect(call, spec, MSV_RECV_SIDE, all.receives, 0);
    all.send_count = collect(call, spec, MSV_SEND_SIDE, all.receives, all.receive_count);
    all.sends = all.receives + all.receive_count;
    if (share_a_byte(call, all.receives, all.receive_count))
        msv_call_fail(call, MSV_ERR_OVERLAP, "the recv layouts overlap: they name some element twice");
    spec->disjoint = !share_a_byte(call, all.sends, all.send_count);
    spec->apart = sides_overlap(&all, spec->disjoint);
}

msv_plan *msv_plan_new_at(msv_comm *comm, const msv_plan_entry *entries, size_t count,
                          const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_plan_new", MSV_SITE(options, site)))
        return NULL;
    msv_call_mix_text(&call, "plan");
    msv_plan_spec spec = {.entries = entries, .count = count, .type = MSV_BYTE_TYPE};
    msv_workspace work;
    msv_workspace_open(&work, &call);
    if (count && !entries)
        msv_call_fail(&call, MSV_ERR_ARGUMENT, "the array of %zu entries is NULL", count);
    else
        examine(&work, &spec);
    msv_workspace_close(&work);
    msv_plan *plan = msv_plan_make(&call, &spec);
    msv_call_end(&call);
    return plan;
}
