/* MPI's named datatypes as element types, and back. */
#ifndef MSV_TRANSPORT_MPI_NAMED_TYPE_H
#define MSV_TRANSPORT_MPI_NAMED_TYPE_H

#include <missive/type.h>
#include <mpi.h>

/* Of a named datatype that has `size` bytes. Untyped bytes if it is not made of one type. */
msv_type msv_type_of_named(MPI_Datatype datatype, size_t size);

/* MPI_DATATYPE_NULL if there is none. */
MPI_Datatype msv_named_for_type(msv_type type);

#endif
