/* Checking, when a plan is made, that the two ends of each channel agree in size and type. */
#include "pattern/exchange/sparse.h"
#include "pattern/plan/state.h"

typedef struct signature {
    uint64_t bytes, type;
} signature;

static signature signature_of(const msv_layout *layout) {
    return (signature){msv_facts(layout)->bytes, msv_type_encode(msv_facts(layout)->type)};
}

static msv_type_text text_of(signature what) {
    return what.bytes ? msv_amount_name(what.bytes, msv_type_decode((msv_type_code)what.type))
                      : (msv_type_text){"nothing"};
}

static bool compare_signatures(msv_call *call, int peer, const signature *sent, size_t sent_count,
                               const msv_layout *const *expected, size_t expected_count) {
    for (size_t i = 0; i < msv_max_size(sent_count, expected_count); i++) {
        const signature theirs = i < sent_count ? sent[i] : (signature){0};
        const signature mine = i < expected_count ? signature_of(expected[i]) : (signature){0};
        const bool alike = msv_codes_match((msv_type_code)theirs.type, (msv_type_code)mine.type);
        if (!alike || theirs.bytes != mine.bytes)
            return msv_call_fail(call, alike ? MSV_ERR_COUNT : MSV_ERR_TYPE,
                                 "rank %d sends %s, but %s is expected from it (layout %zu between the two)",
                                 peer, text_of(theirs).text, text_of(mine).text, i + 1);
    }
    return true;
}

static void compare_channels(msv_call *call, const msv_plan *plan, const signature *signatures,
                             msv_shares arrived) {
    const msv_plan_side *side = &plan->sides[MSV_RECV_SIDE];
    for (size_t next_arrived = 0, next_expected = 0;
         !call->error && (next_arrived < arrived.count || next_expected < side->channel_count);) {
        const int sender = next_arrived < arrived.count ? arrived.list[next_arrived].rank : INT_MAX;
        const int expected =
            next_expected < side->channel_count ? side->channels[next_expected].peer : INT_MAX;
        const size_t count = sender <= expected ? arrived.list[next_arrived++].bytes / sizeof *signatures : 0;
        const msv_plan_range range = expected <= sender ? msv_plan_range_of(plan->forms, MSV_RECV_SIDE,
                                                                            &side->channels[next_expected++])
                                                        : (msv_plan_range){0};
        compare_signatures(call, sender < expected ? sender : expected, signatures, count,
                           plan->forms->layouts[MSV_RECV_SIDE] + range.first, range.end - range.first);
        signatures = count ? signatures + count : signatures;
    }
}

static void write_signatures(msv_workspace *work, const msv_plan *plan, msv_load *load) {
    const msv_plan_side *side = &plan->sides[MSV_SEND_SIDE];
    const size_t count = plan->forms->layout_count[MSV_SEND_SIDE];
    signature *signatures = msv_workspace_take(work, count, sizeof *signatures);
    load->shares.list = msv_workspace_take(work, side->channel_count, sizeof(msv_share));
    if (!signatures || !load->shares.list)
        return;
    for (size_t i = 0; i < count; i++)
        signatures[i] = signature_of(plan->forms->layouts[MSV_SEND_SIDE][i]);
    for (size_t i = 0; i < side->channel_count; i++)
        msv_shares_add(&load->shares, side->channels[i].peer, side->channels[i].count * sizeof *signatures);
    load->data = msv_region_of(signatures, count * sizeof *signatures, msv_type_of(signature));
}

void msv_plan_compare_ends(msv_workspace *work, const msv_plan *plan) {
    msv_load load = msv_no_load();
    if (plan)
        write_signatures(work, plan, &load);
    msv_vec(signature) signatures = {0};
    msv_shares arrived;
    msv_sparse_step(work, &load, msv_into(&signatures), &arrived, NULL);
    if (plan)
        compare_channels(work->call, plan, signatures.data, arrived);
    msv_free(signatures.data);
}
