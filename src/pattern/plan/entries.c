/* The constructor that takes a program's own entries, and checks them for bounds and overlap. */
#include "pattern/exchange/peers.h"
#include "pattern/plan/plan.h"

static bool cannot_join(msv_call *call, size_t count) {
    return msv_call_fail(call, MSV_ERR_MEMORY,
                         "out of memory, or past the limits of a layout, while joining %zu layouts", count);
}

static bool share_a_byte(msv_call *call, const msv_part *parts, size_t count) {
    if (count < 2 || call->error)
        return count == 1 && msv_facts(parts->layout)->overlaps;
    msv_layout *all = msv_layout_make_joined(parts, count);
    if (!all)
        return cannot_join(call, count);
    const bool overlaps = msv_facts(all)->overlaps;
    msv_layout_release(all);
    return overlaps;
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
    msv_part *receives = msv_workspace_take(work, spec->count, 2 * sizeof *receives);
    if (!receives)
        return;
    const size_t receive_count = collect(call, spec, MSV_RECV_SIDE, receives, 0);
    const size_t send_count = collect(call, spec, MSV_SEND_SIDE, receives, receive_count);
    const msv_part *sends = receives + receive_count;
    if (share_a_byte(call, receives, receive_count))
        msv_call_fail(call, MSV_ERR_OVERLAP, "the recv layouts overlap: they name some element twice");
    spec->disjoint = !share_a_byte(call, sends, send_count);
    if (!call->error && !msv_parts_overlap(receives, receive_count, sends, send_count, &spec->apart))
        cannot_join(call, receive_count + send_count);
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
