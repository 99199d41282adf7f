#include "ops/call/integers.h"

#include <inttypes.h>

typedef union integer {
#define MEMBER(id, c_type, kind) c_type id;
    MSV_SIGNED_TYPES(MEMBER) MSV_UNSIGNED_TYPES(MEMBER)
#undef MEMBER
} integer;

static bool check_integers(msv_call *call, const char *what, const msv_region *integers) {
    return (msv_type_is_integer(integers->type) && integers->type.size <= sizeof(integer)) ||
           msv_call_fail(call, MSV_ERR_TYPE, "%s must be integers, not %s", what,
                         msv_type_name(integers->type).text);
}

bool msv_integers_resolve(msv_call *call, const char *what, const msv_buffer *buffer, msv_region *integers) {
    return msv_source_resolve(call, what, buffer, integers) && check_integers(call, what, integers);
}

bool msv_integers_target(msv_call *call, const char *what, const msv_buffer *buffer, size_t count,
                         msv_region *integers) {
    msv_target target;
    if (!msv_target_resolve(call, what, buffer, &target) || !check_integers(call, what, &target.region))
        return false;
    const size_t bytes = count * target.region.type.size;
    if (!target.vector && target.region.bytes < bytes)
        return msv_call_fail(call, MSV_ERR_TRUNCATE, "%s is too small: it holds %zu values, and %zu arrive",
                             what, target.region.bytes / target.region.type.size, count);
    if (!msv_target_fit(call, &target, bytes))
        return false;
    *integers = target.region;
    return true;
}

static integer narrow(int64_t value, msv_type type) {
    switch (type.size) {
    case 1:
        return (integer){.U8 = (uint8_t)value};
    case 2:
        return (integer){.U16 = (uint16_t)value};
    case 4:
        return (integer){.U32 = (uint32_t)value};
    default:
        return (integer){.I64 = value};
    }
}

bool msv_integer_read(msv_call *call, const char *what, const msv_region *integers, size_t index,
                      int64_t *value) {
    integer stored = {.I64 = 0};
    msv_region_read(integers, index * integers->type.size, &stored, integers->type.size);
    *value = msv_integer_at(&stored, integers->type);
    return *value >= 0 || integers->type.kind == MSV_KIND_SIGNED ||
           msv_call_fail(call, MSV_ERR_COUNT, "%s[%zu] is %" PRIu64 ", which overflows", what, index,
                         stored.U64);
}

bool msv_integer_write(msv_call *call, const char *what, const msv_region *integers, size_t index,
                       int64_t value) {
    const integer stored = narrow(value, integers->type);
    /* -1 stands for "none", and is all ones in an unsigned type. */
    if (msv_integer_at(&stored, integers->type) != value && value != -1)
        return msv_call_fail(call, MSV_ERR_COUNT, "%s[%zu] overflows: %" PRId64 " does not fit %s", what,
                             index, value, msv_type_name(integers->type).text);
    msv_region_write(integers, index * integers->type.size, &stored, integers->type.size);
    return true;
}

bool msv_sizes_read(msv_call *call, const char *what, const msv_buffer *buffer, size_t count, size_t scale,
                    size_t *sizes) {
    msv_region integers;
    if (!msv_integers_resolve(call, what, buffer, &integers))
        return false;
    if (integers.bytes != count * integers.type.size)
        return msv_call_fail(call, MSV_ERR_COUNT, "%s has %zu values, and %zu are needed", what,
                             integers.bytes / integers.type.size, count);
    for (size_t i = 0; i < count; i++) {
        int64_t value = 0;
        if (!msv_integer_read(call, what, &integers, i, &value))
            return false;
        if (value < 0 || __builtin_mul_overflow((uint64_t)value, scale, &sizes[i]) || sizes[i] > PTRDIFF_MAX)
            return msv_call_fail(call, MSV_ERR_COUNT, "%s[%zu] is %" PRId64 ", which %s", what, i, value,
                                 value < 0 ? "is negative" : "overflows");
    }
    return true;
}

bool msv_sizes_write(msv_call *call, const char *what, const msv_buffer *buffer, size_t count, size_t scale,
                     const size_t *sizes) {
    if (!msv_buffer_given(buffer))
        return true;
    msv_region integers;
    bool written = msv_integers_target(call, what, buffer, count, &integers);
    for (size_t i = 0; written && i < count; i++)
        written = msv_integer_write(call, what, &integers, i, (int64_t)(sizes[i] / scale));
    return written;
}
