#include "dropin/groups/plain.h"

enum { LONG = 5000 };

static void sums_reach_those_that_ask(void **state) {
    (void)state;
    static long out[MAX_RANKS * LONG], in[MAX_RANKS * LONG];
    const int me = rank_in(WORLD);
    const int ranks = size_of(WORLD);
    for (int round = 0; round < 6 * 2 * 2 * 2; round++) {
        const int what = round % 6;
        const bool starts = round / 6 % 2;
        const bool in_place = round / 12 % 2 && (what != 0 || me == 0);
        const int count = round / 24 ? LONG : 3;
        int counts[MAX_RANKS];
        for (int i = 0; i < ranks * count; i++) {
            counts[i % ranks] = count;
            out[i] = (long)(me + 1) * (i + 1);
            in[i] = in_place ? out[i] : -1;
        }
        const void *from = in_place ? MPI_IN_PLACE : out;
        MPI_Request request = MPI_REQUEST_NULL;
#define CALL(blocking, started, ...) \
    (starts ? started(from, in, __VA_ARGS__, WORLD, &request) : blocking(from, in, __VA_ARGS__, WORLD))
        /* clang-format off */
        switch (what) {
        case 0: CALL(MPI_Reduce, MPI_Ireduce, count, MPI_LONG, MPI_SUM, 0); break;
        case 1: CALL(MPI_Allreduce, MPI_Iallreduce, count, MPI_LONG, MPI_SUM); break;
        case 2: CALL(MPI_Scan, MPI_Iscan, count, MPI_LONG, MPI_SUM); break;
        case 3: CALL(MPI_Exscan, MPI_Iexscan, count, MPI_LONG, MPI_SUM); break;
        case 4: CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, count, MPI_LONG, MPI_SUM); break;
        default: CALL(MPI_Reduce_scatter, MPI_Ireduce_scatter, counts, MPI_LONG, MPI_SUM);
        }
        /* clang-format on */
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        const long terms = what == 2 ? me + 1 : what == 3 ? me : ranks;
        const bool is_left_alone = (what == 0 && me != 0) || terms == 0;
        for (int i = 0; i < count; i++)
            assert_int_equal(in[i], !is_left_alone
                                        ? terms * (terms + 1) / 2 * (i + 1 + (what >= 4 ? me * count : 0))
                                    : in_place ? out[i]
                                               : -1);
    }
}

static void pairs_keep_the_lowest_index_of_a_tie(void **state) {
    (void)state;
    static struct {
        double value;
        int index;
    } pairs[LONG];
    const int me = rank_in(WORLD);
    const int last = size_of(WORLD) - 1;
    for (int count = 1; count <= LONG; count += LONG - 1) {
        for (int i = 0; i < count; i++) {
            pairs[i].value = i % 2 ? 4 : me;
            pairs[i].index = 100 - me;
        }
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, pairs, count, MPI_DOUBLE_INT, MPI_MINLOC, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++)
            assert_true(pairs[i].value == (i % 2 ? 4 : 0) && pairs[i].index == (i % 2 ? 100 - last : 100));
    }
    float best[2] = {0};
    MPI_Allreduce((float[]){(float)me, (float)-me}, best, 1, MPI_2REAL, MPI_MAXLOC, WORLD);
    assert_true(best[0] == (float)last && best[1] == (float)-last);
}

static MPI_Datatype seen;

/* Appends decimal digits, which is associative and does not commute. */
static void append(void *in, void *in_out, int *count, MPI_Datatype *type) {
    const int step = *type == MPI_INT ? 1 : 2;
    seen = *type;
    for (int i = 0; i < *count * step; i += step) {
        int shift = 1;
        while (shift <= ((int *)in_out)[i])
            shift *= 10;
        ((int *)in_out)[i] += ((int *)in)[i] * shift;
    }
}

static void the_programs_operator_sees_its_datatype_in_rank_order(void **state) {
    (void)state;
    static int out[2 * LONG], in[2 * LONG];
    MPI_Datatype types[] = {MPI_INT, spaced_int(), deep_spaced_int()};
    MPI_Op op;
    MPI_Op_create(append, 0, &op);
    int digits = 0;
    for (int rank = 0; rank < size_of(WORLD); rank++)
        digits = 10 * digits + rank + 1;
    for (int round = 0; round < 3 * 3; round++) {
        const int count = round < 3 ? 2 : LONG;
        const int step = round % 3 ? 2 : 1;
        MPI_Request request = MPI_REQUEST_NULL;
        seen = types[round % 3];
        for (int i = 0; i < 2 * LONG; i++) {
            out[i] = rank_in(WORLD) + 1;
            in[i] = -1;
        }
        if (round < 6)
            MPI_Allreduce(out, in, count, types[round % 3], op, WORLD);
        else
            MPI_Iallreduce(out, in, count, types[round % 3], op, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        assert_true(seen == types[round % 3]);
        for (int i = 0; i < count * step; i++)
            assert_int_equal(in[i], i % step ? -1 : digits);
    }
    MPI_Op_free(&op);
    MPI_Type_free(&types[1]);
    MPI_Type_free(&types[2]);
}

static void one_truth_alone_keeps_its_value(void **state) {
    (void)state;
    int truth = 0;
    MPI_Scan(&(int){5}, &truth, 1, MPI_INT, MPI_LAND, WORLD);
    assert_int_equal(truth, rank_in(WORLD) ? 1 : 5);
}

RANK_TESTS(reductions, cmocka_unit_test(sums_reach_those_that_ask),
           cmocka_unit_test(pairs_keep_the_lowest_index_of_a_tie),
           cmocka_unit_test(the_programs_operator_sees_its_datatype_in_rank_order),
           cmocka_unit_test(one_truth_alone_keeps_its_value));
