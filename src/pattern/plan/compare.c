/* Checking, when a plan is made, that the two ends of each lane agree in size and type. */
#include "pattern/exchange/sparse.h"
#include "pattern/plan/state.h"

typedef struct note {
    uint64_t bytes, type;
} note;

static note note_of(const msv_layout *layout) {
    return (note){msv_facts(layout)->bytes, msv_type_encode(msv_facts(layout)->type)};
}

static msv_type_text text_of(note what) {
    return what.bytes ? msv_amount_name(what.bytes, msv_type_decode((msv_type_code)what.type))
                      : (msv_type_text){"nothing"};
}

static bool compare_notes(msv_call *call, int peer, const note *sent, size_t sent_count,
                          const msv_layout *const *expected, size_t expected_count) {
    for (size_t i = 0; i < msv_max_size(sent_count, expected_count); i++) {
        const note theirs = i < sent_count ? sent[i] : (note){0};
        const note mine = i < expected_count ? note_of(expected[i]) : (note){0};
        const bool alike = msv_codes_match((msv_type_code)theirs.type, (msv_type_code)mine.type);
        if (!alike || theirs.bytes != mine.bytes)
            return msv_call_fail(call, alike ? MSV_ERR_COUNT : MSV_ERR_TYPE,
                                 "rank %d sends %s, but %s is expected from it (layout %zu between the two)",
                                 peer, text_of(theirs).text, text_of(mine).text, i + 1);
    }
    return true;
}

static void compare_lanes(msv_call *call, const msv_plan *plan, const note *notes, msv_shares arrived) {
    const msv_plan_side *side = &plan->sides[MSV_RECV_SIDE];
    for (size_t heard = 0, awaited = 0;
         !call->error && (heard < arrived.count || awaited < side->lane_count);) {
        const int sender = heard < arrived.count ? arrived.list[heard].rank : INT_MAX;
        const int expected = awaited < side->lane_count ? side->lanes[awaited].peer : INT_MAX;
        const size_t count = sender <= expected ? arrived.list[heard++].bytes / sizeof *notes : 0;
        const msv_plan_lane *lane = expected <= sender ? &side->lanes[awaited++] : &(const msv_plan_lane){0};
        compare_notes(call, sender < expected ? sender : expected, notes, count,
                      plan->forms->layouts[MSV_RECV_SIDE] + lane->first, lane->count);
        notes = count ? notes + count : notes;
    }
}

static void write_notes(msv_workspace *work, const msv_plan *plan, msv_load *load) {
    const msv_plan_side *side = &plan->sides[MSV_SEND_SIDE];
    note *notes = msv_workspace_take(work, side->layout_count, sizeof *notes);
    load->shares.list = msv_workspace_take(work, side->lane_count, sizeof(msv_share));
    if (!notes || !load->shares.list)
        return;
    for (size_t i = 0; i < side->layout_count; i++)
        notes[i] = note_of(plan->forms->layouts[MSV_SEND_SIDE][i]);
    for (size_t i = 0; i < side->lane_count; i++)
        msv_shares_add(&load->shares, side->lanes[i].peer, side->lanes[i].count * sizeof *notes);
    load->data = msv_region_of(notes, side->layout_count * sizeof *notes, msv_type_of(note));
}

void msv_plan_compare_ends(msv_workspace *work, const msv_plan *plan) {
    msv_load load = msv_no_load();
    if (plan)
        write_notes(work, plan, &load);
    msv_vec(note) notes = {0};
    msv_shares arrived;
    msv_sparse_step(work, &load, msv_into(&notes), &arrived, NULL);
    if (plan)
        compare_lanes(work->call, plan, notes.data, arrived);
    msv_free(notes.data);
}
