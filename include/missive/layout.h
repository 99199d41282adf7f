/** @file
 * Layouts: where non-contiguous elements lie. msv_view() makes one a buffer, for either side of any
 * message or collective. The two sides need only agree on the type and the number of elements.
 *
 * @code
 * double a[4][6] = {{0}};
 * double total[4];
 * msv_layout *column = msv_layout_strided(double, 4, 1, 6);
 * msv_allreduce(world, msv_view(&a[0][2], column), msv_span(total, 4), MSV_SUM);
 * msv_unpack(msv_span(total, 4), msv_view(&a[0][5], column));
 * msv_layout_free(column);
 * @endcode
 *
 * Counts, strides and indices are in elements of `T`, and axes are listed slowest first, as in C. A
 * constructor keeps none of its arguments, and gives NULL if it fails while errors are returned.
 *
 * Each `msv_layout_` macro returns a new layout, for msv_layout_free(). msv_pack() and msv_unpack() copy from
 * their first buffer to their second, and return an #msv_status that counts the elements copied.
 */
#ifndef MISSIVE_LAYOUT_H
#define MISSIVE_LAYOUT_H

#include <missive/buffer.h>

/** The most axes of a layout, and the most levels of axes, indices and joins nested in one. */
#define MSV_LAYOUT_DEPTH 32

/** An axis of msv_layout_nd(). */
typedef struct msv_axis {
    size_t count;     /**< Steps along it. */
    ptrdiff_t stride; /**< From one to the next; may be negative or 0. */
} msv_axis;

/** An axis of msv_layout_subarray(). */
typedef struct msv_slice {
    size_t size;  /**< Of the whole array. */
    size_t start; /**< The first index taken. */
    size_t count; /**< How many are taken. */
} msv_slice;

/** A part of msv_layout_join(). */
typedef struct msv_part {
    const void *array;        /**< What msv_view() would be given for this part alone. */
    const msv_layout *layout; /**< What is taken from it. */
} msv_part;

/** A member of a struct, as msv_layout_fields() describes it. */
typedef struct msv_field {
    size_t offset; /**< In bytes. */
    size_t bytes;  /**< Of the whole member. */
    msv_type type; /**< Of the member, or of its elements if it is an array. */
} msv_field;

/** Options of msv_layout_indexed(). */
typedef struct msv_indexed_options {
    MSV_OPTIONS_HEAD_;
    size_t width;       /**< Elements in a row, 1 if left out. Indices and lengths count rows. */
    msv_buffer lengths; /**< Rows taken from each index on, as integers of any type; 1 if left out. */
} msv_indexed_options;

/** `n` contiguous elements, as a part of a join or a nest. */
#define msv_layout_span(T, n) msv_layout_strided(T, 1, n, 0)
/** `blocks` blocks of `length` elements, whose starts are `stride` apart. */
#define msv_layout_strided(T, blocks, length, stride) \
    msv_layout_strided_at(msv_type_of(T), (size_t)(blocks), (size_t)(length), (ptrdiff_t)(stride), MSV_HERE)
/** `msv_layout_nd(T, {count, stride}, ...)` has strides in any order: `{cols, 1}, {rows, cols}` is the
 * transpose of a matrix. */
#define msv_layout_nd(T, ...) msv_layout_nd_at(msv_type_of(T), MSV_LISTED_(msv_axis, __VA_ARGS__), MSV_HERE)
/** `msv_layout_subarray(T, {size, start, count}, ...)` is a box inside a C array. */
#define msv_layout_subarray(T, ...) \
    msv_layout_subarray_at(msv_type_of(T), MSV_LISTED_(msv_slice, __VA_ARGS__), MSV_HERE)
/** `msv_layout_indexed(T, indices)` takes elements in the order of a buffer of integers of any type. */
#define msv_layout_indexed(T, ...) \
    MSV_CALL2_(msv_layout_indexed_at, msv_indexed_options, msv_type_of(T), __VA_ARGS__, )
/** `msv_layout_fields(T, n, member, ...)` takes up to 12 members from each of `n` structs. */
#define msv_layout_fields(T, n, ...)                                                                  \
    msv_layout_fields_at(sizeof(T), (size_t)(n), MSV_LISTED_(msv_field, MSV_FIELDS_(T, __VA_ARGS__)), \
                         MSV_HERE)
/** `msv_layout_join({array, layout}, ...)` makes several arrays one message. View it at the first array:
 * it keeps the distances from there to the others. */
#define msv_layout_join(...) msv_layout_join_at(MSV_LISTED_(msv_part, __VA_ARGS__), MSV_HERE)
/** Puts `inner`, which is any layout, at each element of `outer`, which is a span, strided, N-dimensional,
 * a subarray or indexed. */
#define msv_layout_nest(outer, inner) msv_layout_nest_at(outer, inner, MSV_HERE)

/** The buffer of the elements that `layout` names, counted from `p`. */
#define msv_view(p, layout) msv_buffer_view(p, MSV_TYPE_OF_(*(p)), MSV_IS_CONST_(p), layout)

/** `msv_pack(data, packed)` copies the elements of one buffer into another, as a message would. */
#define msv_pack(...) MSV_CALL2_(msv_pack_at, msv_options, __VA_ARGS__, )
/** `msv_unpack(packed, data)` is the same copy, named for the way back. */
#define msv_unpack(...) MSV_CALL2_(msv_unpack_at, msv_options, __VA_ARGS__, )

/** Frees a layout. Requests and other layouts that use it are unaffected. NULL is legal. */
MSV_API void msv_layout_free(msv_layout *layout);
/** How many elements a layout names; bytes, if their types are mixed. 0 for NULL. */
MSV_API size_t msv_layout_count(const msv_layout *layout);
/** Their size when packed. 0 for NULL. */
MSV_API size_t msv_layout_bytes(const msv_layout *layout);

/** @name The functions behind the macros
 * They also serve lists whose length, `count`, is known only at run time. `options` may be NULL.
 * @{ */
MSV_API msv_layout *msv_layout_strided_at(msv_type type, size_t blocks, size_t length, ptrdiff_t stride,
                                          msv_site site);
MSV_API msv_layout *msv_layout_nd_at(msv_type type, const msv_axis *axes, size_t count, msv_site site);
MSV_API msv_layout *msv_layout_subarray_at(msv_type type, const msv_slice *axes, size_t count, msv_site site);
MSV_API msv_layout *msv_layout_indexed_at(msv_type type, msv_buffer indices,
                                          const msv_indexed_options *options, msv_site site);
MSV_API msv_layout *msv_layout_fields_at(size_t struct_size, size_t structs, const msv_field *fields,
                                         size_t count, msv_site site);
MSV_API msv_layout *msv_layout_join_at(const msv_part *parts, size_t count, msv_site site);
MSV_API msv_layout *msv_layout_nest_at(const msv_layout *outer, const msv_layout *inner, msv_site site);
MSV_API msv_buffer msv_buffer_view(const void *p, msv_type pointee, bool read_only, const msv_layout *layout);
MSV_API msv_status msv_pack_at(msv_buffer data, msv_buffer packed, const msv_options *options, msv_site site);
MSV_API msv_status msv_unpack_at(msv_buffer packed, msv_buffer data, const msv_options *options,
                                 msv_site site);
/** @} */

/** @cond */
#define MSV_LISTED_(type, ...) (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}) / sizeof(type)

#define MSV_FIELD_(T, member)                                            \
    {                                                                    \
        offsetof(T, member), sizeof(__typeof__(((T *)0)->member)),       \
            msv_type_of(MSV_ELEMENT_TYPE_(__typeof__(((T *)0)->member))) \
    }

/* clang-format off */
#define MSV_FIELDS_1_(T, a) MSV_FIELD_(T, a)
#define MSV_FIELDS_2_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_1_(T, __VA_ARGS__)
#define MSV_FIELDS_3_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_2_(T, __VA_ARGS__)
#define MSV_FIELDS_4_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_3_(T, __VA_ARGS__)
#define MSV_FIELDS_5_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_4_(T, __VA_ARGS__)
#define MSV_FIELDS_6_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_5_(T, __VA_ARGS__)
#define MSV_FIELDS_7_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_6_(T, __VA_ARGS__)
#define MSV_FIELDS_8_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_7_(T, __VA_ARGS__)
#define MSV_FIELDS_9_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_8_(T, __VA_ARGS__)
#define MSV_FIELDS_10_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_9_(T, __VA_ARGS__)
#define MSV_FIELDS_11_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_10_(T, __VA_ARGS__)
#define MSV_FIELDS_12_(T, a, ...) MSV_FIELD_(T, a), MSV_FIELDS_11_(T, __VA_ARGS__)
#define MSV_FIELDS_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, n, ...) MSV_FIELDS_##n##_
#define MSV_FIELDS_(T, ...) MSV_FIELDS_PICK_(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, )(T, __VA_ARGS__)
/* clang-format on */
/** @endcond */

#endif
