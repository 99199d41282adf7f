/* An array in the .npy format, anywhere in a task's file: all of a .npy file, or a member of a .npz file. */
#ifndef MSV_PATTERN_IO_STORED_H
#define MSV_PATTERN_IO_STORED_H

#include "pattern/array/darray.h"
#include "pattern/io/npy_header.h"
#include "pattern/io/task.h"

#include <missive/npy.h>

typedef struct msv_stored {
    size_t start; /* of its header in the file */
    msv_npy_header header;
} msv_stored;

/* Where a `checksum` is given, the rank adds in the bytes that it moves. The exclusive or of all ranks'
 * checksums, header included, is then the CRC-32 of the stored array. */

/* The header that Missive writes for such an array. */
msv_npy_header msv_stored_header(msv_type type, int dims, const size_t *shape);
/* Of the header and the elements. */
size_t msv_stored_bytes(const msv_npy_header *header);
/* A collective step. Only the first rank writes to a page that the elements do not fill. */
void msv_stored_write(msv_io_task *task, const msv_stored *stored, msv_darray *array, msv_buffer tile,
                      uint32_t *checksum);

/* Reads the header of an array that has `size` bytes from `stored->start` on. On one rank. */
bool msv_stored_find(msv_io_task *task, msv_stored *stored, size_t size, uint32_t *checksum);
/* Whether the array is what the header describes. If not, that is the task's problem. */
bool msv_stored_check(msv_io_task *task, const msv_npy_header *header, msv_darray *array);
/* Makes room for what this rank reads of it, and says whether there is any. */
bool msv_stored_prepare(msv_io_task *task, const msv_stored *stored, msv_darray *array);
/* A collective step, after msv_stored_prepare and msv_io_join. With no `tile`, it only adds to the checksum.
 */
void msv_stored_read(msv_io_task *task, const msv_stored *stored, msv_darray *array, const msv_buffer *tile,
                     uint32_t *checksum);

msv_npy_info msv_stored_info(const msv_npy_header *header);
/* Counts the elements that this rank owns. */
msv_status msv_stored_status(msv_darray *array);

#endif
