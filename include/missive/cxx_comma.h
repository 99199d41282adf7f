/** @file
 * C++ types with commas, which the preprocessor would take for several arguments. `<missive.h>` brings this
 * header in.
 *
 * @code{.cpp}
 * int ends[4] = {0, 1, 1, 2};
 * msv_bcast(world, msv_as(std::pair<int, int>, msv_span(ends, 4)));
 * const msv_owned column{msv_layout_nd((std::array<double, 3>), {10, 20})};
 * @endcode
 *
 * Any macro takes a type in parentheses. One with a fixed number of arguments needs none. Nor do
 * msv_darray_new(), msv_plan_halo_of() and msv_layout_indexed() for a type with one comma, if the last
 * argument before their options is written as msv_ints(), msv_span() or msv_of().
 */
#ifndef MISSIVE_CXX_COMMA_H
#define MISSIVE_CXX_COMMA_H

#include <missive/darray.h>
#include <missive/message.h>

/** @cond */
/* clang-format off */

/* A type without the parentheses that it may have. Either way, MSV_PEEL_ ends up in front, and is pasted away. */
#define MSV_BARE_(...) MSV_APPLY_(MSV_PASTE_AWAY_, MSV_PEEL_ __VA_ARGS__)
#define MSV_PEEL_(...) MSV_PEEL_ __VA_ARGS__
#define MSV_APPLY_(macro, ...) macro(__VA_ARGS__)
#define MSV_PASTE_AWAY_(...) MSV_NO_##__VA_ARGS__
#define MSV_NO_MSV_PEEL_

/* Each calls a macro with a type that came in so many pieces, and the arguments after it. */
#define MSV_JOIN_1_(macro, ...) macro(__VA_ARGS__)
#define MSV_JOIN_2_(macro, a, b, ...) macro((a, b), __VA_ARGS__)
#define MSV_JOIN_3_(macro, a, b, c, ...) macro((a, b, c), __VA_ARGS__)
#define MSV_JOIN_4_(macro, a, b, c, d, ...) macro((a, b, c, d), __VA_ARGS__)
#define MSV_JOIN_5_(macro, a, b, c, d, e, ...) macro((a, b, c, d, e), __VA_ARGS__)
#define MSV_JOIN_6_(macro, a, b, c, d, e, f, ...) macro((a, b, c, d, e, f), __VA_ARGS__)
#define MSV_JOIN_7_(macro, a, b, c, d, e, f, g, ...) macro((a, b, c, d, e, f, g), __VA_ARGS__)
#define MSV_JOIN_8_(macro, a, b, c, d, e, f, g, h, ...) macro((a, b, c, d, e, f, g, h), __VA_ARGS__)

/* Before one more argument, or three, the count tells the pieces. */
#define MSV_TENTH_(a, b, c, d, e, f, g, h, i, n, ...) MSV_JOIN_##n##_
#define MSV_TWELFTH_(a, b, ...) MSV_TENTH_(__VA_ARGS__)
#define MSV_TYPE_AND_1_(macro, ...) MSV_TENTH_(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 1, )(macro, __VA_ARGS__)
#define MSV_TYPE_AND_3_(macro, ...) MSV_TWELFTH_(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 1, 1, 1, )(macro, __VA_ARGS__)

/* Before options it cannot. But an option starts with a dot and a descriptor with a parenthesis, which shows whether a
 * comma has pushed the last descriptor into the first option's place. */
#define MSV_PUSHED_(...) , MSV_JOIN_2_,
#define MSV_SECOND_(a, b, ...) b
#define MSV_BY_THIRD_(a, b, option, ...) MSV_APPLY_(MSV_SECOND_, MSV_PUSHED_ option, MSV_JOIN_1_, )
#define MSV_BY_FIFTH_(a, b, ...) MSV_BY_THIRD_(__VA_ARGS__)
#define MSV_TYPE_1_AND_OPTIONS_(macro, ...) MSV_BY_THIRD_(__VA_ARGS__, , , )(macro, __VA_ARGS__)
#define MSV_TYPE_3_AND_OPTIONS_(macro, ...) MSV_BY_FIFTH_(__VA_ARGS__, , , , , )(macro, __VA_ARGS__)

#undef msv_as
#undef msv_count_as
#undef msv_darray_new
#undef msv_layout_fields
#undef msv_layout_indexed
#undef msv_layout_span
#undef msv_layout_strided
#undef msv_plan_halo_of

#define msv_as(...) MSV_TYPE_AND_1_(MSV_AS_, __VA_ARGS__)
#define msv_count_as(...) MSV_TYPE_AND_1_(MSV_COUNT_AS_, __VA_ARGS__)
#define msv_layout_span(...) MSV_TYPE_AND_1_(MSV_LAYOUT_SPAN_, __VA_ARGS__)
#define msv_layout_strided(...) MSV_TYPE_AND_3_(MSV_LAYOUT_STRIDED_, __VA_ARGS__)
#define msv_layout_indexed(...) msv_layout_indexed_at(MSV_TYPE_1_AND_OPTIONS_(MSV_INDEXED_, __VA_ARGS__))
#define msv_darray_new(grid, ...) msv_darray_new_at(grid, MSV_TYPE_1_AND_OPTIONS_(MSV_DARRAY_, __VA_ARGS__))
#define msv_plan_halo_of(comm, ...) msv_plan_halo_of_at(comm, MSV_TYPE_3_AND_OPTIONS_(MSV_HALO_OF_, __VA_ARGS__))
#define msv_layout_fields(T, n, ...) \
    msv_layout_fields_at(sizeof(MSV_BARE_(T)), (size_t)(n), MSV_LISTED_(msv_field, MSV_FIELDS_(T, __VA_ARGS__)), MSV_HERE)

#define MSV_AS_(T, buffer) (msv_buffer_as(msv_type_of(T), buffer))
#define MSV_COUNT_AS_(T, status) msv_count_as_at(sizeof(MSV_BARE_(T)), (status).bytes, MSV_HERE)
#define MSV_LAYOUT_SPAN_(T, n) MSV_LAYOUT_STRIDED_(T, 1, n, 0)
#define MSV_LAYOUT_STRIDED_(T, blocks, length, stride) \
    msv_layout_strided_at(msv_type_of(T), (size_t)(blocks), (size_t)(length), (ptrdiff_t)(stride), MSV_HERE)
#define MSV_LIST_(...) __VA_ARGS__
#define MSV_INDEXED_(T, ...) MSV_CALL2_(MSV_LIST_, msv_indexed_options, msv_type_of(T), __VA_ARGS__, )
#define MSV_DARRAY_(T, ...) MSV_CALL2_(MSV_LIST_, msv_darray_options, msv_type_of(T), __VA_ARGS__, )
#define MSV_HALO_OF_(T, ...) MSV_CALL4_(MSV_LIST_, msv_halo_of_options, msv_type_of(T), __VA_ARGS__, )

/* clang-format on */
/** @endcond */

#endif
