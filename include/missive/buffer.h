/** @file
 * Buffer descriptors: what an operation reads or fills. Every kind works in every operation where it has
 * a meaning. Buffers are host memory.
 *
 * @code
 * double part[3] = {1, 2, 3};
 * double total[3];
 * msv_allreduce(world, msv_span(part, 3), msv_span(total, 3), MSV_SUM);
 * msv_allreduce(world, msv_as(double, msv_one(part)), msv_as(double, msv_one(total)), MSV_MAX);
 * @endcode
 *
 * Each macro returns an #msv_buffer, whose element type is that of the variable `x`, of what `p` points to,
 * or of the `vector`'s elements. A descriptor owns no memory.
 */
#ifndef MISSIVE_BUFFER_H
#define MISSIVE_BUFFER_H

#include <missive/type.h>

/** What a descriptor names. */
typedef enum msv_form {
    MSV_FORM_NONE,      /**< Nothing. */
    MSV_FORM_SPAN,      /**< `count` elements at `data`, placed by `layout` if there is one. */
    MSV_FORM_VALUE,     /**< The same, copied when the call starts. */
    MSV_FORM_INTO,      /**< `data` is a vector to fill, and `count` the size of its elements. */
    MSV_FORM_APPEND,    /**< The same, to extend. */
    MSV_FORM_UNEVEN,    /**< What msv_as() gives when the memory is no whole number of the new elements. */
    MSV_FORM_NO_LAYOUT, /**< What msv_view() gives for a NULL layout. */
    MSV_FORM_MISVIEWED  /**< What it gives for a pointer to one scalar type and a layout of another. */
} msv_form;

/** A buffer descriptor. Build it with the macros below, or with msv_buffer_make(). */
typedef struct msv_buffer {
    void *data;               /**< See #msv_form. */
    size_t count;             /**< See #msv_form. */
    const msv_layout *layout; /**< NULL when the elements are contiguous. See also msv_buffer_container(). */
    uint32_t size;            /**< Of an element, as in #msv_type. */
    uint8_t kind;             /**< An #msv_kind. */
    uint8_t row;              /**< As in #msv_type. */
    uint8_t form;             /**< An #msv_form. */
    uint8_t read_only;        /**< Non-zero for `const` memory, which is refused as a destination. */
} msv_buffer;

/** @cond */
static inline msv_buffer msv_buffer_of_parts_(msv_form form, const void *data, size_t count,
                                              const msv_layout *layout, msv_type type, bool read_only) {
#if defined(__x86_64__) && defined(__LP64__) && !defined(__clang_analyzer__)
    /* Compilers pass it on in two halves, and a load that spans several recent stores has to wait. */
    typedef uint64_t half __attribute__((vector_size(16)));
    const uint64_t last = type.size | (uint64_t)type.kind << 32 | (uint64_t)type.row << 40 |
                          (uint64_t)(uint8_t)form << 48 | (uint64_t)read_only << 56;
    const union {
        half halves[2];
        msv_buffer whole;
    } buffer = {{{(uintptr_t)data, count}, {(uintptr_t)layout, last}}};
    return buffer.whole;
#else
    const union {
        const void *given;
        void *kept;
    } address = {data};
    const msv_buffer buffer = {address.kept, count,    layout,        type.size,
                               type.kind,    type.row, (uint8_t)form, read_only};
    return buffer;
#endif
}
/** @endcond */

/** A descriptor from its parts, for callers that cannot use the macros. */
static inline msv_buffer msv_buffer_make(msv_form form, const void *data, size_t count, msv_type type,
                                         bool read_only) {
    return msv_buffer_of_parts_(form, data, count, NULL, type, read_only);
}

/** The function behind msv_as(). */
static inline msv_buffer msv_buffer_as(msv_type type, msv_buffer buffer) {
    const bool is_vector = buffer.form == MSV_FORM_INTO || buffer.form == MSV_FORM_APPEND;
    size_t bytes = buffer.count;
    if (!is_vector && __builtin_mul_overflow(buffer.count, (size_t)buffer.size, &bytes))
        return buffer; /* The operation reports the overflow. */
    if (type.size == 0 || bytes % type.size != 0) {
        buffer.form = MSV_FORM_UNEVEN;
        buffer.count = bytes;
    } else if (!is_vector) {
        buffer.count = bytes / type.size;
    }
    buffer.size = type.size;
    buffer.kind = type.kind;
    buffer.row = type.row;
    return buffer;
}

/** Nothing: what a rank gives where it has no part, such as a gather's destination away from the root. */
#define MSV_NONE msv_buffer_make(MSV_FORM_NONE, NULL, 0, msv_type_make(MSV_KIND_BYTES, 1), false)

/** The same memory as elements of type `T`: how a 3-vector is summed. */
#define msv_as(T, buffer) msv_buffer_as(msv_type_of(T), buffer)

/** A vector's content. */
#define msv_of(vector) MSV_OF_(vector)

#ifndef __cplusplus
/** @cond */
#define MSV_IS_CONST_(p) MSV_SAME_(__typeof__(&*(p)), const __typeof__(*(p)) *)
#define MSV_BUFFER_(form, p, n) msv_buffer_make(form, p, n, MSV_TYPE_OF_(*(p)), MSV_IS_CONST_(p))

/* msv_vec is a union of three words, which is how it is told from a plain struct. */
#define MSV_ONE_UNLESS_VECTOR_(x)                                                           \
    (1 + MSV_REQUIRE_(__builtin_choose_expr(__builtin_classify_type(x) == MSV_CLASS_UNION_, \
                                            sizeof(x) != 3 * sizeof(size_t), 1),            \
                      "a vector needs msv_of or msv_into"))

#define MSV_VECTOR_(form, v)                                                                      \
    msv_buffer_make(form, v, sizeof(*(v)->data) + 0 * sizeof((v)->cap), MSV_TYPE_OF_(*(v)->data), \
                    MSV_IS_CONST_(v))
#define MSV_OF_(v) msv_buffer_of(&(v), MSV_TYPE_OF_(*(v).data), MSV_IS_CONST_(&(v)) + 0 * sizeof((v).cap))
/** @endcond */

/** One variable. */
#define msv_one(x) MSV_BUFFER_(MSV_FORM_SPAN, &(x), MSV_ONE_UNLESS_VECTOR_(x))
/** One value, copied when the call starts. */
#define msv_value(...)                                                               \
    msv_buffer_make(MSV_FORM_VALUE, (MSV_DECAYED_((__VA_ARGS__))[1]){(__VA_ARGS__)}, \
                    MSV_ONE_UNLESS_VECTOR_(((void)0, (__VA_ARGS__))),                \
                    msv_type_of(MSV_DECAYED_((__VA_ARGS__))), true)
/** `n` elements from `p` on. As a destination, `n` is a capacity. */
#define msv_span(p, n) MSV_BUFFER_(MSV_FORM_SPAN, p, (size_t)(n))
/** `n` bytes of untyped memory, which match any type. */
#define msv_bytes(p, n) \
    msv_buffer_make(MSV_FORM_SPAN, p, (size_t)(n), msv_type_make(MSV_KIND_BYTES, 1), MSV_IS_CONST_(p))
/** A vector, by address, that the call fills. Its storage only grows. */
#define msv_into(vector) MSV_VECTOR_(MSV_FORM_INTO, vector)
/** A vector, by address, that the call extends. */
#define msv_append(vector) MSV_VECTOR_(MSV_FORM_APPEND, vector)
#endif

/** Any msv_vec(), seen without its element type. */
typedef struct __attribute__((may_alias)) msv_any_vec {
    void *data; /**< The elements. */
    size_t len; /**< How many there are. */
    size_t cap; /**< How many there is room for. */
} msv_any_vec;

/** How calls see and size a contiguous container that owns its storage, such as a `std::vector`. */
typedef struct msv_container_ops {
    msv_any_vec (*view)(void *container); /**< Gives its elements, length and capacity. */
    /** Sets its length, and keeps the elements that remain. Gives false if there is no memory. Up to the
     * capacity it must not fail or move them, and may be called by the progress thread. */
    bool (*resize)(void *container, size_t length);
} msv_container_ops;

/** msv_into() or msv_append(), as `form` says, for such a container of elements of `type`. The descriptor
 * holds `ops` in place of a layout, so they must outlive it. */
static inline msv_buffer msv_buffer_container(msv_form form, void *container, const msv_container_ops *ops,
                                              msv_type type) {
    return msv_buffer_of_parts_(form, container, type.size, (const msv_layout *)(const void *)ops, type,
                                false);
}

/** The function behind msv_of(). */
static inline msv_buffer msv_buffer_of(const void *vector, msv_type type, bool read_only) {
    const msv_any_vec *any = (const msv_any_vec *)vector;
    return msv_buffer_make(MSV_FORM_SPAN, any->data, any->len, type, read_only);
}

#endif
