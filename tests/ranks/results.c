/* Small calls as a program writes them, with known answers. Many are ones that MPI libraries get wrong. */
#include "support/ranks.h"
#include "support/trials.h"

#include <complex.h>
#include <float.h>
#include <math.h>

enum { LONGEST = 67 };
static const size_t lengths[] = {1, 64, LONGEST};

/* The first so many ranks; NULL on the others, and on all if the job is smaller. */
static msv_comm *first_ranks(int ranks) {
    msv_comm *world = test_world();
    return msv_split(world, msv_size(world) >= ranks && msv_rank(world) < ranks ? 0 : MSV_NOBODY);
}

#define CHECK_UNSIGNED_ORDER(T)                                                              \
    do {                                                                                     \
        const T mine = msv_rank(pair) ? (T)-1 : 0;                                           \
        assert_true(msv_min(pair, mine) == 0 && msv_max(pair, mine) == (T)-1);               \
        static T many[5000], min[5000], max[5000];                                           \
        memset(many, (int)(mine & 0xff), sizeof many);                                       \
        msv_allreduce(pair, msv_span(many, 5000), msv_span(min, 5000), MSV_MIN);             \
        msv_allreduce(pair, msv_span(many, 5000), msv_span(max, 5000), MSV_MAX);             \
        assert_true(min[0] == 0 && min[4999] == 0 && max[0] == (T)-1 && max[4999] == (T)-1); \
    } while (0)

static void unsigned_compares_as_unsigned(void **state) {
    (void)state;
    msv_comm *pair = first_ranks(2);
    if (!pair)
        return;
    CHECK_UNSIGNED_ORDER(unsigned char);
    CHECK_UNSIGNED_ORDER(unsigned short);
    CHECK_UNSIGNED_ORDER(unsigned);
    CHECK_UNSIGNED_ORDER(unsigned long);
    CHECK_UNSIGNED_ORDER(unsigned long long);
    CHECK_UNSIGNED_ORDER(size_t);
    msv_comm_free(pair);
}

static void narrow_sums_wrap(void **state) {
    (void)state;
    msv_comm *pair = first_ranks(2);
    for (size_t k = 0; pair && k < LENGTH_OF(lengths); k++) {
        uint8_t bytes[LONGEST];
        uint16_t shorts[LONGEST];
        for (size_t i = 0; i < lengths[k]; i++) {
            bytes[i] = msv_rank(pair) ? 100 : 200;
            shorts[i] = 40000;
        }
        msv_allreduce(pair, msv_span(bytes, lengths[k]), msv_span(bytes, lengths[k]), MSV_SUM);
        msv_allreduce(pair, msv_span(shorts, lengths[k]), msv_span(shorts, lengths[k]), MSV_SUM);
        for (size_t i = 0; i < lengths[k]; i++)
            assert_true(bytes[i] == 44 && shorts[i] == 14464);
    }
    msv_comm_free(pair);
}

static void nan_wins_from_any_rank(void **state) {
    (void)state;
    msv_comm *world = test_world();
    for (int holder = 0; holder < msv_size(world); holder++)
        for (size_t length = 1; length <= LONGEST; length += LONGEST - 1) {
            double mine[LONGEST], min[LONGEST] = {0}, max[LONGEST] = {0};
            for (size_t i = 0; i < length; i++)
                mine[i] = msv_rank(world) == holder ? (double)NAN : msv_rank(world);
            msv_allreduce(world, msv_span(mine, length), msv_span(min, length), MSV_MIN);
            msv_allreduce(world, msv_span(mine, length), msv_span(max, length), MSV_MAX);
            for (size_t i = 0; i < length; i++)
                assert_true(isnan(min[i]) && isnan(max[i]));
        }
}

static void minus_zero_is_below_zero(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const bool is_last = msv_rank(world) == msv_size(world) - 1;
    assert_true(signbit(msv_min(world, is_last ? -0.0 : 0.0)));
    assert_false(signbit(msv_max(world, is_last ? 0.0F : -0.0F)));
}

static void inexact_sums_have_the_same_bits_everywhere(void **state) {
    (void)state;
    msv_comm *world = test_world();
    static const double awkward[] = {1e16, 1, -1e16, 1};
    static const size_t counts[] = {1, 5, 300, 9000, 70000};
    static double mine[70000], total[70000], again[70000];
    for (size_t k = 0; k < LENGTH_OF(counts); k++) {
        const size_t count = counts[k];
        for (size_t i = 0; i < count; i++)
            mine[i] = awkward[(msv_rank(world) + i) % 4] + (double)i / 3;
        msv_allreduce(world, msv_span(mine, count), msv_span(total, count), MSV_SUM);
        msv_allreduce(world, msv_span(mine, count), msv_span(again, count), MSV_SUM);
        assert_true(memcmp(total, again, count * sizeof *total) == 0);
        msv_bcast(world, msv_span(again, count));
        assert_true(memcmp(total, again, count * sizeof *total) == 0);
    }
}

static void scalar_sums_are_wide(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int64_t ranks = msv_size(world);
    assert_true(msv_sum(world, 2000000000) == 2000000000 * ranks);
    assert_true(msv_sum(world, -2000000000) == -2000000000 * ranks);
    assert_true(msv_sum(world, UINT32_MAX) == UINT32_MAX * (uint64_t)ranks);
    assert_true(msv_sum(world, (uint8_t)200) == 200 * (uint64_t)ranks);
    assert_true(msv_sum(world, (bool)true) == ranks);
    assert_true(msv_sum(world, 0.5F) == 0.5F * (float)ranks);
    assert_true(msv_sum(world, 0.25L) == 0.25L * (long double)ranks);
    assert_true(msv_sum(world, 1.0 - 2.0 * (double complex)I) ==
                (double)ranks * (1.0 - 2.0 * (double complex)I));
    assert_true(msv_min(world, (short)(-msv_rank(world))) == 1 - ranks);
    assert_true(msv_max(world, (char)msv_rank(world)) == ranks - 1);
}

static void all_and_any(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const bool first = msv_rank(world) == 0;
    assert_int_equal(msv_all(world, first), msv_size(world) == 1);
    assert_true(msv_any(world, first));
    assert_true(msv_all(world, 256 + msv_rank(world)));
    assert_false(msv_any(world, 0.0));

    struct {
        uint8_t before[7];
        bool all, any;
        uint8_t after[7];
    } flags = {"before", true, false, "after."};
    msv_allreduce(world, msv_one(first), msv_one(flags.all), MSV_LAND);
    msv_allreduce(world, msv_one(first), msv_one(flags.any), MSV_LOR);
    assert_true(flags.all == (msv_size(world) == 1) && flags.any);
    assert_memory_equal(flags.before, "before", 7);
    assert_memory_equal(flags.after, "after.", 7);
}

static void ties_go_to_the_lowest_owner(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int last = msv_size(world) - 1;
    const long double mine[] = {7, me < last / 2 ? 1 : 0, -me};
    long double min[3] = {0};
    int owners[3] = {0};
    msv_allreduce(world, msv_span(mine, 3), msv_span(min, 3), MSV_MINLOC, .owners = msv_span(owners, 3));
    assert_true(min[0] == 7 && min[1] == 0 && min[2] == -last);
    assert_true(owners[0] == 0 && owners[1] == last / 2 && owners[2] == last);

    int max = 0;
    int64_t cell = 0;
    msv_allreduce(world, msv_value(3), msv_one(max), MSV_MAXLOC, .index = msv_value(INT64_C(5000000000) - me),
                  .owners = msv_one(cell));
    assert_true(max == 3 && cell == INT64_C(5000000000) - last);
}

static void exclusive_scans_start_from_the_identity(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    int sum = -1;
    int min = -1;
    double real = -1;
    msv_exscan(world, msv_value(5 + 2 * me), msv_one(sum), MSV_SUM);
    msv_exscan(world, msv_value(5 + 2 * me), msv_one(min), MSV_MIN);
    msv_exscan(world, msv_value(5.0 + 2 * me), msv_one(real), MSV_MIN);
    assert_int_equal(sum, me * (me + 4));
    assert_int_equal(min, me ? 5 : INT_MAX);
    assert_true(me ? real == 5 : real >= DBL_MAX);
}

static void reduces_in_place_to_each_root(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int ranks = msv_size(world);
    for (int root = 0; root < ranks; root++) {
        double part[1024];
        for (int i = 0; i < 1024; i++)
            part[i] = i + msv_rank(world);
        msv_reduce(world, msv_span(part, 1024), msv_span(part, 1024), MSV_SUM, .root = root);
        for (int i = 0; i < 1024; i++)
            assert_true(2 * part[i] ==
                        (root == msv_rank(world) ? ranks * (2 * i + ranks - 1) : 2 * (i + msv_rank(world))));
    }
}

static void empty_parts_may_be_null(void **state) {
    (void)state;
    msv_comm *trio = first_ranks(3);
    if (!trio)
        return;
    const int *const parts[] = {(const int[]){1, 2, 3}, NULL, (const int[]){4, 5}};
    const int counts[] = {3, 0, 2};
    msv_vec(int) all = {0};
    assert_int_equal(msv_allgatherv(trio, msv_span(parts[1], 0), msv_into(&all)).count, 0);
    assert_int_equal(msv_allgatherv(trio, MSV_NONE, msv_span((int *)NULL, 0)).count, 0);
    const int me = msv_rank(trio);
    assert_int_equal(msv_allgatherv(trio, msv_span(parts[me], counts[me]), msv_into(&all)).count, 5);
    assert_int_equal(all.len, 5);
    assert_memory_equal(all.data, ((const int[]){1, 2, 3, 4, 5}), 5 * sizeof(int));
    msv_allgatherv(trio, msv_span(parts[1], 0), msv_into(&all));
    assert_int_equal(all.len, 0);
    msv_vec_free(&all);
    msv_comm_free(trio);
}

static void padded_structs_keep_their_stride(void **state) {
    (void)state;
    msv_comm *world = test_world();
    typedef struct {
        double weight;
        char letter;
    } item;
    item mine[3];
    memset(mine, 0, sizeof mine);
    for (int i = 0; i < 3; i++)
        mine[i] = (item){3 * msv_rank(world) + i, (char)('a' + i)};
    msv_vec(item) all = {0};
    msv_allgather(world, msv_span(mine, 3), msv_into(&all));
    assert_int_equal(all.len, 3 * msv_size(world));
    for (size_t i = 0; i < all.len; i++)
        assert_true(all.data[i].weight == (double)i && all.data[i].letter == (char)('a' + i % 3));
    msv_vec_free(&all);
}

static void three_vectors_are_summed_as_doubles(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const double ranks = msv_size(world);
    typedef struct {
        double x, y, z;
    } force;
    force total = {0};
    msv_request *pending = msv_iallreduce(world, msv_as(double, msv_value((force){1, 2, 3})),
                                          msv_as(double, msv_one(total)), MSV_SUM);
    assert_int_equal(msv_wait(&pending).count, 3);
    assert_true(total.x == ranks && total.y == 2 * ranks && total.z == 3 * ranks);

    const double rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
    msv_vec(force) totals = {0};
    msv_allreduce(world, msv_as(double, msv_span(rows, 2)), msv_as(double, msv_append(&totals)), MSV_SUM);
    msv_allreduce(world, msv_as(double, msv_span(rows, 2)), msv_as(double, msv_append(&totals)), MSV_MAX);
    assert_int_equal(totals.len, 4);
    assert_true(totals.data[1].z == 6 * ranks && totals.data[2].x == 1 && totals.data[3].z == 6);
    msv_vec_free(&totals);
}

static void types_match_by_kind_and_size(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const bool is_root = msv_rank(world) == 0;
    long long wide = 42;
    int64_t same = 0;
    msv_bcast(world, is_root ? msv_one(wide) : msv_one(same));
    assert_int_equal(is_root ? wide : same, 42);

    float row[3] = {1, 2, 3};
    struct {
        float x, y, z;
    } point = {0};
    msv_bcast(world, is_root ? msv_one(row) : msv_one(point));
    assert_true(is_root || (point.x == 1 && point.z == 3));
}

static void broadcasts_strings(void **state) {
    (void)state;
    msv_comm *world = test_world();
    static char long_text[100000];
    memset(long_text, 'x', sizeof long_text - 1);
    const char *const texts[] = {"", "100% \"text\" %s\n", long_text};
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        const int root = (int)i % msv_size(world);
        char *copy = msv_bcast_string(world, msv_rank(world) == root ? texts[i] : NULL, .root = root);
        assert_non_null(copy);
        assert_true(copy != texts[i] && strcmp(copy, texts[i]) == 0);
        msv_free(copy);
    }
}

static void displacements_count_from_the_old_end_of_a_vector(void **state) {
    (void)state;
    msv_comm *world = test_world();
    msv_vec(int) all = {0}, starts = {0};
    msv_vec_push(&all, -1);
    msv_allgatherv(world, msv_value(msv_rank(world)), msv_append(&all), .recv_displs_out = msv_into(&starts));
    assert_int_equal(starts.len, msv_size(world));
    assert_int_equal(all.data[0], -1);
    for (int rank = 0; rank < msv_size(world); rank++)
        assert_int_equal(all.data[1 + starts.data[rank]], rank);
    msv_vec_free(&all);
    msv_vec_free(&starts);
}

static void arguments_are_evaluated_once(void **state) {
    (void)state;
    msv_comm *const comms[] = {test_world(), test_world()};
    int values[2] = {1, 2};
    int comm = 0, index = 0, count = 1, root = 0, value = 1;
    msv_bcast(comms[comm++], msv_span(&values[index++], count++), .root = root++);
    assert_true(comm == 1 && index == 1 && count == 2 && root == 1);
    assert_int_equal(msv_max(comms[comm++], value++), 1);
    // NOLINTNEXTLINE(bugprone-macro-repeated-side-effects): that they are not repeated is the test
    msv_allreduce(test_world(), msv_value(value++), msv_one(values[index++]), MSV_MAX);
    assert_true(comm == 2 && value == 3 && index == 2 && values[1] == 2);
}

static void a_thousand_reductions_back_to_back(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int ranks = msv_size(world);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(msv_sum(world, i * msv_rank(world)), i * ranks * (ranks - 1) / 2);
}

RANK_TESTS(results, cmocka_unit_test(unsigned_compares_as_unsigned), cmocka_unit_test(narrow_sums_wrap),
           cmocka_unit_test(nan_wins_from_any_rank), cmocka_unit_test(minus_zero_is_below_zero),
           cmocka_unit_test(inexact_sums_have_the_same_bits_everywhere),
           cmocka_unit_test(scalar_sums_are_wide), cmocka_unit_test(all_and_any),
           cmocka_unit_test(ties_go_to_the_lowest_owner),
           cmocka_unit_test(exclusive_scans_start_from_the_identity),
           cmocka_unit_test(reduces_in_place_to_each_root), cmocka_unit_test(empty_parts_may_be_null),
           cmocka_unit_test(padded_structs_keep_their_stride),
           cmocka_unit_test(three_vectors_are_summed_as_doubles),
           cmocka_unit_test(types_match_by_kind_and_size), cmocka_unit_test(broadcasts_strings),
           cmocka_unit_test(displacements_count_from_the_old_end_of_a_vector),
           cmocka_unit_test(arguments_are_evaluated_once),
           cmocka_unit_test(a_thousand_reductions_back_to_back));
