/** @file
 * Which C++ types can be elements, and their #msv_type. `<missive.h>` brings this header in.
 *
 * @code{.cpp}
 * const msv_type wave = msv_type_of(std::complex<float>);
 * printf("%u bytes each\n", (unsigned)wave.size);
 * @endcode
 */
#ifndef MISSIVE_CXX_TYPE_H
#define MISSIVE_CXX_TYPE_H

#include <missive/type.h>

/** @cond */
/* Programs wrap C headers in extern "C" out of habit. */
extern "C++" {

#include <array>
#include <complex>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <type_traits>

namespace msv_detail {

template <class T> struct vector {
    T *data;
    size_t len, cap;

    T *begin() const { return data; }
    T *end() const { return data + len; }
    T &operator[](size_t index) const { return data[index]; }
};

template <class T> inline constexpr bool is_vector = false;
template <class T> inline constexpr bool is_vector<vector<T>> = true;

/* ---- Numbers ---- */

/* A size does not tell a format: __float128 is as large as long double. */
template <class T, class Standard> constexpr bool has_format_of() {
    return sizeof(T) == sizeof(Standard) &&
           std::numeric_limits<T>::digits == std::numeric_limits<Standard>::digits;
}

template <class T> constexpr bool is_real() {
    if constexpr (std::is_floating_point_v<T>)
        return has_format_of<T, float>() || has_format_of<T, double>() || has_format_of<T, long double>();
    else
        return false;
}

template <class T>
inline constexpr bool is_complex = __extension__(std::is_same_v<T, float _Complex> ||
                                                 std::is_same_v<T, double _Complex> ||
                                                 std::is_same_v<T, long double _Complex>);
template <class T> inline constexpr bool is_complex<std::complex<T>> = is_real<T>();

template <class T> constexpr msv_kind kind_of() {
    if constexpr (std::is_enum_v<T>)
        return kind_of<std::underlying_type_t<T>>();
    else if constexpr (std::is_same_v<T, bool>)
        return MSV_KIND_BOOL;
    else if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(int64_t))
        return std::is_signed_v<T> ? MSV_KIND_SIGNED : MSV_KIND_UNSIGNED;
    else if constexpr (is_real<T>())
        return MSV_KIND_REAL;
    else
        return is_complex<T> ? MSV_KIND_COMPLEX : MSV_KIND_OPAQUE;
}

template <class T> struct innermost { using type = T; };
template <class T, size_t N> struct innermost<T[N]> : innermost<std::remove_cv_t<T>> {};
template <class T, size_t N> struct innermost<std::array<T, N>> : innermost<std::remove_cv_t<T>> {};

template <class T> constexpr size_t row_of() {
    using element = typename innermost<T>::type;
    return std::is_same_v<T, element> ? 0 : MSV_ROW_CODE_(kind_of<element>(), sizeof(element));
}

/* ---- Pointers in disguise ----
 * C++ cannot list the members of a class, so one that points elsewhere is known by its interface. Each of
 * these signs is a type that exists only for such a class. */

template <class T> const T &some();
template <class Reference>
using if_writable = std::enable_if_t<std::is_lvalue_reference_v<Reference> &&
                                     !std::is_const_v<std::remove_reference_t<Reference>>>;

/* What a const object lets one write is no part of it. */
template <class T> using writable_target = if_writable<decltype(*some<T>())>;
template <class T> using writable_item = if_writable<decltype(some<T>()[0])>;
template <class T> using writable_data = if_writable<decltype(*some<T>().data())>;
template <class T> using writable_range = if_writable<decltype(*some<T>().begin())>;
/* A view of const elements is made of an address and a length, and has room for no more. */
template <class T>
using address_and_length =
    std::enable_if_t<sizeof(T{some<T>().data(), some<T>().size()}) <= 2 * sizeof(void *)>;
template <class T> using iterator = typename std::iterator_traits<T>::iterator_category;
template <class T> using mdspan = typename T::data_handle_type;
template <class T> using smart_pointer = std::void_t<typename T::element_type, decltype(*some<T>())>;
template <class T> using range_adaptor = decltype(std::declval<T>().base().begin());
template <class T> using subrange = decltype(some<T>().next().begin());
template <class T> using atomic_ref = decltype(T::required_alignment);
template <class T> using bit_reference = std::enable_if_t<std::is_convertible_v<T, bool>, decltype(&T::flip)>;
template <class T> using error_code = decltype(some<T>().category().message(0));
template <class T> using type_index = decltype(some<T>().hash_code(), some<T>().name());
template <class T> using source_location = decltype(T::current().file_name());
template <class T> using coroutine_handle = decltype(T::from_address(nullptr));

template <class T, template <class> class Sign, class = void> inline constexpr bool shows = false;
template <class T, template <class> class Sign>
inline constexpr bool shows<T, Sign, std::void_t<Sign<T>>> = true;
template <class T, template <class> class... Signs>
inline constexpr bool shows_any = (shows<T, Signs> || ...);

template <class T> constexpr bool holds_pointer();

/* A template such as pair, optional or array is taken to hold each of its arguments that fits in it. */
template <class Whole, class Part, class = void> inline constexpr bool part_points = false;
template <class Whole, class Part>
inline constexpr bool
    part_points<Whole, Part, std::enable_if_t<std::is_object_v<Part> && sizeof(Part) <= sizeof(Whole)>> =
        holds_pointer<Part>();
template <class Whole, class Part> inline constexpr bool part_points<Whole, Part &> = true;
template <class Whole, class Part> inline constexpr bool part_points<Whole, Part &&> = true;

template <class T> inline constexpr bool wraps_pointer = false;
template <template <class...> class Template, class... Parts>
inline constexpr bool wraps_pointer<Template<Parts...>> = (part_points<Template<Parts...>, Parts> || ...);
template <template <class, auto> class Template, class Part, auto length>
inline constexpr bool wraps_pointer<Template<Part, length>> = part_points<Template<Part, length>, Part>;

template <class T> inline constexpr bool is_standard_reference = false;
template <class T> inline constexpr bool is_standard_reference<std::reference_wrapper<T>> = true;
template <class T> inline constexpr bool is_standard_reference<std::initializer_list<T>> = true;

template <class Qualified> constexpr bool holds_pointer() {
    using T = std::remove_cv_t<std::remove_all_extents_t<Qualified>>;
    if constexpr (std::is_class_v<T>)
        return is_standard_reference<T> || wraps_pointer<T> ||
               shows_any<T, writable_target, writable_item, writable_data, writable_range, address_and_length,
                         iterator, mdspan, smart_pointer, range_adaptor, subrange, atomic_ref, bit_reference,
                         error_code, type_index, source_location, coroutine_handle>;
    else
        return std::is_pointer_v<T> || std::is_member_pointer_v<T>;
}

template <class Qualified> msv_type type_of() {
    using T = std::remove_cv_t<std::remove_reference_t<Qualified>>;
    using element = std::remove_all_extents_t<T>;
    /* Looser than trivially copyable in one way: std::pair has its own assignment, yet is plain bytes. */
    constexpr bool is_plain =
        std::is_trivially_copy_constructible_v<element> && std::is_trivially_destructible_v<element>;
    static_assert(!std::is_void_v<T>, "a void pointer needs msv_bytes");
    static_assert(!is_vector<element>, "a vector needs msv_of or msv_into");
    static_assert(is_plain, "an element must be trivially copyable");
    if constexpr (is_plain && !is_vector<element>)
        static_assert(!holds_pointer<T>(),
                      "a pointer means nothing on another rank; what a view shows travels with msv_of");
    return msv_type_of_parts_(kind_of<T>(), row_of<T>(), sizeof(T));
}

} // namespace msv_detail
}
/** @endcond */

#endif
