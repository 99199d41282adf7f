#include "element.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BYTE_PERIOD = 4093, ELEMENT_PERIOD = 131 };

/* clang-format off */
#define ROW(T, kind) {#T, {sizeof(T), MSV_KIND_##kind, 0}}
#define STRUCT(bytes) {"struct" #bytes, {bytes, MSV_KIND_OPAQUE, 0}}

const element elements[] = {
    ROW(int8_t, SIGNED), ROW(uint8_t, UNSIGNED), ROW(int16_t, SIGNED), ROW(uint16_t, UNSIGNED),
    ROW(int32_t, SIGNED), ROW(uint32_t, UNSIGNED), ROW(int64_t, SIGNED), ROW(uint64_t, UNSIGNED),
    ROW(bool, BOOL), ROW(float, REAL), ROW(double, REAL), ROW(long double, REAL),
    ROW(float _Complex, COMPLEX), ROW(double _Complex, COMPLEX), ROW(long double _Complex, COMPLEX),
    {"bytes", {1, MSV_KIND_BYTES, 0}},
    STRUCT(3), STRUCT(16), STRUCT(24), STRUCT(41), STRUCT(1000), STRUCT(9000), STRUCT(70001), STRUCT(600000)};
/* clang-format on */
const size_t element_count = LENGTH_OF(elements);

const element *element_named(const char *name) {
    for (size_t i = 0; i < element_count; i++)
        if (strcmp(elements[i].name, name) == 0)
            return &elements[i];
    msv_abort(EXIT_FAILURE, "the model has no element type %s", name);
}

static bool is_integer(msv_type type) {
    return type.kind == MSV_KIND_SIGNED || type.kind == MSV_KIND_UNSIGNED;
}

static uint64_t largest_integer(msv_type type) {
    if (type.kind == MSV_KIND_BOOL)
        return 1;
    return UINT64_MAX >> (64 - 8 * type.size + (type.kind == MSV_KIND_SIGNED));
}

const element *element_draw_integer(dice *source, uint64_t most, bool negative) {
    for (;;) {
        const element *what = &dice_pick(source, elements);
        if (is_integer(what->type) && most <= largest_integer(what->type) &&
            (!negative || what->type.kind == MSV_KIND_SIGNED))
            return what;
    }
}

bool element_suits(const element *what, msv_op op) {
    const msv_kind kind = what->type.kind;
    const bool integer = is_integer(what->type);
    switch (op) {
    case MSV_SUM:
    case MSV_PROD:
        return integer || kind == MSV_KIND_REAL || kind == MSV_KIND_COMPLEX;
    case MSV_MIN:
    case MSV_MAX:
    case MSV_MINLOC:
    case MSV_MAXLOC:
        return integer || kind == MSV_KIND_REAL || kind == MSV_KIND_BOOL;
    case MSV_LAND:
    case MSV_LOR:
    case MSV_LXOR:
        return integer || kind == MSV_KIND_BOOL;
    case MSV_BAND:
    case MSV_BOR:
    case MSV_BXOR:
        return integer || kind == MSV_KIND_BOOL || kind == MSV_KIND_BYTES;
    case MSV_CUSTOM:
        return true;
    }
    return false;
}

/* Any scalar, widened. Integers are held as the bits of their 64-bit form. */
typedef struct number {
    uint64_t bits;
    long double real, imaginary;
} number;

static bool is_floating(msv_type type) {
    return type.kind == MSV_KIND_REAL || type.kind == MSV_KIND_COMPLEX;
}

static long double load_real(const void *from, size_t size, size_t index) {
    if (size == sizeof(float))
        return (long double)((const float *)from)[index];
    if (size == sizeof(double))
        return (long double)((const double *)from)[index];
    return ((const long double *)from)[index];
}

static void store_real(void *to, size_t size, size_t index, long double value) {
    if (size == sizeof(float))
        ((float *)to)[index] = (float)value;
    else if (size == sizeof(double))
        ((double *)to)[index] = (double)value;
    else
        ((long double *)to)[index] = value;
}

static void store(msv_type type, void *array, size_t index, number value) {
    if (type.kind == MSV_KIND_REAL) {
        store_real(array, type.size, index, value.real);
    } else if (type.kind == MSV_KIND_COMPLEX) {
        store_real(array, type.size / 2, 2 * index, value.real);
        store_real(array, type.size / 2, 2 * index + 1, value.imaginary);
    } else if (type.size == 1) {
        ((uint8_t *)array)[index] = (uint8_t)value.bits;
    } else if (type.size == 2) {
        ((uint16_t *)array)[index] = (uint16_t)value.bits;
    } else if (type.size == 4) {
        ((uint32_t *)array)[index] = (uint32_t)value.bits;
    } else {
        ((uint64_t *)array)[index] = value.bits;
    }
}

void element_store_integer(const element *what, void *array, size_t index, int64_t value) {
    store(what->type, array, index, (number){.bits = (uint64_t)value});
}

static bool same_real(long double a, long double b, bool sign_of_zero_counts) {
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b);
    return !islessgreater(a, b) && (!sign_of_zero_counts || !signbit(a) == !signbit(b));
}

bool elements_equal(const element *what, const void *a, const void *b, size_t count, bool by_value) {
    const msv_type type = what->type;
    if (count == 0 || memcmp(a, b, count * type.size) == 0)
        return true;
    if (!by_value || !is_floating(type))
        return false;
    /* The zeros in a complex product take their sign from the order of evaluation. */
    const size_t parts = type.kind == MSV_KIND_COMPLEX ? 2 : 1;
    for (size_t i = 0; i < count * parts; i++)
        if (!same_real(load_real(a, type.size / parts, i), load_real(b, type.size / parts, i), parts == 1))
            return false;
    return true;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static void repeat(void *array, size_t period, size_t bytes) {
    for (size_t done = period; done < bytes; done *= 2)
        memcpy((char *)array + done, array, least(done, bytes - done));
}

void fill_bytes(void *out, size_t bytes, uint64_t seed) {
    const size_t fresh = least(bytes, BYTE_PERIOD);
    for (size_t done = 0; done < fresh; done += sizeof seed) {
        const uint64_t bits = dice_mix(seed, done);
        if (fresh - done >= sizeof bits)
            memcpy((char *)out + done, &bits, sizeof bits);
        else
            memcpy((char *)out + done, &bits, fresh - done);
    }
    repeat(out, BYTE_PERIOD, bytes);
}

static uint64_t draw_integer(msv_type type, msv_op op, dice *source) {
    const uint64_t bits = dice_bits(source);
    const uint64_t largest = largest_integer(type);
    if (type.kind == MSV_KIND_BOOL)
        return bits & 1;
    const uint64_t edges[] = {0, 0, 1, UINT64_MAX, largest, largest + 1};
    uint64_t value = dice_one_in(source, 2) ? dice_pick(source, edges) : bits;
    if (op == MSV_PROD)
        value = bits | 1; /* or all would soon be zero */
    const bool negative = type.kind == MSV_KIND_SIGNED && (value & (largest + 1));
    return negative ? value | ~largest : value & largest;
}

static number draw_floating(msv_type type, msv_op op, int rank, dice *source) {
    if (op == MSV_SUM)
        return (number){0, (long double)dice_below(source, 201) - 100, (long double)dice_below(source, 9)};
    if (op == MSV_PROD) {
        static const long double factors[] = {1, -1, 2, -0.5L};
        const long double factor = factors[dice_below(source, rank < 32 ? 4 : 2)];
        const bool turned = type.kind == MSV_KIND_COMPLEX && dice_one_in(source, 2);
        return turned ? (number){0, 0, factor} : (number){0, factor, 0};
    }
    static const float edges[] = {NAN, -NAN, INFINITY, -INFINITY, 0x1p-140F, -0x1p-140F};
    static const float ties[] = {0.0F, -0.0F, 1.5F, -1.5F};
    if (dice_one_in(source, 16))
        return (number){0, (long double)dice_pick(source, edges), 0};
    if (dice_one_in(source, 2))
        return (number){0, (long double)dice_pick(source, ties), 0};
    return (number){0, (long double)dice_below(source, 2001) / 8 - 125, 0};
}

static number contribution(const contributions *all, int rank, size_t index) {
    dice source = dice_from(all->seed, (uint64_t)rank * ELEMENT_PERIOD + index % ELEMENT_PERIOD);
    if (is_floating(all->element->type))
        return draw_floating(all->element->type, all->op, rank, &source);
    return (number){.bits = draw_integer(all->element->type, all->op, &source)};
}

void contribution_fill(const contributions *all, int rank, void *out, size_t count) {
    const msv_type type = all->element->type;
    if (all->op == MSV_CUSTOM) {
        fill_bytes(out, count * type.size, dice_mix(all->seed, (uint64_t)rank));
        return;
    }
    for (size_t i = 0; i < least(count, ELEMENT_PERIOD); i++)
        store(type, out, i, contribution(all, rank, i));
    repeat(out, (size_t)ELEMENT_PERIOD * type.size, count * type.size);
}

int64_t contribution_owner(const contributions *all, int rank, size_t index) {
    if (all->owners == BY_RANK)
        return rank;
    const size_t which = all->owners == BY_INDEX ? 0 : index % ELEMENT_PERIOD;
    return (int64_t)(dice_mix(~all->seed, (uint64_t)rank * ELEMENT_PERIOD + which) % (MOST_INDEX + 1));
}

static bool seeks_least(msv_op op) {
    return op == MSV_MIN || op == MSV_MINLOC;
}

/* Whether `a` wins a minimum or a maximum outright against `b`. */
static bool beats(msv_type type, msv_op op, number a, number b) {
    const number low = seeks_least(op) ? a : b;
    const number high = seeks_least(op) ? b : a;
    if (type.kind == MSV_KIND_SIGNED)
        return (int64_t)low.bits < (int64_t)high.bits;
    if (type.kind != MSV_KIND_REAL)
        return low.bits < high.bits;
    if (isnan(a.real) || isnan(b.real))
        return !isnan(b.real);
    return low.real < high.real || (signbit(low.real) && !signbit(high.real));
}

static number identity(msv_type type, msv_op op) {
    const uint64_t largest = largest_integer(is_floating(type) ? elements[0].type : type);
    if (seeks_least(op))
        return (number){largest, (long double)INFINITY, 0};
    if (op == MSV_MAX || op == MSV_MAXLOC)
        return (number){type.kind == MSV_KIND_SIGNED ? ~largest : 0, -(long double)INFINITY, 0};
    if (op == MSV_BAND)
        return (number){.bits = type.kind == MSV_KIND_BOOL ? 1 : UINT64_MAX};
    return op == MSV_PROD || op == MSV_LAND ? (number){1, 1, 0} : (number){0};
}

static number combine(msv_type type, msv_op op, number a, number b) {
    switch (op) {
    case MSV_SUM:
        return (number){a.bits + b.bits, a.real + b.real, a.imaginary + b.imaginary};
    case MSV_PROD:
        return (number){a.bits * b.bits, a.real * b.real - a.imaginary * b.imaginary,
                        a.real * b.imaginary + a.imaginary * b.real};
    case MSV_LAND:
        return (number){.bits = a.bits && b.bits};
    case MSV_LOR:
        return (number){.bits = a.bits || b.bits};
    case MSV_LXOR:
        return (number){.bits = !a.bits != !b.bits};
    case MSV_BAND:
        return (number){.bits = a.bits & b.bits};
    case MSV_BOR:
        return (number){.bits = a.bits | b.bits};
    case MSV_BXOR:
        return (number){.bits = a.bits ^ b.bits};
    case MSV_MIN:
    case MSV_MAX:
    case MSV_MINLOC:
    case MSV_MAXLOC:
    case MSV_CUSTOM:
        break;
    }
    return beats(type, op, b, a) ? b : a;
}

static number reduce_one(const contributions *all, int ranks, size_t index, int64_t *owner) {
    const msv_type type = all->element->type;
    number result = identity(type, all->op);
    *owner = -1;
    for (int rank = 0; rank < ranks; rank++) {
        const number next = contribution(all, rank, index);
        if (all->op == MSV_MINLOC || all->op == MSV_MAXLOC) {
            const int64_t rival = contribution_owner(all, rank, index);
            if (rank == 0 || beats(type, all->op, next, result) ||
                (!beats(type, all->op, result, next) && rival < *owner))
                *owner = rival;
        }
        result = combine(type, all->op, result, next);
    }
    return result;
}

/* A byte is a map of its own: x -> x + b if its top bit is clear, x -> b - x if it is set, modulo 128.
 * Composing such maps is associative, and does not commute. */
void contributions_combine(const void *left, void *right, size_t count, void *context) {
    const contributions *all = context;
    const size_t size = all->element->type.size;
    const uint8_t *first = left;
    uint8_t *then = right;
    const size_t alignment = least(size & -size, _Alignof(max_align_t));
    if ((uintptr_t)left % alignment || (uintptr_t)right % alignment)
        msv_abort(EXIT_FAILURE, "an operator on %s was given %p and %p", all->element->name, left, right);
    const uint64_t low = UINT64_C(0x7f7f7f7f7f7f7f7f);
    const size_t bytes = count * size;
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
        uint64_t a = 0;
        uint64_t b = 0;
        const bool whole = bytes - done >= sizeof a;
        if (whole) {
            memcpy(&a, first + done, sizeof a);
            memcpy(&b, then + done, sizeof b);
        } else {
            memcpy(&a, first + done, bytes - done);
            memcpy(&b, then + done, bytes - done);
        }
        const uint64_t mirrors = all->commutes ? 0 : (b & ~low) >> 7;
        const uint64_t shift = (((a & low) ^ (mirrors * 0x7f)) + mirrors) & low;
        b = ((shift + (b & low)) & low) | ((a ^ b) & ~low);
        if (whole)
            memcpy(then + done, &b, sizeof b);
        else
            memcpy(then + done, &b, bytes - done);
    }
}

static void reduce_custom(const contributions *all, int ranks, size_t first, size_t count, uint8_t *out) {
    _Alignas(max_align_t) uint8_t result[BYTE_PERIOD];
    _Alignas(max_align_t) uint8_t next[BYTE_PERIOD];
    const size_t size = all->element->type.size;
    const size_t fresh = least((first + count) * size, BYTE_PERIOD);
    contributions bytewise = *all;
    bytewise.element = element_named("bytes");
    contribution_fill(&bytewise, 0, result, fresh);
    for (int rank = 1; rank < ranks; rank++) {
        contribution_fill(&bytewise, rank, next, fresh);
        contributions_combine(result, next, fresh, &bytewise);
        memcpy(result, next, fresh);
    }
    for (size_t i = 0; i < least(count * size, BYTE_PERIOD); i++)
        out[i] = result[(first * size + i) % BYTE_PERIOD];
    repeat(out, BYTE_PERIOD, count * size);
}

void contributions_reduce(const contributions *all, int ranks, size_t first, size_t count, void *out,
                          const element *owner_type, void *owners) {
    const msv_type type = all->element->type;
    if (all->op == MSV_CUSTOM) {
        reduce_custom(all, ranks, first, count, out);
        return;
    }
    for (size_t i = 0; i < least(count, ELEMENT_PERIOD); i++) {
        int64_t owner = 0;
        store(type, out, i, reduce_one(all, ranks, first + i, &owner));
        if (owners)
            element_store_integer(owner_type, owners, i, owner);
    }
    repeat(out, (size_t)ELEMENT_PERIOD * type.size, count * type.size);
    if (owners)
        repeat(owners, (size_t)ELEMENT_PERIOD * owner_type->type.size, count * owner_type->type.size);
}
