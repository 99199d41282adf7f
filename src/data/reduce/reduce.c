/* Finding an operator's kernel, name and identity. */
#include "data/reduce/reduce.h"

#include "base/compiler.h"

#include <math.h>
#include <stdatomic.h>

typedef enum identity { ZERO, ONE, ALL_BITS, LOWEST, HIGHEST } identity;

static const struct {
    const char *name;
    identity identity;
} operators[] = {
#define OPERATOR(op, name, family, identity, context) [MSV_##op] = {name, identity},
    MSV_OPERATORS(OPERATOR, )[MSV_CUSTOM] = {"custom", ZERO},
#undef OPERATOR
};

enum { LARGEST_SCALAR = sizeof(long double _Complex) };

/* One more than the column of each kind and size, so that 0 is left for the types that have none. */
static const uint8_t columns[MSV_KIND_COMPLEX + 1][LARGEST_SCALAR + 1] = {
#define COLUMN(id, c_type, kind) [kind][sizeof(c_type)] = MSV_##id + 1,
    MSV_SCALAR_TYPES(COLUMN)[MSV_KIND_BYTES][1] = MSV_BYTES_COLUMN + 1,
#undef COLUMN
};

MSV_INLINE msv_kernel *look_up(const msv_kernel_table *vector_kernels, msv_op op, msv_type type) {
    if ((unsigned)op >= MSV_CUSTOM || type.kind > MSV_KIND_COMPLEX || type.size > LARGEST_SCALAR)
        return NULL;
    const size_t column = columns[type.kind][type.size];
    if (column == 0)
        return NULL;
    msv_kernel *kernel = vector_kernels->at[op][column - 1];
    return MSV_LIKELY(kernel) ? kernel : msv_scalar_kernels()->at[op][column - 1];
}

msv_kernel *msv_kernel_with(msv_simd simd, msv_op op, msv_type type) {
    return look_up(msv_vector_kernels(simd), op, type);
}

msv_kernel *msv_kernel_for(msv_op op, msv_type type) {
    static const msv_kernel_table *_Atomic chosen;
    const msv_kernel_table *table = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (MSV_UNLIKELY(!table)) {
        table = msv_vector_kernels(msv_cpu_simd());
        atomic_store_explicit(&chosen, table, memory_order_relaxed);
    }
    return look_up(table, op, type);
}

const char *msv_op_name(msv_op op) {
    return (unsigned)op < MSV_LENGTH(operators) ? operators[op].name : NULL;
}

static uint64_t integer_identity(identity which, msv_type type) {
    const uint64_t ones = type.kind == MSV_KIND_BOOL ? 1 : UINT64_MAX >> (64 - 8 * type.size);
    const uint64_t highest = type.kind == MSV_KIND_SIGNED ? ones >> 1 : ones;
    const uint64_t values[] = {
        [ZERO] = 0, [ONE] = 1, [ALL_BITS] = ones, [LOWEST] = ones - highest, [HIGHEST] = highest};
    return values[which];
}

/* Returns the address of an identity, made in `room` or constant. Constants have no stray padding. */
static const void *find_identity(identity which, msv_type type, uint64_t *room) {
#define REAL_IDENTITIES(c_type)                                                      \
    {                                                                                \
        [ONE] = {1}, [LOWEST] = {-(c_type)INFINITY}, [HIGHEST] = {(c_type)INFINITY } \
    }
    /* Each row is a complex number, of which a real takes the first half. */
    static const float floats[][2] = REAL_IDENTITIES(float);
    static const double doubles[][2] = REAL_IDENTITIES(double);
    static const long double long_doubles[][2] = REAL_IDENTITIES(long double);
#undef REAL_IDENTITIES
    if (type.kind != MSV_KIND_REAL && type.kind != MSV_KIND_COMPLEX) {
        *room = integer_identity(which, type);
        return (const char *)room + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof *room - type.size : 0);
    }
    const size_t part = type.kind == MSV_KIND_COMPLEX ? type.size / 2 : type.size;
    if (part == sizeof(float))
        return floats[which];
    return part == sizeof(double) ? (const void *)doubles[which] : long_doubles[which];
}

void msv_fill_identity(msv_op op, msv_type type, void *out, size_t count) {
    if (count == 0 || !msv_kernel_for(op, type))
        return;
    const bool is_pair = msv_has_owners(op);
    const size_t size = is_pair ? msv_pair_size(type) : type.size;
    char *bytes = out;
    uint64_t room = 0;
    memset(bytes, 0, size);
    memcpy(bytes, find_identity(operators[op].identity, type, &room), type.size);
    if (is_pair)
        memcpy(bytes + size / 2, &(int64_t){-1}, sizeof(int64_t));
    for (size_t filled = size; filled < count * size; filled *= 2)
        memcpy(bytes + filled, bytes, msv_min_size(filled, count * size - filled));
}
