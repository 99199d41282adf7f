/** @file
 * The same macros in C++17 and later. `<missive.h>` brings this header in.
 *
 * @code{.cpp}
 * std::vector<double> mine(3, 1.0);
 * msv_vec(double) all{};
 * msv_allreduce(world, msv_of(mine), msv_of(mine), MSV_SUM);
 * msv_gatherv(world, msv_of(mine), msv_into(&all), .root = 0);
 * std::vector<double> kept(all.begin(), all.end());
 * msv_vec_free(&all);
 * @endcode
 *
 * Elements must be trivially copyable and hold no pointer, and `std::complex` counts as a complex number.
 * msv_of() takes any contiguous container, which as a destination keeps its size; only an msv_vec() can grow
 * in a call. Options must come in the order in which their struct declares them.
 */
#ifndef MISSIVE_CXX_H
#define MISSIVE_CXX_H

#include <missive/cxx_type.h>
#include <missive/layout.h>
#include <missive/scalar.h>
#include <missive/vector.h>

/** @cond */
/* Programs wrap C headers in extern "C" out of habit. */
extern "C++" {

#include <iterator>
#include <memory>
#include <type_traits>

namespace msv_detail {

template <class T> msv_buffer span(T *data, size_t count, msv_form form = MSV_FORM_SPAN) {
    return msv_buffer_make(form, data, count, type_of<T>(), std::is_const_v<T>);
}

template <class T> msv_buffer bytes(T *data, size_t count) {
    return msv_buffer_make(MSV_FORM_SPAN, data, count, msv_type_make(MSV_KIND_BYTES, 1), std::is_const_v<T>);
}

/* Temporaries, here and below, last until the end of the statement that holds the call. */
template <class T> std::decay_t<T> copy(T &&value) {
    return value;
}

template <class T> const T *address(const T &temporary) {
    return std::addressof(temporary);
}

template <char first, class T> const T *options(const T &temporary) {
    static_assert(first == '.' || first == '\0', MSV_OPTIONS_NEED_NAMES_);
    return std::addressof(temporary);
}

template <class T, size_t N> const T *listed(const T (&list)[N]) {
    return list;
}

template <class T, size_t N> std::integral_constant<size_t, N> length(const T (&list)[N]);

template <class Container> msv_buffer content(Container &container) {
    if constexpr (is_vector<std::remove_const_t<Container>>)
        return msv_buffer_of(&container, type_of<decltype(*container.data)>(), std::is_const_v<Container>);
    else
        return span(std::data(container), std::size(container));
}

template <class Vector> msv_buffer growing(Vector *target, msv_form form) {
    static_assert(is_vector<std::remove_const_t<Vector>>, "only an msv_vec can grow in a call");
    return msv_buffer_make(form, target, sizeof *target->data, type_of<decltype(*target->data)>(),
                           std::is_const_v<Vector>);
}

template <class T> bool push(vector<T> *target, std::remove_cv_t<T> value, msv_site site) {
    return msv_vec_push_at(target, sizeof value, &value, site);
}

template <class T, msv_kind kind = kind_of<T>()>
using widened =
    std::conditional_t<kind == MSV_KIND_UNSIGNED, uint64_t,
                       std::conditional_t<kind == MSV_KIND_SIGNED || kind == MSV_KIND_BOOL, int64_t, T>>;

template <class T> struct truth {
    static_assert(!std::is_array_v<std::remove_reference_t<T>>, MSV_NEEDS_ALLREDUCE_);
    using type = bool;
};

template <class Member> msv_field field(size_t offset) {
    static_assert(!std::is_reference_v<Member>, "a pointer means nothing on another rank");
    return {offset, sizeof(Member), type_of<std::remove_extent_t<Member>>()};
}

template <class T> T reduce(msv_comm *comm, T value, msv_op op, const msv_options *options, msv_site site) {
    static_assert(kind_of<T>() != MSV_KIND_OPAQUE, MSV_NEEDS_NUMBER_);
    msv_reduce_scalar_at(comm, &value, type_of<T>(), op, options, site);
    return value;
}

} // namespace msv_detail
}

#undef msv_vec
#undef msv_vec_push
#undef MSV_FIELD_
#undef MSV_LISTED_
#undef MSV_OPTIONS_

#define msv_type_of(...) msv_detail::type_of<__VA_ARGS__>()
#define msv_one(...) msv_detail::span(std::addressof(__VA_ARGS__), 1)
#define msv_value(...) msv_detail::span(msv_detail::address(msv_detail::copy(__VA_ARGS__)), 1, MSV_FORM_VALUE)
#define msv_span(p, n) msv_detail::span(p, static_cast<size_t>(n))
#define msv_bytes(p, n) msv_detail::bytes(p, static_cast<size_t>(n))
#define msv_into(vector) msv_detail::growing(vector, MSV_FORM_INTO)
#define msv_append(vector) msv_detail::growing(vector, MSV_FORM_APPEND)
#define msv_vec(...) msv_detail::vector<__VA_ARGS__>
#define msv_vec_push(vector, ...) msv_detail::push(vector, __VA_ARGS__, MSV_HERE)

#define MSV_TYPE_OF_(x) msv_detail::type_of<decltype(x)>()
#define MSV_IS_CONST_(p) std::is_const_v<std::remove_reference_t<decltype(*(p))>>
#define MSV_LISTED_(type, ...) \
    msv_detail::listed<type>({__VA_ARGS__}), decltype(msv_detail::length<type>({__VA_ARGS__}))::value
#define MSV_FIELD_(T, member) msv_detail::field<decltype(T::member)>(offsetof(T, member))
#define MSV_OF_(container) msv_detail::content(container)
#define MSV_TRUTH_(x) typename msv_detail::truth<decltype(x)>::type
#define MSV_UNCHANGED_(x) std::decay_t<decltype(x)>
#define MSV_WIDENED_(x) msv_detail::widened<MSV_UNCHANGED_(x)>
#define MSV_SCALAR_(op, result, comm, x, ...) \
    msv_detail::reduce(comm, static_cast<result(x)>(x), op, MSV_OPTIONS_(msv_options, __VA_ARGS__), MSV_HERE)

/* Options that are left out, and designators before C++20, draw no warning from a system header's macro. */
#pragma GCC system_header
#define MSV_OPTIONS_(type, ...) \
    (sizeof(#__VA_ARGS__) > 1 ? msv_detail::options<*#__VA_ARGS__>(__extension__ type{__VA_ARGS__}) : nullptr)
/** @endcond */

#endif
