/* Every reduction kernel, at every instruction set, against one plain reference. */
#include "data/reduce/reduce.h"
#include "base/compiler.h"
#include "support/test.h"

#include <complex.h>
#include <math.h>

enum { MAX = 150, WIDEST = 32, GUARD = 0xa5 };

#define TYPE(id, c_type, kind) {sizeof(c_type), kind, 0},
static const msv_type types[] = {MSV_SCALAR_TYPES(TYPE){1, MSV_KIND_BYTES, 0}};

static bool is_floating(msv_type type) {
    return type.kind == MSV_KIND_REAL || type.kind == MSV_KIND_COMPLEX;
}

static bool is_pair(msv_op op) {
    return op == MSV_MINLOC || op == MSV_MAXLOC;
}

static size_t stride_of(msv_op op, msv_type type) {
    return is_pair(op) ? msv_pair_size(type) : type.size;
}

static bool suits(msv_op op, msv_type type) {
    const bool is_whole = msv_type_is_integer(type) || type.kind == MSV_KIND_BOOL;
    if (op == MSV_SUM || op == MSV_PROD)
        return msv_type_is_integer(type) || is_floating(type);
    if (op == MSV_MIN || op == MSV_MAX || is_pair(op))
        return is_whole || type.kind == MSV_KIND_REAL;
    return is_whole || (op >= MSV_BAND && type.kind == MSV_KIND_BYTES);
}

/* An element in the widest form of its kind. Signed integers are sign-extended. */
typedef struct value {
    uint64_t whole;
    long double _Complex number;
    int64_t owner;
} value;

#define WHOLE_TYPES(X) MSV_SIGNED_TYPES(X) MSV_UNSIGNED_TYPES(X)
#define FLOATING_TYPES(X) MSV_REAL_TYPES(X) MSV_COMPLEX_TYPES(X)

static value load(msv_op op, msv_type type, const char *at) {
    value loaded = {.whole = type.kind == MSV_KIND_BOOL ? *at != 0 : (uint8_t)*at};
#define LOAD(member, c_type, of_kind)                            \
    if (type.kind == (of_kind) && type.size == sizeof(c_type)) { \
        c_type x;                                                \
        memcpy(&x, at, sizeof x);                                \
        loaded.member = (__typeof__(loaded.member))x;            \
    }
#define LOAD_WHOLE(id, ...) LOAD(whole, __VA_ARGS__)
#define LOAD_NUMBER(id, ...) LOAD(number, __VA_ARGS__)
    WHOLE_TYPES(LOAD_WHOLE) // NOLINT(bugprone-signed-char-misuse,cert-str34-c): int8_t is a number
    FLOATING_TYPES(LOAD_NUMBER)
    if (is_pair(op))
        memcpy(&loaded.owner, at + msv_pair_size(type) / 2, sizeof loaded.owner);
    return loaded;
}

static void store(msv_op op, msv_type type, char *at, value stored) {
    *at = (char)stored.whole;
#define STORE(member, c_type, of_kind)                         \
    if (type.kind == (of_kind) && type.size == sizeof(c_type)) \
        memcpy(at, &(c_type){(c_type)stored.member}, sizeof(c_type));
#define STORE_WHOLE(id, ...) STORE(whole, __VA_ARGS__)
#define STORE_NUMBER(id, ...) STORE(number, __VA_ARGS__)
    WHOLE_TYPES(STORE_WHOLE)
    FLOATING_TYPES(STORE_NUMBER)
    if (is_pair(op))
        memcpy(at + msv_pair_size(type) / 2, &stored.owner, sizeof stored.owner);
}

/* Sums and products of these are exact in every type, so the reference may use long double. */
static long double small_number(void) {
    return ((long double)test_below(2001) - 1000) / 8;
}

static value random_value(msv_type type) {
    const uint64_t sign = (uint64_t)1 << (8 * msv_min_size(type.size, 8) - 1);
    const uint64_t wholes[] = {0, 0, 1, UINT64_MAX, sign, sign - 1, test_random(), test_random()};
    const long double reals[] = {0.0L, -0.0L, NAN, -NAN, INFINITY, -INFINITY, 1, -1};
    value drawn = {wholes[test_below(MSV_LENGTH(wholes))], small_number(), (int64_t)test_below(5) - 2};
    if (type.kind == MSV_KIND_COMPLEX)
        drawn.number += small_number() * (long double _Complex)I;
    else if (test_below(2))
        drawn.number = reals[test_below(MSV_LENGTH(reals))];
    return drawn;
}

/* Whether `a` strictly beats `b`. */
static bool beats(bool is_min, msv_type type, value a, value b) {
    const value low = is_min ? a : b;
    const value high = is_min ? b : a;
    if (type.kind == MSV_KIND_SIGNED)
        return (int64_t)low.whole < (int64_t)high.whole;
    if (type.kind != MSV_KIND_REAL)
        return low.whole < high.whole;
    if (isnan(creall(a.number)) || isnan(creall(b.number)))
        return !isnan(creall(b.number));
    if (creall(a.number) == 0 && creall(b.number) == 0)
        return signbit(creall(low.number)) && !signbit(creall(high.number));
    return creall(low.number) < creall(high.number);
}

static value reference(msv_op op, msv_type type, value a, value b) {
    const bool is_min = op == MSV_MIN || op == MSV_MINLOC;
    switch (op) {
    case MSV_SUM:
        return (value){a.whole + b.whole, a.number + b.number, 0};
    case MSV_PROD:
        if (type.kind == MSV_KIND_REAL)
            return (value){.number = creall(a.number) * creall(b.number)};
        return (value){a.whole * b.whole, a.number * b.number, 0};
    case MSV_LAND:
        return (value){.whole = a.whole && b.whole};
    case MSV_LOR:
        return (value){.whole = a.whole || b.whole};
    case MSV_LXOR:
        return (value){.whole = !a.whole != !b.whole};
    case MSV_BAND:
        return (value){.whole = a.whole & b.whole};
    case MSV_BOR:
        return (value){.whole = a.whole | b.whole};
    case MSV_BXOR:
        return (value){.whole = a.whole ^ b.whole};
    default:
        return beats(is_min, type, a, b) || (!beats(is_min, type, b, a) && a.owner < b.owner) ? a : b;
    }
}

static bool same_real(long double a, long double b) {
    return !signbit(a) == !signbit(b) && (a == b || (isnan(a) && isnan(b)));
}

static void check_element(msv_op op, msv_type type, const char *at, value expected) {
    char room[WIDEST];
    if (isnan(creall(expected.number)))
        expected.number = NAN;
    store(op, type, room, expected);
    expected = load(op, type, room);
    const value got = load(op, type, at);
    const bool right = is_floating(type) ? same_real(creall(got.number), creall(expected.number)) &&
                                               cimagl(got.number) == cimagl(expected.number)
                                         : got.whole == expected.whole;
    if (!right || got.owner != expected.owner || (type.kind == MSV_KIND_BOOL && (uint8_t)*at > 1))
        fail_msg("%s of %s is wrong", msv_op_name(op), msv_type_name(type).text);
}

static void check_kernel(msv_op op, msv_type type, size_t count) {
    static _Alignas(64) char rooms[4][(MAX + 2) * WIDEST];
    const size_t size = stride_of(op, type);
    const size_t bytes = count * size;
    char *left = rooms[0] + size;
    char *right = rooms[1];
    char *expected = rooms[2];
    char *out = rooms[3] + size;
    test_fill(left, bytes, 1);
    test_fill(right, bytes, 2);
    for (size_t at = 0; at < bytes; at += size) {
        store(op, type, left + at, random_value(type));
        store(op, type, right + at, random_value(type));
    }
    msv_kernel_with(MSV_SIMD_PORTABLE, op, type)(expected, left, right, count);
    for (size_t at = 0; at < bytes; at += size)
        check_element(op, type, expected + at,
                      reference(op, type, load(op, type, left + at), load(op, type, right + at)));

    for (msv_simd simd = MSV_SIMD_PORTABLE; simd <= msv_cpu_simd(); simd++) {
        msv_kernel *kernel = msv_kernel_with(simd, op, type);
        memset(rooms[3], GUARD, sizeof rooms[3]);
        kernel(out, right, left, count);
        assert_memory_equal(out, expected, bytes);
        kernel(out, memcpy(out, left, bytes), right, count);
        assert_memory_equal(out, expected, bytes);
        kernel(out, left, memcpy(out, right, bytes), count);
        assert_memory_equal(out, expected, bytes);
        assert_true((uint8_t)out[-1] == GUARD && (uint8_t)out[bytes] == GUARD);
    }
}

static void kernels_match_the_reference(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 33, 64, 67, 127, MAX};
    for (msv_op op = MSV_SUM; op < MSV_CUSTOM; op++)
        for (size_t t = 0; t < MSV_LENGTH(types); t++) {
            assert_int_equal(msv_kernel_for(op, types[t]) != NULL, suits(op, types[t]));
            for (size_t c = 0; c < MSV_LENGTH(counts) && suits(op, types[t]); c++)
                check_kernel(op, types[t], counts[c]);
        }
}

static void check_identity(msv_op op, msv_type type) {
    enum { COUNT = 37 };
    char identities[COUNT * WIDEST + 1];
    char element[WIDEST] = {0};
    memset(identities, GUARD, sizeof identities);
    msv_fill_identity(op, type, identities, COUNT);
    assert_int_equal((uint8_t)identities[COUNT * stride_of(op, type)], GUARD);
    for (size_t i = 0; i < COUNT; i++) {
        const value identity = load(op, type, identities + i * stride_of(op, type));
        assert_int_equal(identity.owner, is_pair(op) ? -1 : 0);
        store(op, type, element, random_value(type));
        const value x = load(op, type, element);
        const value got = reference(op, type, identity, x);
        if (op >= MSV_LAND && op <= MSV_LXOR)
            assert_int_equal(got.whole, x.whole != 0);
        else if (!is_floating(type))
            assert_int_equal(got.whole, x.whole);
        else
            assert_true(got.number == x.number || isnan(creall(x.number)));
    }
}

static void identities_change_nothing(void **state) {
    (void)state;
    for (msv_op op = MSV_SUM; op < MSV_CUSTOM; op++)
        for (size_t t = 0; t < MSV_LENGTH(types); t++)
            if (suits(op, types[t]))
                check_identity(op, types[t]);
}

static void every_nan_gives_the_same_bits(void **state) {
    (void)state;
    const uint64_t nans[2] = {0xfff8000000000123, 0x7ff0000000000001};
    const double expected = NAN;
    for (msv_op op = MSV_SUM; op <= MSV_MAX; op++) {
        double got = 0;
        msv_kernel_for(op, msv_type_of(double))(&got, &nans[0], &nans[1], 1);
        assert_memory_equal(&got, &expected, sizeof got);
    }
}

static void refuses_what_has_no_kernel(void **state) {
    (void)state;
    assert_null(msv_kernel_for(MSV_CUSTOM, msv_type_of(int)));
    assert_null(msv_kernel_for((msv_op)0, msv_type_of(int)));
    assert_null(msv_kernel_for((msv_op)-1, msv_type_of(int)));
    assert_null(msv_kernel_for(MSV_BOR, msv_type_make(MSV_KIND_OPAQUE, 8)));
    assert_null(msv_kernel_for(MSV_SUM, msv_type_make(MSV_KIND_SIGNED, 3)));
    assert_null(msv_kernel_for(MSV_SUM, msv_type_make(MSV_KIND_REAL, 4096)));
    assert_null(msv_kernel_for(MSV_SUM, msv_type_make((msv_kind)7, 4)));
    assert_null(msv_op_name((msv_op)0));
    assert_null(msv_op_name((msv_op)(MSV_CUSTOM + 1)));
    assert_string_equal(msv_op_name(MSV_CUSTOM), "custom");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_match_the_reference), cmocka_unit_test(identities_change_nothing),
        cmocka_unit_test(every_nan_gives_the_same_bits), cmocka_unit_test(refuses_what_has_no_kernel)};
    test_seed(1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
