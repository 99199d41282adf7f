/** @file
 * Layouts from and to MPI's datatypes. MPI must be running.
 *
 * @code
 * MPI_Datatype column;
 * MPI_Type_vector(4, 1, 6, MPI_DOUBLE, &column);
 * msv_layout *layout = msv_layout_from_mpi(column, 1);
 * MPI_Type_free(&column);
 *
 * MPI_Datatype again = msv_layout_to_mpi(layout);
 * msv_layout_free(layout);
 * MPI_Type_free(&again);
 * @endcode
 */
#ifndef MISSIVE_MPI_LAYOUT_H
#define MISSIVE_MPI_LAYOUT_H

#include <missive/layout.h>
#include <mpi.h>

/** A new layout, for msv_layout_free(), of `count` items of a datatype, which need not be committed and is
 * not kept. One that holds absolute addresses is viewed from `(char *)MPI_BOTTOM`. */
#define msv_layout_from_mpi(datatype, count) msv_layout_from_mpi_at(datatype, (size_t)(count), MSV_HERE)
/** A committed datatype, one item of which is the layout. The caller frees it. Structs and mixed types
 * become `MPI_BYTE`. Gives `MPI_DATATYPE_NULL` if it fails while errors are returned. */
#define msv_layout_to_mpi(layout) msv_layout_to_mpi_at(layout, MSV_HERE)

/** @name The functions behind the macros
 * @{ */
MSV_API msv_layout *msv_layout_from_mpi_at(MPI_Datatype datatype, size_t count, msv_site site);
MSV_API MPI_Datatype msv_layout_to_mpi_at(const msv_layout *layout, msv_site site);
/** @} */

#endif
