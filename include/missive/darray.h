/** @file
 * Distributed arrays: a global shape, cut into one tile for each rank of a grid. An #msv_darray only
 * describes. The elements lie in the program's own memory, and one description serves any number of arrays.
 *
 * @code
 * msv_grid *grid = msv_grid_new(world, msv_ints(0, 0), .periodic = {true, true});
 * msv_darray *plate = msv_darray_new(grid, double, msv_ints(600, 800), .ghosts = 1);
 * double *u = calloc(plate->elements, sizeof *u);
 * msv_plan *halo = msv_plan_halo(plate, .corners = true);
 * msv_plan_run(halo, msv_span(u, plate->elements));
 * msv_vec(double) whole = {0};
 * msv_gather_tiles(plate, msv_span(u, plate->elements), msv_into(&whole));
 * msv_vec_free(&whole);
 * msv_plan_free(halo);
 * free(u);
 * msv_darray_free(plate);
 * msv_grid_free(grid);
 * @endcode
 *
 * Calls that make a description or a plan, or that move tiles, are collective over the grid, and their errors
 * go to its communicator. A spare rank has an empty tile, and may make such calls or leave them out. A buffer
 * that stands for a tile or a whole must have exactly its size.
 *
 * `array` and `model` are descriptions. `tile` is a buffer of this rank's memory, of
 * `array->elements` elements, and `whole` one of the root's whole array, which is ignored elsewhere. `shape`,
 * `index`, `count`, `below` and `above` are buffers of integers with an entry for each axis, as from
 * msv_ints().
 *
 * msv_darray_new(), msv_darray_like() and the `msv_plan_` calls return a new object, for msv_darray_free() or
 * msv_plan_free(). Scattering and gathering return an #msv_status that counts the elements that arrived on
 * this rank.
 */
#ifndef MISSIVE_DARRAY_H
#define MISSIVE_DARRAY_H

#include <missive/grid.h>
#include <missive/plan.h>
#include <missive/request.h>

/** A distributed array, as one rank sees it. Along each axis its memory holds `low` ghosts, the `count`
 * elements that it owns, `high` ghosts, and padding up to `extent`. */
struct msv_darray_facts {
    msv_grid *grid;               /**< What it is cut over. */
    msv_type type;                /**< Of an element. */
    int dims;                     /**< How many axes it has. Those beyond the grid's are not cut. */
    size_t shape[MSV_MOST_DIMS];  /**< Of the whole array. */
    size_t start[MSV_MOST_DIMS];  /**< The global index of the first element that this rank owns. */
    size_t count[MSV_MOST_DIMS];  /**< How many it owns; may be 0. */
    size_t low[MSV_MOST_DIMS];    /**< Ghosts before them, and so the local index of the first. */
    size_t high[MSV_MOST_DIMS];   /**< Ghosts after them. */
    size_t extent[MSV_MOST_DIMS]; /**< Of this rank's memory, as a C array would declare it. */
    size_t stride[MSV_MOST_DIMS]; /**< Elements from one index to the next in that memory. */
    size_t elements;              /**< In that memory: what to allocate. */
};

/** The description of a distributed array. Its members can be read, and only the library makes one. */
typedef const struct msv_darray_facts msv_darray;

/** Options of msv_darray_new(). Only `extent` and `align` may differ between ranks. */
typedef struct msv_darray_options {
    MSV_OPTIONS_HEAD_;
    size_t ghosts;                /**< The width on both sides of each of the grid's axes. */
    size_t low[MSV_MOST_DIMS];    /**< In place of `ghosts`: the width on the lower side of each axis. */
    size_t high[MSV_MOST_DIMS];   /**< The same on the upper side. */
    size_t extent[MSV_MOST_DIMS]; /**< Of this rank's memory, where it is padded; 0 is no padding. */
    size_t align;                 /**< Pads the fastest axis to a multiple of so many elements. */
    int order[MSV_MOST_DIMS];     /**< The axes as they lie in memory, slowest first; C order if left out. */
    /** For each axis, the size of the tile at each coordinate of the grid, as integers of any type. Left out,
     * the axis is cut evenly and the first tiles take the remainder. */
    msv_buffer counts[MSV_MOST_DIMS];
} msv_darray_options;

/** Options of msv_darray_like(). What is left out is as in the model, except `extent`. */
typedef struct msv_like_options {
    MSV_OPTIONS_HEAD_;
    msv_type type; /**< Of an element, from msv_type_of(). */
    /** The axes along which the points lie on the faces of the model's cells. Point i is the lower face of
     * cell i, and has its owner. One more point, the last cell's upper face, belongs to that cell's owner; on
     * a periodic axis that face is point 0, and none is added. */
    bool staggered[MSV_MOST_DIMS];
    bool no_ghosts;               /**< It has none, whatever the model has. */
    size_t ghosts;                /**< The width on both sides of each of the grid's axes. */
    size_t low[MSV_MOST_DIMS];    /**< In place of `ghosts`: the width on the lower side of each axis. */
    size_t high[MSV_MOST_DIMS];   /**< The same on the upper side. Giving either replaces all the model's
                                     widths. */
    size_t extent[MSV_MOST_DIMS]; /**< Of this rank's memory, where it is padded; 0 is no padding. */
    size_t align;                 /**< Pads the fastest axis to a multiple of so many elements. */
    int order[MSV_MOST_DIMS];     /**< The axes as they lie in memory, slowest first. */
} msv_like_options;

/** What one rank owns of an array. */
typedef struct msv_tile {
    size_t start[MSV_MOST_DIMS]; /**< The global index of its first element. */
    size_t count[MSV_MOST_DIMS]; /**< How many it owns along each axis; may be 0. */
} msv_tile;

/** A list of descriptions. */
typedef struct msv_darray_list {
    msv_darray *const *arrays; /**< The descriptions, of which some may be the same. */
    size_t count;              /**< How many there are. */
} msv_darray_list;

/** Options of msv_plan_halo(). */
typedef struct msv_halo_options {
    MSV_OPTIONS_HEAD_;
    bool corners; /**< Fills the ghosts of edges and corners too, and not only those of faces. */
    /** More fields on the same grid, of any type, shape and ghosts. Each run then takes one array for each
     * field, in this order: the first as its `array`, and the others in its own `.also`. */
    msv_darray_list also;
} msv_halo_options;

/** A neighbour beyond an edge or a corner. */
typedef struct msv_diagonal {
    int peer;                 /**< Its rank; with #MSV_NOBODY the entry is ignored. */
    int steps[MSV_MOST_DIMS]; /**< To it along each axis: -1, 0 or 1. */
} msv_diagonal;

/** Options of msv_plan_halo_of(). They mean the same as in #msv_darray_options and #msv_halo_options. */
typedef struct msv_halo_of_options {
    MSV_OPTIONS_HEAD_;
    size_t ghosts;                /**< The width on both sides of each axis. */
    size_t low[MSV_MOST_DIMS];    /**< In place of `ghosts`: the width on the lower side of each axis. */
    size_t high[MSV_MOST_DIMS];   /**< The same on the upper side. */
    size_t extent[MSV_MOST_DIMS]; /**< Of this rank's memory, where it is padded. */
    size_t align;                 /**< The fastest axis is padded to a multiple of so many elements. */
    int order[MSV_MOST_DIMS];     /**< The axes as they lie in memory, slowest first. */
    bool corners;                 /**< Edges and corners too. */
    /** With `corners`: neighbours that no chain of faces leads to. Both ends name each other. */
    const msv_diagonal *diagonals;
    size_t diagonal_count; /**< How many this rank names. */
} msv_halo_of_options;

/** Options of scattering and gathering tiles. The whole is in C order, with no padding. */
typedef struct msv_tiles_options {
    MSV_OPTIONS_HEAD_;
    int root;        /**< The rank that has, or gets, the whole. */
    msv_grid *block; /**< Works within this block of the grid: the whole is then what its tiles cover. */
    /** The whole has margins as wide as the ghosts. A scatter then fills all ghosts too, and a gather fills
     * the margins from the outermost ghosts. */
    bool margins;
} msv_tiles_options;

/** `msv_darray_new(grid, T, shape)` describes an array of elements of type `T`. */
#define msv_darray_new(grid, T, ...) \
    MSV_CALL3_(msv_darray_new_at, msv_darray_options, grid, msv_type_of(T), __VA_ARGS__, )
/** `msv_darray_like(model)` describes an array whose cuts line up with those of `model`. */
#define msv_darray_like(...) MSV_CALL1_(msv_darray_like_at, msv_like_options, __VA_ARGS__, )
/** `msv_darrays(array, ...)` lists descriptions for `.also`. */
#define msv_darrays(...) msv_darray_list_make(MSV_LISTED_(msv_listed_darray_, __VA_ARGS__))

/** `msv_darray_tile(array, rank)` gives the #msv_tile of any rank of the grid. */
#define msv_darray_tile(...) MSV_CALL2_(msv_darray_tile_at, msv_options, __VA_ARGS__, )
/** `msv_darray_owner(array, index)` is the rank that owns the element at a global index. The index wraps
 * round a periodic axis, and is an error beyond any other. */
#define msv_darray_owner(...) MSV_CALL2_(msv_darray_owner_at, msv_options, __VA_ARGS__, )
/** `msv_darray_offset(array, index)` is where that element lies in this rank's memory, in elements;
 * #MSV_NO_INDEX if another rank owns it. */
#define msv_darray_offset(...) MSV_CALL2_(msv_darray_offset_at, msv_options, __VA_ARGS__, )
/** `msv_darray_ghost_offset(array, index)` finds ghosts too, such as the one at index -1. Round a periodic
 * axis, an index that lies beyond the ghosts stands for its image nearest to the tile. It is #MSV_NO_INDEX if
 * this rank's memory has no such place, or its tile is empty. */
#define msv_darray_ghost_offset(...) MSV_CALL2_(msv_darray_ghost_offset_at, msv_options, __VA_ARGS__, )

/** `msv_plan_halo(array)` plans to fill the ghosts from their owners, however far away those are. Ghosts
 * beyond an edge that does not wrap, and those of an empty tile, are left alone. */
#define msv_plan_halo(...) MSV_CALL1_(msv_plan_halo_at, msv_halo_options, __VA_ARGS__, )
/** `msv_plan_halo_of(comm, T, count, below, above)` is the same for a code with its own decomposition. For
 * each axis it gives how many elements this rank owns, and the rank on either side or #MSV_NOBODY. */
#define msv_plan_halo_of(comm, T, ...) \
    MSV_CALL5_(msv_plan_halo_of_at, msv_halo_of_options, comm, msv_type_of(T), __VA_ARGS__, )
/** `msv_plan_redistribute(from, to)` plans to copy between two descriptions of one shape and type, whose
 * grids were made from one communicator. Run it with `.to`. Ghosts are not touched. */
#define msv_plan_redistribute(...) MSV_CALL2_(msv_plan_redistribute_at, msv_options, __VA_ARGS__, )

/** `msv_scatter_tiles(array, whole, tile)` gives each rank its tile of the root's array. */
#define msv_scatter_tiles(...) MSV_CALL3_(msv_scatter_tiles_at, msv_tiles_options, __VA_ARGS__, )
/** `msv_gather_tiles(array, tile, whole)` puts the tiles together at the root. */
#define msv_gather_tiles(...) MSV_CALL3_(msv_gather_tiles_at, msv_tiles_options, __VA_ARGS__, )
/** `msv_plan_scatter(array)` plans msv_scatter_tiles(). Run it on the whole, with `.to` the tile. */
#define msv_plan_scatter(...) MSV_CALL1_(msv_plan_scatter_at, msv_tiles_options, __VA_ARGS__, )
/** `msv_plan_gather(array)` plans msv_gather_tiles(). Run it on the tile, with `.to` the whole. */
#define msv_plan_gather(...) MSV_CALL1_(msv_plan_gather_at, msv_tiles_options, __VA_ARGS__, )

/** Frees a description. It does not communicate, and plans made from it stay valid. NULL is legal. */
MSV_API void msv_darray_free(msv_darray *array);

/** The function behind msv_darrays(), for lists whose length is known only at run time. */
static inline msv_darray_list msv_darray_list_make(msv_darray *const *arrays, size_t count) {
    const msv_darray_list list = {arrays, count};
    return list;
}

/** @cond */
typedef msv_darray *msv_listed_darray_;
/** @endcond */

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_darray *msv_darray_new_at(msv_grid *grid, msv_type type, msv_buffer shape,
                                      const msv_darray_options *options, msv_site site);
MSV_API msv_darray *msv_darray_like_at(msv_darray *model, const msv_like_options *options, msv_site site);
MSV_API msv_tile msv_darray_tile_at(msv_darray *array, int rank, const msv_options *options, msv_site site);
MSV_API int msv_darray_owner_at(msv_darray *array, msv_buffer index, const msv_options *options,
                                msv_site site);
MSV_API size_t msv_darray_offset_at(msv_darray *array, msv_buffer index, const msv_options *options,
                                    msv_site site);
MSV_API size_t msv_darray_ghost_offset_at(msv_darray *array, msv_buffer index, const msv_options *options,
                                          msv_site site);
MSV_API msv_plan *msv_plan_halo_at(msv_darray *array, const msv_halo_options *options, msv_site site);
MSV_API msv_plan *msv_plan_halo_of_at(msv_comm *comm, msv_type type, msv_buffer count, msv_buffer below,
                                      msv_buffer above, const msv_halo_of_options *options, msv_site site);
MSV_API msv_plan *msv_plan_redistribute_at(msv_darray *from, msv_darray *to, const msv_options *options,
                                           msv_site site);
MSV_API msv_status msv_scatter_tiles_at(msv_darray *array, msv_buffer whole, msv_buffer tile,
                                        const msv_tiles_options *options, msv_site site);
MSV_API msv_status msv_gather_tiles_at(msv_darray *array, msv_buffer tile, msv_buffer whole,
                                       const msv_tiles_options *options, msv_site site);
MSV_API msv_plan *msv_plan_scatter_at(msv_darray *array, const msv_tiles_options *options, msv_site site);
MSV_API msv_plan *msv_plan_gather_at(msv_darray *array, const msv_tiles_options *options, msv_site site);
/** @} */

#endif
