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

int msv_mpi_leave_started(msv_mpi_call *call, msv_request *request, size_t expected, MPI_Request *handle) {
    msv_token *token = msv_token_take(call);
    msv_token_load(token, call, request, expected, true);
    *handle = token->handle;
    return call->error;
}
