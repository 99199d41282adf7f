/* Conversions between msv_status and MPI_Status. */
#include "data/count.h"

#include <missive/mpi.h>

MPI_Status msv_status_to_mpi(msv_status status) {
    MPI_Status result = {0};
    result.MPI_SOURCE = status.source == MSV_NOBODY ? MPI_PROC_NULL : status.source;
    if (status.source == MSV_ANY)
        result.MPI_SOURCE = MPI_ANY_SOURCE;
    result.MPI_TAG = status.tag == MSV_ANY ? MPI_ANY_TAG : status.tag;
    result.MPI_ERROR = status.error == MSV_OK ? MPI_SUCCESS : MPI_ERR_OTHER;
    if (status.error == MSV_ERR_TRUNCATE)
        result.MPI_ERROR = MPI_ERR_TRUNCATE;
    MPI_Status_set_elements_x(&result, MPI_BYTE, (MPI_Count)status.bytes);
    MPI_Status_set_cancelled(&result, status.cancelled);
    return result;
}

/* MPI_ERROR is not read: calls that finish one request leave it unset. */
msv_status msv_status_from_mpi_at(const MPI_Status *status, size_t element_size, msv_site site) {
    MPI_Count bytes = 0;
    int cancelled = 0;
    MPI_Test_cancelled(status, &cancelled);
    if (!cancelled)
        MPI_Get_elements_x(status, MPI_BYTE, &bytes);
    msv_status result = {.bytes = (size_t)bytes,
                         .source = status->MPI_SOURCE == MPI_PROC_NULL ? MSV_NOBODY : status->MPI_SOURCE,
                         .tag = status->MPI_TAG == MPI_ANY_TAG ? MSV_ANY : status->MPI_TAG,
                         .cancelled = cancelled != 0};
    if (status->MPI_SOURCE == MPI_ANY_SOURCE)
        result.source = MSV_ANY;
    msv_count_elements(&result, element_size, "msv_status_from_mpi", site);
    return result;
}
