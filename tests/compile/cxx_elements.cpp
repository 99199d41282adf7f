// Which C++ types hold a pointer, and which are numbers. It is enough that this compiles.
#include <missive.h>

#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <list>
#include <optional>
#include <string_view>
#include <system_error>
#include <tuple>
#include <typeindex>
#include <variant>
#include <vector>
#if __cplusplus >= 202002L
#include <coroutine>
#include <ranges>
#include <span>
#endif

namespace {

template <class... T> constexpr bool all_point = (msv_detail::holds_pointer<T>() && ...);
template <class... T> constexpr bool none_point = (!msv_detail::holds_pointer<T>() && ...);

struct vec3 {
    using value_type = double;
    double v[3];
    double *data();
    const double *data() const;
    const double *begin() const;
    size_t size() const;
    double &operator[](int);
    const double &operator[](int) const;
};

struct short_name {
    char letters[32];
    short_name(const char *, size_t);
    const char *data() const;
    size_t size() const;
};

struct matrix_view {
    double *start;
    size_t rows, columns, stride;
    double *data() const;
};

struct const_view {
    const double *start;
    size_t length;
    const double *data() const;
    size_t size() const;
};

struct mdspan_like {
    using data_handle_type = const double *;
    data_handle_type handle;
};

struct derived_view : std::string_view {
    using std::string_view::string_view;
};

template <class Tag> struct id { int number; };
template <class T> struct box { T content; };
template <class Derived> struct curious {};
struct recurring : curious<recurring> {
    int value;
};

static_assert(all_point<int *, const char *const[2][3], int vec3::*, void (vec3::*)(), void (*)()>);
static_assert(
    all_point<std::string_view, std::wstring_view, derived_view, matrix_view, const_view, mdspan_like>);
static_assert(all_point<std::array<int *, 2>, std::array<std::string_view, 2>, std::pair<int, const char *>,
                        std::pair<int, int &>, std::tuple<int, std::optional<std::string_view>>,
                        std::variant<int, int *>, box<double *>, box<msv_vec(int)>>);
static_assert(
    all_point<std::reference_wrapper<const int>, std::initializer_list<int>, std::vector<bool>::reference>);
static_assert(all_point<std::vector<int>::const_iterator, std::list<int>::iterator,
                        std::reverse_iterator<int *>, std::back_insert_iterator<std::vector<int>>>);
static_assert(all_point<std::error_code, std::error_condition, std::type_index>);

static_assert(none_point<int, double[2][3], vec3, short_name, recurring, box<vec3>, std::complex<double>,
                         std::bitset<70>>);
static_assert(none_point<id<struct undefined>, id<void>, id<vec3 *>, id<std::vector<int>>, id<int(int)>>);
static_assert(
    none_point<std::array<vec3, 2>, std::array<const int, 2>, std::array<bool, 2>, std::array<char, 8>,
               std::pair<const int, double>, std::tuple<int, float>, std::optional<double>,
               std::variant<int, double>, std::chrono::system_clock::time_point>);

#if __cplusplus >= 202002L
static_assert(all_point<std::span<int>, std::span<const int>, std::span<const int, 3>,
                        std::optional<std::span<int>>, std::atomic_ref<int>, std::coroutine_handle<>>);
#if !defined(__clang__) || __clang_major__ >= 16 // Older ones cannot compile the views of GCC's library.
static_assert(all_point<std::ranges::subrange<const int *>, std::ranges::ref_view<const std::vector<int>>,
                        std::ranges::take_view<std::string_view>>);
#endif
#endif

using msv_detail::kind_of;
__extension__ typedef __int128 int128;
enum class wide : int128 {};
static_assert(kind_of<int128>() == MSV_KIND_OPAQUE && kind_of<wide>() == MSV_KIND_OPAQUE);
static_assert(kind_of<long double>() == MSV_KIND_REAL && kind_of<char16_t>() == MSV_KIND_UNSIGNED);
static_assert(__extension__ kind_of<double _Complex>() == MSV_KIND_COMPLEX);
#ifdef __x86_64__
static_assert(kind_of<__float128>() == MSV_KIND_OPAQUE &&
              kind_of<std::complex<__float128>>() == MSV_KIND_OPAQUE);
#endif

} // namespace
