#include "dropin/calls/collective.h"

bool msv_mpi_check_blocks(msv_mpi_call *call, const msv_mpi_blocks *side) {
    return msv_mpi_check_pointer(call, "the array of counts", side->counts.data) &&
           msv_mpi_check_pointer(call, "the array of displacements", side->displs.data) &&
           (!side->has_types || msv_mpi_check_pointer(call, "the array of datatypes", side->types));
}

bool msv_mpi_describe_block(msv_mpi_call *call, msv_use use, const msv_mpi_blocks *side, int index,
                            msv_buffer *buffer) {
    msv_mpi_data data = {side->base, msv_number_at(side->counts, index),
                         side->has_types ? side->types[index] : side->type};
    const ptrdiff_t displacement = msv_number_at(side->displs, index);
    if (side->has_types && side->base != MPI_IN_PLACE && (side->base || displacement >= MSV_LOWEST_ADDRESS))
        data.base = msv_address_from(side->base, displacement);
    return msv_mpi_describe_part(call, use, data, side->has_types ? 0 : displacement, buffer);
}

/* MPICH refuses, unless it is built or told not to. */
bool msv_mpi_allow_alias(msv_mpi_call *call) {
#define ALIASED "both buffers are the same, which needs MPI_IN_PLACE"
    int both = 0;
    (void)pthread_mutex_lock(&msv_drop_in.setting_up);
    const int answer = MSV_NEXT(Allreduce)(&both, &both, 1, MPI_INT, MPI_SUM, msv_drop_in.self);
    (void)pthread_mutex_unlock(&msv_drop_in.setting_up);
    if (answer != MPI_SUCCESS)
        return msv_mpi_fail(call, MPI_ERR_BUFFER, ALIASED);
    msv_mpi_warn(call->comm, call->name, msv_mpi_site(call), MSV_ERR_OVERLAP, ALIASED);
    return true;
}
