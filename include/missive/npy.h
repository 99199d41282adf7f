/** @file
 * Saving and loading a distributed array as one NumPy `.npy` file. What any number of ranks saved, any other
 * number loads, bit for bit.
 *
 * @code
 * msv_grid *grid = msv_grid_new(world, msv_ints(0, 0));
 * msv_darray *image = msv_darray_new(grid, float, msv_ints(480, 640));
 * float *pixels = calloc(image->elements, sizeof *pixels);
 * msv_npy_save(image, msv_span(pixels, image->elements), "image.npy");
 * msv_npy_load(image, msv_span(pixels, image->elements), "image.npy");
 * free(pixels);
 * msv_darray_free(image);
 * msv_grid_free(grid);
 * @endcode
 *
 * The calls are collective, and all ranks give one path on a file system that they share. Whatever goes wrong
 * with the file is #MSV_ERR_FILE on all ranks, with its cause.
 *
 * `array` is a description from msv_darray_new(), and `tile` a buffer of this rank's memory, of
 * `array->elements` elements. Saving and loading return an #msv_status that counts the elements that this
 * rank owns.
 */
#ifndef MISSIVE_NPY_H
#define MISSIVE_NPY_H

#include <missive/darray.h>

/** What a file holds. */
typedef struct msv_npy_info {
    msv_type type;               /**< Of an element. Records and text are opaque. */
    int dims;                    /**< How many axes there are. */
    size_t shape[MSV_MOST_DIMS]; /**< As NumPy shows it. */
    msv_code error;              /**< #MSV_OK, unless errors are returned and the call failed. */
} msv_npy_info;

/** `msv_npy_save(array, tile, path)` writes the elements that the ranks own. It replaces an old file only
 * once the new one is whole and synced. */
#define msv_npy_save(...) MSV_CALL3_(msv_npy_save_at, msv_options, __VA_ARGS__, )
/** `msv_npy_load(array, tile, path)` reads a file of the array's shape and type, in either order of axes and
 * of bytes. Ghosts are left alone. */
#define msv_npy_load(...) MSV_CALL3_(msv_npy_load_at, msv_options, __VA_ARGS__, )
/** `msv_npy_inspect(comm, path)` gives every rank the #msv_npy_info of a file. */
#define msv_npy_inspect(...) MSV_CALL2_(msv_npy_inspect_at, msv_options, __VA_ARGS__, )

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_status msv_npy_save_at(msv_darray *array, msv_buffer tile, const char *path,
                                   const msv_options *options, msv_site site);
MSV_API msv_status msv_npy_load_at(msv_darray *array, msv_buffer tile, const char *path,
                                   const msv_options *options, msv_site site);
MSV_API msv_npy_info msv_npy_inspect_at(msv_comm *comm, const char *path, const msv_options *options,
                                        msv_site site);
/** @} */

#endif
