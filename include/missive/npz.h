/** @file
 * Checkpoints: distributed arrays, plain values and particles, by name, in one NumPy `.npz` file. What any
 * number of ranks saved, any other number loads, bit for bit.
 *
 * @code
 * msv_grid *grid = msv_grid_new(world, msv_ints(0, 0));
 * msv_darray *plate = msv_darray_new(grid, double, msv_ints(60, 80));
 * double *u = calloc(plate->elements, sizeof *u);
 * int step = 0;
 * msv_vec(float) tracers = {0};
 * const msv_npz_member state[] = {msv_npz_array("u", plate, msv_span(u, plate->elements)),
 *                                 msv_npz_value("step", msv_one(step)),
 *                                 msv_npz_parts("tracers", msv_into(&tracers))};
 * msv_npz_save(world, msv_members_of(state), "state.npz");
 * msv_npz_load(world, msv_members_of(state), "state.npz");
 * msv_vec_free(&tracers);
 * free(u);
 * msv_darray_free(plate);
 * msv_grid_free(grid);
 * @endcode
 *
 * The calls are collective. All ranks give the same members in the same order, and one path on a file system
 * that they share. Whatever goes wrong with the file is #MSV_ERR_FILE on all ranks, with its cause.
 *
 * `members` is an #msv_member_list. A vector given with msv_into() is saved as it is then, and sized by a
 * load, so one list serves for both. Saving and loading return an #msv_status that adds up this rank's
 * elements.
 */
#ifndef MISSIVE_NPZ_H
#define MISSIVE_NPZ_H

#include <missive/npy.h>

/** The longest name of a member, in bytes of UTF-8. With `.npy` after it, it is a legal name of a file. */
#define MSV_NPZ_MAX_NAME 251
/** The most members in one call. */
#define MSV_NPZ_MAX_MEMBERS 200000

/** How a member is spread over the ranks. */
typedef enum msv_npz_spread {
    MSV_NPZ_VALUE, /**< Every rank has all of it. */
    MSV_NPZ_ARRAY, /**< Each has a tile. */
    MSV_NPZ_PARTS  /**< Each has a part, and the parts follow each other in rank order. */
} msv_npz_spread;

/** A name, and the memory that is saved or loaded under it. It owns neither. */
typedef struct msv_npz_member {
    const char *name;      /**< Any UTF-8 text of 1 to #MSV_NPZ_MAX_NAME bytes. */
    msv_npz_spread spread; /**< What `data` is. */
    msv_darray *array;     /**< The description of an #MSV_NPZ_ARRAY. */
    msv_buffer data;       /**< This rank's memory. */
} msv_npz_member;

/** A list of members. */
typedef struct msv_member_list {
    const msv_npz_member *members; /**< The first. */
    size_t count;                  /**< How many there are. */
} msv_member_list;

/** A member of a file, as msv_npz_list() finds it. */
typedef struct msv_npz_entry {
    char name[MSV_NPZ_MAX_NAME + 1]; /**< As `numpy.load` shows it. */
    msv_npy_info info;               /**< What it holds. Its `error` is set if it cannot be loaded. */
} msv_npz_entry;

/** The member `name` for a distributed `array`, of which `tile` is this rank's memory. Its grid was made from
 * the call's communicator, or has that one as its own. */
static inline msv_npz_member msv_npz_array(const char *name, msv_darray *array, msv_buffer tile) {
    const msv_npz_member member = {name, MSV_NPZ_ARRAY, array, tile};
    return member;
}

/** The member `name` for `data` that is the same on all ranks, such as the step. A load must fill it exactly,
 * unless it is a vector. */
static inline msv_npz_member msv_npz_value(const char *name, msv_buffer data) {
    const msv_npz_member member = {name, MSV_NPZ_VALUE, NULL, data};
    return member;
}

/** The member `name` that joins each rank's `part`, of any length, in rank order. A load gives vectors even
 * shares, and fills any other buffer exactly. */
static inline msv_npz_member msv_npz_parts(const char *name, msv_buffer part) {
    const msv_npz_member member = {name, MSV_NPZ_PARTS, NULL, part};
    return member;
}

/** The list of the `count` members from `members` on. */
static inline msv_member_list msv_member_list_make(const msv_npz_member *members, size_t count) {
    const msv_member_list list = {members, count};
    return list;
}

/** `msv_members(member, ...)` lists members within a call. */
#define msv_members(...) msv_member_list_make(MSV_LISTED_(msv_npz_member, __VA_ARGS__))

#ifndef __cplusplus
/** The list of all members in a C array, or in C++ in any contiguous container. */
#define msv_members_of(members)                             \
    msv_member_list_make(                                   \
        members, sizeof(members) / sizeof(msv_npz_member) + \
                     MSV_REQUIRE_(MSV_DECAYS_(__typeof__(members)), "a pointer needs msv_member_list_make"))
#else
extern "C++" {
#include <iterator>
}
#define msv_members_of(members) msv_member_list_make(std::data(members), std::size(members))
#endif

/** `msv_npz_save(comm, members, path)` writes the members. It replaces an old file only once the new one is
 * whole and synced. */
#define msv_npz_save(...) MSV_CALL3_(msv_npz_save_at, msv_options, __VA_ARGS__, )
/** `msv_npz_load(comm, members, path)` reads any of a file's members, by name. It checks the types, shapes
 * and checksums of all before it changes any. Ghosts are left alone. */
#define msv_npz_load(...) MSV_CALL3_(msv_npz_load_at, msv_options, __VA_ARGS__, )
/** `msv_npz_list(comm, entries, path)` fills `entries`, a buffer of #msv_npz_entry, on every rank, in the
 * order of the file. The #msv_status counts them. */
#define msv_npz_list(...) MSV_CALL3_(msv_npz_list_at, msv_options, __VA_ARGS__, )

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_status msv_npz_save_at(msv_comm *comm, msv_member_list members, const char *path,
                                   const msv_options *options, msv_site site);
MSV_API msv_status msv_npz_load_at(msv_comm *comm, msv_member_list members, const char *path,
                                   const msv_options *options, msv_site site);
MSV_API msv_status msv_npz_list_at(msv_comm *comm, msv_buffer entries, const char *path,
                                   const msv_options *options, msv_site site);
/** @} */

#endif
