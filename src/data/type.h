/* The scalar types, and how types match and print. */
#ifndef MSV_DATA_TYPE_H
#define MSV_DATA_TYPE_H

#include <missive/type.h>

/* X(ID, C type, kind). Where long double is double, the first row of a kind and size counts. */
/* clang-format off */
#define MSV_SIGNED_TYPES(X)          \
    X(I8, int8_t, MSV_KIND_SIGNED)   \
    X(I16, int16_t, MSV_KIND_SIGNED) \
    X(I32, int32_t, MSV_KIND_SIGNED) \
    X(I64, int64_t, MSV_KIND_SIGNED)
#define MSV_UNSIGNED_TYPES(X)           \
    X(U8, uint8_t, MSV_KIND_UNSIGNED)   \
    X(U16, uint16_t, MSV_KIND_UNSIGNED) \
    X(U32, uint32_t, MSV_KIND_UNSIGNED) \
    X(U64, uint64_t, MSV_KIND_UNSIGNED)
#define MSV_REAL_TYPES(X)            \
    X(FLOAT, float, MSV_KIND_REAL)   \
    X(DOUBLE, double, MSV_KIND_REAL) \
    X(LONG_DOUBLE, long double, MSV_KIND_REAL)
#define MSV_COMPLEX_TYPES(X)                             \
    X(FLOAT_COMPLEX, float _Complex, MSV_KIND_COMPLEX)   \
    X(DOUBLE_COMPLEX, double _Complex, MSV_KIND_COMPLEX) \
    X(LONG_DOUBLE_COMPLEX, long double _Complex, MSV_KIND_COMPLEX)
#define MSV_SCALAR_TYPES(X)      \
    X(BOOL, bool, MSV_KIND_BOOL) \
    MSV_SIGNED_TYPES(X)          \
    MSV_UNSIGNED_TYPES(X)        \
    MSV_REAL_TYPES(X)            \
    MSV_COMPLEX_TYPES(X)
/* clang-format on */

typedef enum msv_scalar_id {
#define MSV_SCALAR_ID(id, ...) MSV_##id,
    MSV_SCALAR_TYPES(MSV_SCALAR_ID)
#undef MSV_SCALAR_ID
        MSV_NOT_SCALAR
} msv_scalar_id;

msv_scalar_id msv_scalar_of(msv_type type);

#define MSV_BYTE_TYPE msv_type_make(MSV_KIND_BYTES, 1)

/* A type in 32 bits, as it travels between ranks. Bytes, which match anything, are 0, and a struct is its
 * size. The numbers take the highest codes, which leaves structs a little under 4 GiB. */
typedef uint32_t msv_type_code;

#define MSV_MAX_ELEMENT (UINT32_MAX - 4096)

static inline bool msv_size_is_legal(uint32_t element_size) {
    return element_size - 1 < MSV_MAX_ELEMENT;
}

static inline msv_type_code msv_type_encode(msv_type type) {
    if (type.kind > MSV_KIND_OPAQUE)
        return ~(type.size << 3 | type.kind);
    return type.kind == MSV_KIND_BYTES ? 0 : type.size;
}

static inline msv_type msv_type_decode(msv_type_code code) {
    if (code > MSV_MAX_ELEMENT)
        return msv_type_make((msv_kind)(~code & 7), ~code >> 3);
    return code ? msv_type_make(MSV_KIND_OPAQUE, code) : MSV_BYTE_TYPE;
}

static inline bool msv_codes_match(msv_type_code a, msv_type_code b) {
    return a == b || a == 0 || b == 0;
}

static inline bool msv_types_equal(msv_type a, msv_type b) {
    return a.kind == b.kind && a.size == b.size;
}

static inline bool msv_types_match(msv_type a, msv_type b) {
    return msv_types_equal(a, b) || a.kind == MSV_KIND_BYTES || b.kind == MSV_KIND_BYTES;
}

static inline bool msv_type_is_number(msv_type type) {
    return type.kind != MSV_KIND_BYTES && type.kind != MSV_KIND_OPAQUE;
}

/* The number that an array row is made of. Any other type is returned unchanged. */
static inline msv_type msv_innermost_number(msv_type type) {
    const msv_type inner = msv_type_make((msv_kind)(type.row & 7), type.row >> 3 ? type.row >> 3 : 32);
    return msv_type_is_number(inner) ? inner : type;
}

static inline bool msv_type_is_integer(msv_type type) {
    return type.kind == MSV_KIND_SIGNED || type.kind == MSV_KIND_UNSIGNED;
}

/* The integer of that type at any address. An unsigned one of 2^63 or more comes out negative. */
static inline int64_t msv_integer_at(const void *address, msv_type type) {
    const bool is_signed = type.kind == MSV_KIND_SIGNED;
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        int64_t i64;
    } raw;
    switch (type.size) {
    case 1:
        __builtin_memcpy(&raw, address, 1);
        return is_signed ? (int8_t)raw.u8 : raw.u8;
    case 2:
        __builtin_memcpy(&raw, address, 2);
        return is_signed ? (int16_t)raw.u16 : raw.u16;
    case 4:
        __builtin_memcpy(&raw, address, 4);
        return is_signed ? (int64_t)(int32_t)raw.u32 : (int64_t)raw.u32;
    default:
        __builtin_memcpy(&raw, address, 8);
        return raw.i64;
    }
}

/* How many whole elements `bytes` hold. Most sizes are powers of two, which need no division. */
static inline size_t msv_elements_in(size_t bytes, msv_type type) {
    return type.size & (type.size - 1) ? bytes / type.size : bytes >> __builtin_ctz(type.size);
}

typedef struct msv_type_text {
    char text[64];
} msv_type_text;

/* "double", "24-byte struct", "byte"; and "10 x double". Use `.text` within the same expression. */
msv_type_text msv_type_name(msv_type type);
msv_type_text msv_amount_name(size_t bytes, msv_type type);

#endif
