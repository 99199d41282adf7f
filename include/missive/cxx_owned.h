/** @file
 * Owning handles for C++. `<missive.h>` brings this header in.
 *
 * @code{.cpp}
 * const msv_owned grid{msv_grid_new(world, msv_ints(0, 0), .periodic = {true, true})};
 * const msv_owned plate{msv_darray_new(grid, double, msv_ints(60, 80), .ghosts = 1)};
 * std::vector<double> u(plate->elements);
 * const msv_owned halo{msv_plan_halo(plate)};
 * msv_plan_run(halo, msv_of(u));
 * @endcode
 *
 * Handles may be destroyed in any order, and after msv_finalize(). Declare a plan's handle after the arrays
 * that it runs on, so that it is destroyed first: an exception between a begin and its end leaves the run
 * using them.
 */
#ifndef MISSIVE_CXX_OWNED_H
#define MISSIVE_CXX_OWNED_H

#include <missive/batch.h>
#include <missive/darray.h>

/** @cond */
/* Programs wrap C headers in extern "C" out of habit. */
extern "C++" {

#include <exception>
#include <utility>

namespace msv_detail {

inline bool is_unwinding() {
    return std::uncaught_exceptions() > 0;
}

inline void dispose(msv_comm *comm, msv_site site) {
    msv_comm_dispose(comm, is_unwinding(), site);
}
inline void dispose(msv_grid *grid, msv_site site) {
    msv_grid_dispose(grid, is_unwinding(), site);
}
inline void dispose(msv_plan *plan, msv_site site) {
    msv_plan_dispose(plan, is_unwinding(), site);
}
inline void dispose(msv_batch *batch, msv_site site) {
    msv_batch_free_at(batch, nullptr, site);
}
inline void dispose(msv_darray *array, msv_site /*site*/) {
    msv_darray_free(array);
}
inline void dispose(msv_layout *layout, msv_site /*site*/) {
    msv_layout_free(layout);
}

} // namespace msv_detail
/** @endcond */

/** Owns an #msv_comm, #msv_grid, #msv_darray, #msv_plan, #msv_batch or #msv_layout, and passes for a pointer
 * to it. It can be moved, but not copied. It frees a communicator, a grid and a plan as msv_comm_dispose(),
 * msv_grid_dispose() and msv_plan_dispose() say, so an exception on one rank hangs none. */
template <class T> class msv_owned {
  public:
    /** Owns nothing. */
    msv_owned() noexcept = default;
    /** Takes `object` over, which may be NULL. An error in freeing it is reported at `file` and `line`. */
    explicit msv_owned(T *object, const char *file = __builtin_FILE(), int line = __builtin_LINE()) noexcept
        : object_(object), site_{file, line} {}
    /** Leaves `other` empty. */
    msv_owned(msv_owned &&other) noexcept : object_(other.release()), site_(other.site_) {}
    /** Frees what it owned, and leaves `other` empty. */
    msv_owned &operator=(msv_owned &&other) noexcept {
        msv_owned taken(std::move(other));
        std::swap(object_, taken.object_);
        std::swap(site_, taken.site_);
        return *this;
    }
    ~msv_owned() { reset(); }

    /** The object, or NULL. */
    T *get() const noexcept { return object_; }
    /** The same, wherever a call takes the pointer. */
    operator T *() const &noexcept { return object_; }
    /** A temporary would free the object under its pointer. */
    operator T *() const && = delete;
    /** The members of a grid or an array. */
    T *operator->() const noexcept { return object_; }
    /** Gives the object up, for the caller to free. */
    [[nodiscard]] T *release() noexcept { return std::exchange(object_, nullptr); }
    /** Frees the object now. */
    void reset() noexcept { msv_detail::dispose(release(), site_); }

  private:
    T *object_ = nullptr;
    msv_site site_{};
};

/** @cond */
namespace msv_detail {

template <class T> T *unowned(T *object) {
    return object;
}

template <class T, class Owned> T *unowned(const msv_owned<Owned> &handle) {
    static_assert(!std::is_same_v<T, Owned>, "an msv_owned frees its object itself: call its reset()");
    return handle.get();
}

} // namespace msv_detail
}

#define msv_comm_free_at(comm, ...) msv_comm_free_at(msv_detail::unowned<msv_comm>(comm), __VA_ARGS__)
#define msv_grid_free_at(grid, ...) msv_grid_free_at(msv_detail::unowned<msv_grid>(grid), __VA_ARGS__)
#define msv_plan_free_at(plan, ...) msv_plan_free_at(msv_detail::unowned<msv_plan>(plan), __VA_ARGS__)
#define msv_batch_free_at(batch, ...) msv_batch_free_at(msv_detail::unowned<msv_batch>(batch), __VA_ARGS__)
#define msv_darray_free(...) msv_darray_free(msv_detail::unowned<msv_darray>(__VA_ARGS__))
#define msv_layout_free(...) msv_layout_free(msv_detail::unowned<msv_layout>(__VA_ARGS__))
/** @endcond */

#endif
