#include "support/mistakes.h"

enum {
    ALL = (1 << COLLECTIVES) - 1,
    WITH_DATA = ALL & ~(1 << DO_BARRIER),
    TWO_BUFFERS = WITH_DATA & ~(1 << DO_BCAST),
    ROOTED = 1 << DO_BCAST | 1 << DO_GATHER | 1 << DO_SCATTER | 1 << DO_GATHERV | 1 << DO_SCATTERV |
             1 << DO_REDUCE,
    REDUCTIONS = ALL & ~((1 << DO_REDUCE) - 1),
    WITH_SEND_COUNTS = 1 << DO_SCATTERV | 1 << DO_ALLTOALLV,
    WITH_RECV_COUNTS = 1 << DO_GATHERV | 1 << DO_ALLGATHERV | 1 << DO_ALLTOALLV,
    WITH_COUNTS = WITH_SEND_COUNTS | WITH_RECV_COUNTS | 1 << DO_REDUCE_SCATTERV,
    CUT_EQUALLY = 1 << DO_SCATTER | 1 << DO_ALLTOALL | 1 << DO_REDUCE_SCATTER,
    ONE_COUNT = WITH_DATA & ~(WITH_COUNTS | 1 << DO_SCATTER)
};

static void root_too_high(trial *call) {
    call->root = call->ranks;
}

static void root_negative(trial *call) {
    call->root = -1;
}

static void destination_too_small(trial *call) {
    call->buffers[RECV] = operand_shrink(&call->operands[RECV], call->expected.count - 1);
}

static void destination_missing(trial *call) {
    (void)operand_shrink(&call->operands[RECV], 0);
    call->buffers[RECV] = call->buffers[COUNTS_OUT] = call->buffers[DISPLS_OUT] = MSV_NONE;
    if (!operations[call->plan.operation].reduces)
        call->buffers[RECV_COUNTS] = call->buffers[RECV_DISPLS] = MSV_NONE;
}

static void destination_const(trial *call) {
    call->buffers[RECV].read_only = true;
}

static void destination_of_floats(trial *call) {
    call->buffers[RECV] = msv_as(float, call->buffers[RECV]);
}

static msv_buffer *source_of(trial *call) {
    return &call->buffers[call->plan.operation == DO_BCAST ? RECV : SEND];
}

static void source_null(trial *call) {
    source_of(call)->data = NULL;
}

static void source_overflows(trial *call) {
    source_of(call)->count = SIZE_MAX / 2;
}

static void source_uneven(trial *call) {
    *source_of(call) = msv_as(int32_t, msv_bytes(source_of(call)->data, 3));
}

static void source_without_layout(trial *call) {
    *source_of(call) = msv_view((int32_t *)source_of(call)->data, NULL);
}

/* Two bytes on is the start of nobody's block. */
static void buffers_overlap(trial *call) {
    call->buffers[RECV].data = (char *)call->buffers[SEND].data + 2;
}

static void blocks_unequal(trial *call) {
    call->buffers[SEND].count--;
}

static void no_such_operator(trial *call) {
    call->op = (msv_op)99;
}

static void all_floats(trial *call) {
    *source_of(call) = msv_as(float, *source_of(call));
    destination_of_floats(call);
}

static void bitwise_on_floats(trial *call) {
    all_floats(call);
    call->op = MSV_BXOR;
}

static void custom_without_function(trial *call) {
    call->op = MSV_CUSTOM;
}

static void with_owners(trial_plan *plan) {
    plan->op = MSV_MINLOC;
}

static void owners_too_few(trial *call) {
    static int none[1];
    call->buffers[OWNERS] = msv_span(none, 0);
}

static void owners_of_doubles(trial *call) {
    static double owner;
    call->buffers[OWNERS] = msv_one(owner);
}

static void index_too_long(trial *call) {
    call->buffers[INDEX] = msv_span((const int8_t *)call->buffers[SEND].data, call->buffers[SEND].count + 1);
}

/* The same number for each rank, in memory that the call copies. */
static msv_buffer each_rank(const trial *call, int64_t value) {
    static int64_t values[1024];
    if ((size_t)call->ranks >= LENGTH_OF(values))
        msv_abort(1, "this test takes fewer than %zu ranks", LENGTH_OF(values));
    for (int rank = 0; rank < call->ranks; rank++)
        values[rank] = value;
    return msv_span(values, call->ranks);
}

static role counts_of(const trial *call) {
    return WITH_SEND_COUNTS & 1 << call->plan.operation ? SEND_COUNTS : RECV_COUNTS;
}

static void counts_negative(trial *call) {
    call->buffers[counts_of(call)] = each_rank(call, -5);
}

static void counts_overflow(trial *call) {
    call->buffers[counts_of(call)] = each_rank(call, INT64_MAX);
}

static void counts_too_many(trial *call) {
    call->buffers[counts_of(call)] = each_rank(call, 0);
    call->buffers[counts_of(call)].count++;
}

static void counts_of_doubles(trial *call) {
    call->buffers[counts_of(call)] = msv_as(double, each_rank(call, 0));
}

static void counts_past_source(trial *call) {
    call->buffers[counts_of(call)] = each_rank(call, (int64_t)call->buffers[SEND].count + 1);
}

static void blocks_past_source(trial *call) {
    call->buffers[SEND_DISPLS] = each_rank(call, (int64_t)call->buffers[SEND].count);
}

static void blocks_past_destination(trial *call) {
    call->buffers[RECV_DISPLS] = each_rank(call, (int64_t)call->buffers[RECV].count);
    for (int rank = 0; rank < call->ranks; rank++)
        ((int64_t *)call->buffers[RECV_DISPLS].data)[rank] *= rank + 1;
}

static void blocks_overlap(trial *call) {
    call->buffers[RECV_DISPLS] = each_rank(call, 0);
}

static void counts_untrue(trial *call) {
    call->buffers[RECV_COUNTS] = each_rank(call, 0);
}

static void counts_learnt(trial_plan *plan) {
    plan->counts_given = false;
}

static void learnt_too_small(trial *call) {
    call->buffers[RECV_COUNTS] = call->buffers[RECV_DISPLS] = MSV_NONE;
    destination_too_small(call);
}

static void no_room_for_counts(trial *call) {
    static int none[1];
    call->buffers[COUNTS_OUT] = msv_span(none, 0);
}

static void prepare_again(trial *call, trial_plan plan) {
    trial_close(call);
    trial_prepare(call, call->comm, &plan);
}

static void other_operation(trial *call) {
    trial_plan plan = call->plan;
    plan.operation = (plan.operation + 1 + dice_below(&call->own, COLLECTIVES - 1)) % COLLECTIVES;
    prepare_again(call, plan);
}

static void other_root(trial *call) {
    trial_plan plan = call->plan;
    plan.root = (plan.root + 1) % call->ranks;
    prepare_again(call, plan);
}

static void other_operator(trial *call) {
    call->op = MSV_MAX;
}

static void other_count(trial *call) {
    trial_plan plan = call->plan;
    plan.count = dice_one_in(&call->own, 2) ? plan.count + 1 : plan.count > 100 ? 0 : 9000;
    prepare_again(call, plan);
}

const mistake mistakes[] = {
    {"root_too_high", ROOTED, MSV_ERR_ARGUMENT, "root", PEERS_ARE_TOLD, 1, root_too_high, NULL},
    {"root_negative", ROOTED, MSV_ERR_ARGUMENT, "-1", PEERS_ARE_TOLD, 1, root_negative, NULL},
    {"too_small", TWO_BUFFERS, MSV_ERR_TRUNCATE, "", PEERS_MAY_SUCCEED, 1, destination_too_small, NULL},
    {"learnt_too_small", WITH_RECV_COUNTS, MSV_ERR_TRUNCATE, "", PEERS_MAY_SUCCEED, 1, learnt_too_small,
     counts_learnt},
    {"no_destination", TWO_BUFFERS, MSV_ERR_TRUNCATE, "", PEERS_MAY_SUCCEED, 1, destination_missing, NULL},
    {"const", TWO_BUFFERS, MSV_ERR_ARGUMENT, "const", PEERS_ARE_TOLD, 1, destination_const, NULL},
    {"types_differ", TWO_BUFFERS, MSV_ERR_TYPE, "float", PEERS_ARE_TOLD, 1, destination_of_floats, NULL},
    {"null", WITH_DATA, MSV_ERR_ARGUMENT, "NULL", PEERS_ARE_TOLD, 1, source_null, NULL},
    {"overflow", WITH_DATA, MSV_ERR_COUNT, "", PEERS_ARE_TOLD, 1, source_overflows, NULL},
    {"uneven", WITH_DATA, MSV_ERR_TYPE, "3 bytes", PEERS_ARE_TOLD, 1, source_uneven, NULL},
    {"no_layout", WITH_DATA, MSV_ERR_ARGUMENT, "layout", PEERS_ARE_TOLD, 1, source_without_layout, NULL},
    {"overlap", TWO_BUFFERS, MSV_ERR_OVERLAP, "overlap", PEERS_MAY_SUCCEED, 1, buffers_overlap, NULL},
    {"unequal_blocks", CUT_EQUALLY, MSV_ERR_COUNT, "", PEERS_ARE_TOLD, 2, blocks_unequal, NULL},
    {"no_such_operator", REDUCTIONS, MSV_ERR_ARGUMENT, "99", PEERS_ARE_TOLD, 1, no_such_operator, NULL},
    {"bitwise_on_floats", REDUCTIONS, MSV_ERR_TYPE, "float", PEERS_ARE_TOLD, 1, bitwise_on_floats, NULL},
    {"no_function", REDUCTIONS, MSV_ERR_ARGUMENT, "combine", PEERS_ARE_TOLD, 1, custom_without_function,
     NULL},
    {"owners_too_few", REDUCTIONS, MSV_ERR_TRUNCATE, "owners", PEERS_MAY_SUCCEED, 1, owners_too_few,
     with_owners},
    {"owners_of_doubles", REDUCTIONS, MSV_ERR_TYPE, "owners", PEERS_ARE_TOLD, 1, owners_of_doubles,
     with_owners},
    {"index_too_long", REDUCTIONS, MSV_ERR_COUNT, "index", PEERS_ARE_TOLD, 1, index_too_long, with_owners},
    {"counts_negative", WITH_COUNTS, MSV_ERR_COUNT, "-5", PEERS_MAY_SUCCEED, 1, counts_negative, NULL},
    {"counts_overflow", WITH_COUNTS, MSV_ERR_COUNT, "", PEERS_MAY_SUCCEED, 1, counts_overflow, NULL},
    {"counts_too_many", WITH_COUNTS, MSV_ERR_COUNT, "counts", PEERS_MAY_SUCCEED, 1, counts_too_many, NULL},
    {"counts_of_doubles", WITH_COUNTS, MSV_ERR_TYPE, "double", PEERS_MAY_SUCCEED, 1, counts_of_doubles, NULL},
    {"counts_past_source", WITH_SEND_COUNTS | 1 << DO_REDUCE_SCATTERV, MSV_ERR_COUNT, "", PEERS_MAY_SUCCEED,
     1, counts_past_source, NULL},
    {"blocks_past_source", WITH_SEND_COUNTS, MSV_ERR_COUNT, "", PEERS_ARE_TOLD, 1, blocks_past_source, NULL},
    {"blocks_past_destination", WITH_RECV_COUNTS, MSV_ERR_TRUNCATE, "", PEERS_MAY_SUCCEED, 1,
     blocks_past_destination, NULL},
    {"blocks_overlap", WITH_RECV_COUNTS, MSV_ERR_OVERLAP, "", PEERS_MAY_SUCCEED, 2, blocks_overlap, NULL},
    {"counts_untrue", WITH_RECV_COUNTS, MSV_ERR_COUNT, "", PEERS_MAY_SUCCEED, 1, counts_untrue, NULL},
    {"no_room_for_counts", WITH_RECV_COUNTS, MSV_ERR_TRUNCATE, "recv_counts_out", PEERS_MAY_SUCCEED, 1,
     no_room_for_counts, NULL},
    {"other_operation", ALL, MSV_ERR_MISMATCH, "disagree", PEERS_DISAGREE, 2, other_operation, NULL},
    {"other_root", ROOTED, MSV_ERR_MISMATCH, "root", PEERS_DISAGREE, 2, other_root, NULL},
    {"other_operator", REDUCTIONS, MSV_ERR_MISMATCH, "max", PEERS_DISAGREE, 2, other_operator, NULL},
    {"other_type", WITH_DATA, MSV_ERR_MISMATCH, "float", PEERS_DISAGREE, 2, all_floats, NULL},
    {"other_count", ONE_COUNT, MSV_ERR_MISMATCH, "disagree", PEERS_DISAGREE, 2, other_count, NULL}};
const size_t mistake_count = LENGTH_OF(mistakes);

void mistake_prepare(trial *call, msv_comm *comm, const mistake *what, operation in, size_t bytes,
                     uint64_t seed) {
    trial_plan plan = trial_draw(seed, in, 0, msv_size(comm));
    plan.op = MSV_SUM;
    plan.send_form = plan.recv_form = FORM_SPAN;
    plan.placing = PLACE_APART;
    plan.no_empty_blocks = plan.counts_given = true;
    trial_plan_resize(&plan, element_named("int32_t"), bytes);
    if (what->replan)
        what->replan(&plan);
    trial_prepare(call, comm, &plan);
    if (call->rank == plan.root)
        what->spoil(call);
}
