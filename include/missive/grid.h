/** @file
 * Process grids, and the blocks that they can be cut into. A block is a grid too.
 *
 * @code
 * msv_grid *grid = msv_grid_new(world, msv_rcb(0, 0, 1), .periodic = {false, false, true});
 * msv_grid *row = msv_grid_block(grid, msv_rcb(1, 0, 1));
 * const int64_t total = msv_sum(row->comm, grid->rank);
 * printf("row %d adds up to %" PRId64 "; rank %d is on my right\n", grid->coords[MSV_ROW], total,
 *        grid->above[MSV_COLUMN]);
 * msv_grid_free(row);
 * msv_grid_free(grid);
 * @endcode
 *
 * Axes are listed slowest first, as in C: ranks count along the last one. Shapes and coordinates are buffers
 * of any integer type, most simply from msv_ints(). A constructor is collective, and gives NULL on all ranks
 * if it fails while errors are returned.
 *
 * `grid` is a grid or a block. `shape`, `coords` and `steps` have an entry for each axis, and `axes` lists
 * axes by number. A new grid or block is for msv_grid_free(), which returns an #msv_status.
 */
#ifndef MISSIVE_GRID_H
#define MISSIVE_GRID_H

#include <missive/comm.h>
#include <missive/layout.h>

/** The maximum number of axes of a grid or of a distributed array. */
#define MSV_MOST_DIMS 8

/** The axes of a grid whose shape is msv_rcb(). */
typedef enum msv_rcb_axis {
    MSV_BATCH, /**< The slowest. */
    MSV_ROW,   /**< The row's number: it grows down a column. */
    MSV_COLUMN /**< The fastest: rank = column + columns * (row + rows * batch). */
} msv_rcb_axis;

/** A grid or a block, as one rank sees it. */
struct msv_grid_facts {
    msv_comm *comm;                     /**< Of its ranks, and freed with it. NULL on a spare rank. */
    bool spare;                         /**< This rank lies beyond the grid. */
    int dims;                           /**< How many axes it has. */
    int size;                           /**< How many ranks. */
    int rank;                           /**< This rank's number in it; #MSV_NOBODY if it is spare. */
    int shape[MSV_MOST_DIMS];           /**< Ranks along each axis. */
    int coords[MSV_MOST_DIMS];          /**< Of this rank; -1 if it is spare. */
    bool periodic[MSV_MOST_DIMS];       /**< The axis wraps. In a block, it must also span the grid's. */
    int below[MSV_MOST_DIMS];           /**< The rank one step down each axis, or #MSV_NOBODY. */
    int above[MSV_MOST_DIMS];           /**< The rank one step up. */
    const struct msv_grid_facts *whole; /**< The grid that a block was cut from; otherwise this one. */
    int start[MSV_MOST_DIMS];           /**< The coordinates in `whole` of this grid's rank 0. */
    int block;                          /**< Which of the blocks of `whole` this is, counted as ranks are. */
    int blocks;                         /**< How many there are. */
};

/** A grid. Its members can be read, and only the library makes one. */
typedef const struct msv_grid_facts msv_grid;

/** A place in a grid. */
typedef struct msv_coords {
    int at[MSV_MOST_DIMS]; /**< Along each axis. */
} msv_coords;

/** Options of msv_grid_new(). */
typedef struct msv_grid_options {
    MSV_OPTIONS_HEAD_;
    bool periodic[MSV_MOST_DIMS]; /**< The axes that wrap around. */
    const char *name;             /**< Of its communicator, in error messages. It is copied. */
} msv_grid_options;

/** `msv_ints(a, b, ...)` is a buffer of these integers. */
#define msv_ints(...) \
    (msv_ints_make(MSV_LISTED_(msv_listed_int_, __VA_ARGS__) + MSV_REQUIRE_INTEGERS_(__VA_ARGS__)))
/** A shape, or a place, in a grid of rows, columns and batches. Index its facts by #msv_rcb_axis. */
#define msv_rcb(rows, columns, batches) msv_ints(batches, rows, columns)

/** `msv_grid_new(comm, shape)` arranges the first ranks of `comm`, which keep their numbers; the rest are
 * spare. Extents of 0 are chosen as evenly as possible, the largest first. */
#define msv_grid_new(...) MSV_CALL2_(msv_grid_new_at, msv_grid_options, __VA_ARGS__, )
/** `msv_grid_block(grid, shape)` cuts a grid into blocks, and gives this rank's. An extent of 0 is the whole
 * axis, and blocks at the upper edges may be smaller. */
#define msv_grid_block(...) MSV_CALL2_(msv_grid_block_at, msv_options, __VA_ARGS__, )
/** `msv_grid_along(grid, axes)` gives a new communicator of the ranks whose coordinates differ from this
 * rank's only along the axes listed; NULL on a spare rank. It is collective. */
#define msv_grid_along(...) MSV_CALL2_(msv_grid_along_at, msv_options, __VA_ARGS__, )
/** `msv_grid_rank(grid, coords)` is the rank at a place. Coordinates out of range are errors, on a periodic
 * axis too. */
#define msv_grid_rank(...) MSV_CALL2_(msv_grid_rank_at, msv_options, __VA_ARGS__, )
/** `msv_grid_coords(grid, rank)` gives the #msv_coords of a rank. */
#define msv_grid_coords(...) MSV_CALL2_(msv_grid_coords_at, msv_options, __VA_ARGS__, )
/** `msv_grid_neighbour(grid, steps)` is the rank so many steps from this one along each axis, or #MSV_NOBODY
 * beyond an edge that does not wrap. */
#define msv_grid_neighbour(...) MSV_CALL2_(msv_grid_neighbour_at, msv_options, __VA_ARGS__, )
/** `msv_grid_free(grid)` frees a grid and its communicator, collectively. Its arrays, blocks and idle
 * plans may be freed later. NULL is legal. */
#define msv_grid_free(...) MSV_CALL1_(msv_grid_free_at, msv_options, __VA_ARGS__, )

/** msv_grid_free() for a destructor. `unwinding` and `site` are as in msv_comm_dispose(). */
MSV_API void msv_grid_dispose(msv_grid *grid, bool unwinding, msv_site site);

/** @cond */
#define MSV_NEEDS_INTEGERS_ "msv_ints takes integers of up to 64 bits"
#ifdef __cplusplus
extern "C++" {
#include <type_traits>

/* Braces in C++ would refuse a size_t. */
struct msv_listed_int_ {
    int64_t value;
    template <class T> msv_listed_int_(T given) : value(static_cast<int64_t>(given)) {
        if constexpr (std::is_enum_v<T>)
            static_assert(sizeof given <= sizeof value, MSV_NEEDS_INTEGERS_);
        else
            static_assert(std::is_integral_v<decltype(+given)> && sizeof(+given) <= sizeof value,
                          MSV_NEEDS_INTEGERS_);
    }
};
}
#define MSV_REQUIRE_INTEGERS_(...) 0
#else
typedef int64_t msv_listed_int_;

/* The sum of the first 32 has an unsigned type only if all of them are integers. */
/* clang-format off */
#define MSV_ADD_8_(a, b, c, d, e, f, g, h) + (a) + (b) + (c) + (d) + (e) + (f) + (g) + (h)
#define MSV_ADD_FIRST_8_(a, b, c, d, e, f, g, h, ...) MSV_ADD_8_(a, b, c, d, e, f, g, h)
#define MSV_ADD_FIRST_16_(a, b, c, d, e, f, g, h, ...) \
    MSV_ADD_8_(a, b, c, d, e, f, g, h) MSV_ADD_FIRST_8_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0)
#define MSV_ADD_FIRST_24_(a, b, c, d, e, f, g, h, ...) \
    MSV_ADD_8_(a, b, c, d, e, f, g, h) MSV_ADD_FIRST_16_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0)
#define MSV_ADD_FIRST_32_(a, b, c, d, e, f, g, h, ...) \
    MSV_ADD_8_(a, b, c, d, e, f, g, h) MSV_ADD_FIRST_24_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0)
/* clang-format on */
#define MSV_REQUIRE_INTEGERS_(...)                                                            \
    MSV_REQUIRE_(MSV_KIND_OF_(0ULL MSV_ADD_FIRST_32_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0)) == \
                     MSV_KIND_UNSIGNED,                                                       \
                 MSV_NEEDS_INTEGERS_)
#endif

static inline msv_buffer msv_ints_make(const msv_listed_int_ *values, size_t count) {
    return msv_buffer_make(MSV_FORM_VALUE, values, count, msv_type_make(MSV_KIND_SIGNED, sizeof *values),
                           true);
}
/** @endcond */

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_grid *msv_grid_new_at(msv_comm *comm, msv_buffer shape, const msv_grid_options *options,
                                  msv_site site);
MSV_API msv_grid *msv_grid_block_at(msv_grid *grid, msv_buffer shape, const msv_options *options,
                                    msv_site site);
MSV_API msv_comm *msv_grid_along_at(msv_grid *grid, msv_buffer axes, const msv_options *options,
                                    msv_site site);
MSV_API int msv_grid_rank_at(msv_grid *grid, msv_buffer coords, const msv_options *options, msv_site site);
MSV_API msv_coords msv_grid_coords_at(msv_grid *grid, int rank, const msv_options *options, msv_site site);
MSV_API int msv_grid_neighbour_at(msv_grid *grid, msv_buffer steps, const msv_options *options,
                                  msv_site site);
MSV_API msv_status msv_grid_free_at(msv_grid *grid, const msv_options *options, msv_site site);
/** @} */

#endif
