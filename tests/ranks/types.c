/* Types beside the standard ones: each is reduced as the number that it is, or travels as its bytes. */
#include "support/ranks.h"

#include <string.h>
#if MSV_HAVE_MPI
#include <missive/mpi.h>
#endif

static void assert_type(msv_buffer buffer, msv_kind kind, size_t size) {
    assert_int_equal(buffer.kind, kind);
    assert_int_equal(buffer.size, size);
}

/* With Clang these are the C library's typedefs. */
#define REDUCES_AS_REAL(T)                                           \
    do {                                                             \
        __extension__ typedef T real;                                \
        real mine = (real)(1.75 + me);                               \
        assert_true(msv_sum(world, (real)1.75) == 1.75 * ranks);     \
        assert_true((double)msv_min(world, mine) == 1.75);           \
        msv_allreduce(world, msv_one(mine), msv_one(mine), MSV_MAX); \
        assert_true((double)mine == 0.75 + ranks);                   \
    } while (0)

static void interchange_types_are_reals(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int ranks = msv_size(world);
    REDUCES_AS_REAL(_Float32);
    REDUCES_AS_REAL(_Float64);
    REDUCES_AS_REAL(_Float32x);
    REDUCES_AS_REAL(_Float64x);
#ifndef __clang__
    __extension__ const _Float32 _Complex wave = __builtin_complex((_Float32)0.5, (_Float32)1.5);
    assert_type(msv_one(wave), MSV_KIND_COMPLEX, 2 * sizeof(float));
    assert_true(msv_sum(world, wave) == __builtin_complex(0.5 * ranks, 1.5 * ranks));
#endif
}

static void bit_fields_and_enums_are_integers(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int ranks = msv_size(world);
    const struct {
        unsigned small : 3;
        int negative : 5;
        __extension__ uint64_t large : 40;
    } bits = {7, -9, (uint64_t)1 << 39};
    const enum { LOW = -2, HIGH = 5 } level = msv_rank(world) ? HIGH : LOW;
    assert_int_equal(msv_sum(world, bits.small), 7 * ranks);
    assert_int_equal(msv_sum(world, bits.large), (uint64_t)ranks << 39);
    assert_int_equal(msv_min(world, bits.negative), -9);
    assert_int_equal(msv_max(world, bits.large), (uint64_t)1 << 39);
    assert_true(msv_all(world, bits.small) && msv_any(world, state));
    assert_int_equal(msv_min(world, level), LOW);
    assert_int_equal(msv_sum(world, msv_max(world, level) + 2), ranks > 1 ? 7 * ranks : 0);
    assert_int_equal(msv_ints(bits.small, level, true, sizeof bits, 'a').count, 5);
}

static void other_formats_travel_but_are_not_reduced(void **state) {
    (void)state;
    __extension__ typedef __int128 huge;
    typedef float lanes __attribute__((vector_size(16)));
    msv_comm *comm = msv_dup(test_world());
    msv_on_error(comm, MSV_ERRORS_RETURN);
    huge value = msv_rank(comm) ? 0 : (huge)1 << 70;
    msv_bcast(comm, msv_one(value));
    assert_true(value == (huge)1 << 70);
    if (collectives_are_checked())
        assert_int_equal(msv_allreduce(comm, msv_one(value), msv_one(value), MSV_SUM).error, MSV_ERR_TYPE);
    assert_type(msv_value((lanes){0}), MSV_KIND_OPAQUE, 16);
#ifdef __x86_64__
    assert_type(msv_value((__float128)1), MSV_KIND_OPAQUE, 16);
#endif
    msv_comm_free(comm);
}

static void arrays_of_any_shape_are_elements(void **state) {
    (void)state;
    const size_t length = (size_t)msv_size(test_world());
    double rows[2][length][length];
    static const char deep[2][2][2][2][2][2];
    const union { double axes[3]; } points[2] = {0};
    assert_type(msv_span(rows, 2), MSV_KIND_OPAQUE, sizeof rows[0]);
    assert_type(msv_one(deep), MSV_KIND_OPAQUE, sizeof deep);
    assert_type(msv_span(points, 2), MSV_KIND_OPAQUE, sizeof points[0]);
}

static void a_partial_element_is_not_counted_away(void **state) {
    (void)state;
    const msv_status status = {.count = 5, .bytes = 5 * sizeof(float)};
    assert_int_equal(msv_count_as(short, status), 10);
    assert_int_equal(msv_count_as(double, (msv_status){0}), 0);
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    assert_int_equal(msv_count_as(double, status), 0);
    assert_non_null(strstr(msv_error_text(NULL), "20 bytes are no whole number of 8-byte elements"));
#if MSV_HAVE_MPI
    const MPI_Status raw = msv_status_to_mpi(status);
    const msv_status back = msv_status_from_mpi(double, &raw);
    assert_true(back.error == MSV_ERR_TYPE && back.count == 0 && back.bytes == status.bytes);
#endif
    msv_error_clear(NULL);
}

RANK_TESTS(types, cmocka_unit_test(a_partial_element_is_not_counted_away),
           cmocka_unit_test(interchange_types_are_reals), cmocka_unit_test(bit_fields_and_enums_are_integers),
           cmocka_unit_test(other_formats_travel_but_are_not_reduced),
           cmocka_unit_test(arrays_of_any_shape_are_elements));
