/** @file
 * The same macros in C++17 and later. `<missive.h>` brings this header in.
 *
 * @code{.cpp}
 * std::vector<double> mine(3, 1.0), all;
 * msv_allreduce(world, msv_of(mine), msv_of(mine), MSV_SUM);
 * msv_gatherv(world, msv_of(mine), msv_into(&all), .root = 0);
 * @endcode
 *
 * Elements must be trivially copyable and hold no pointer, and `std::complex` counts as a complex number.
 * msv_of() takes any contiguous container, which as a destination keeps its size. A temporary that holds its
 * elements counts as a value. msv_into() and msv_append() take a `std::vector`, a `std::string`, or another
 * such container with `resize` and `capacity`. Options must come in the order in which their struct declares
 * them, and an array's entries in one pair of braces.
 */
#ifndef MISSIVE_CXX_H
#define MISSIVE_CXX_H

#include <missive/cxx_comma.h>
#include <missive/cxx_owned.h>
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

template <class T, class Count> msv_buffer span(T *data, const Count &count, msv_form form = MSV_FORM_SPAN) {
    return msv_buffer_make(form, data, static_cast<size_t>(count), type_of<T>(), std::is_const_v<T>);
}

template <class T, class Count> msv_buffer bytes(T *data, const Count &count) {
    return msv_buffer_make(MSV_FORM_SPAN, data, static_cast<size_t>(count), msv_type_make(MSV_KIND_BYTES, 1),
                           std::is_const_v<T>);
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

/* What a temporary holds is copied by a call that outlives it. What a temporary view shows lies elsewhere. */
template <class Given> msv_buffer content(Given &&container) {
    using Container = std::remove_reference_t<Given>;
    using Plain = std::remove_const_t<Container>;
    if constexpr (is_vector<Plain>)
        return msv_buffer_of(&container, type_of<decltype(*container.data)>(), std::is_const_v<Container>);
    else if constexpr (!std::is_reference_v<Given> &&
                       (is_standard_reference<Plain> || !holds_pointer<Plain>()))
        return span(std::data(std::as_const(container)), std::size(container), MSV_FORM_VALUE);
    else
        return span(std::data(container), std::size(container));
}

template <class Container> msv_any_vec view(void *address) noexcept {
    Container &container = *static_cast<Container *>(address);
    return {container.data(), container.size(), container.capacity()};
}

/* No exception may pass through the library. */
template <class Container> bool resize(void *address, size_t length) noexcept {
#ifdef __cpp_exceptions
    try {
        static_cast<Container *>(address)->resize(length);
    } catch (...) {
        return false;
    }
#else
    static_cast<Container *>(address)->resize(length);
#endif
    return true;
}

template <class Container> inline constexpr msv_container_ops ops_of = {view<Container>, resize<Container>};

template <class T>
using resizable = decltype(std::declval<T &>().resize(some<T>().capacity()), *std::declval<T &>().data());

template <class Vector> msv_buffer growing(Vector *target, msv_form form) {
    if constexpr (is_vector<std::remove_const_t<Vector>>) {
        return msv_buffer_make(form, target, sizeof *target->data, type_of<decltype(*target->data)>(),
                               std::is_const_v<Vector>);
    } else if constexpr (shows<Vector, resizable>) {
        return msv_buffer_container(form, target, &ops_of<Vector>, type_of<decltype(*target->data())>());
    } else {
        static_assert(shows<Vector, resizable>,
                      "only an msv_vec, or a contiguous container that can be resized, grows in a call");
        return {};
    }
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

#undef msv_of
#undef msv_vec
#undef msv_vec_push
#undef MSV_FIELD_
#undef MSV_LISTED_
#undef MSV_OPTIONS_

#define msv_type_of(...) (msv_detail::type_of<MSV_BARE_(__VA_ARGS__)>())
#define msv_one(...) msv_detail::span(std::addressof(__VA_ARGS__), 1)
#define msv_value(...) msv_detail::span(msv_detail::address(msv_detail::copy(__VA_ARGS__)), 1, MSV_FORM_VALUE)
#define msv_span(...) (msv_detail::span(__VA_ARGS__, MSV_FORM_SPAN))
#define msv_of(...) (msv_detail::content(__VA_ARGS__))
#define msv_bytes(...) msv_detail::bytes(__VA_ARGS__)
#define msv_into(...) msv_detail::growing(__VA_ARGS__, MSV_FORM_INTO)
#define msv_append(...) msv_detail::growing(__VA_ARGS__, MSV_FORM_APPEND)
#define msv_vec(...) msv_detail::vector<MSV_BARE_(__VA_ARGS__)>
#define msv_vec_push(vector, ...) msv_detail::push(vector, __VA_ARGS__, MSV_HERE)

#define MSV_TYPE_OF_(x) msv_detail::type_of<decltype(x)>()
#define MSV_IS_CONST_(p) std::is_const_v<std::remove_reference_t<decltype(*(p))>>
#define MSV_LISTED_(type, ...) \
    msv_detail::listed<type>({__VA_ARGS__}), decltype(msv_detail::length<type>({__VA_ARGS__}))::value
#define MSV_FIELD_(T, member) \
    msv_detail::field<decltype(MSV_BARE_(T)::member)>(__builtin_offsetof(MSV_BARE_(T), member))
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
