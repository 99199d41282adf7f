/* Reading MPI's datatypes. */
#ifndef MSV_TRANSPORT_MPI_IMPORT_H
#define MSV_TRANSPORT_MPI_IMPORT_H

#include "data/layout/state.h"

#include <mpi.h>

/* A datatype may use another twice at each level, so its depth alone does not bound the work. */
enum { MSV_MAX_DATATYPES = 1 << 20 };

/* One item of a datatype. */
typedef struct msv_import {
    msv_piece item;
    msv_type type;
    const char *refusal; /* why there is none, or NULL */
} msv_import;

msv_import msv_datatype_import(MPI_Datatype datatype);
/* Whether it is one that is never freed. */
bool msv_datatype_is_predefined(MPI_Datatype datatype);

/* NULL while MPI is running. */
const char *msv_why_mpi_is_down(void);

#endif
