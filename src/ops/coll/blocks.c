#include "ops/coll/blocks.h"

#include "ops/call/integers.h"

#include <stdlib.h>

/* Gives the sum, which saturates. */
static size_t lay_end_to_end(const size_t *bytes, size_t *start, size_t ranks) {
    size_t sum = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        start[rank] = sum;
        sum = msv_min_size(sum + bytes[rank], PTRDIFF_MAX);
    }
    return sum;
}

bool msv_blocks_cut(msv_call *call, const msv_counts_options *options, const msv_region *source,
                    msv_blocks *blocks, size_t *for_others) {
    const msv_comm *comm = call->comm;
    const size_t ranks = (size_t)comm->size;
    const msv_type type = source->type;
    size_t *bytes = blocks->bytes = msv_comm_table(comm, MSV_OUT_BYTES);
    size_t *start = blocks->start = msv_comm_table(comm, MSV_OUT_START);
    if (!MSV_GIVEN(options, send_counts)) {
        const size_t count = msv_elements_in(source->bytes, type);
        for (size_t rank = 0; rank < ranks; rank++)
            bytes[rank] = msv_even_share(count, ranks, rank) * type.size;
    } else if (!msv_sizes_read(call, ".send_counts", &options->send_counts, ranks, type.size, bytes)) {
        return false;
    }
    *for_others = lay_end_to_end(bytes, start, ranks) - bytes[comm->rank];
    if (MSV_GIVEN(options, send_displs) &&
        !msv_sizes_read(call, ".send_displs", &options->send_displs, ranks, type.size, start))
        return false;
    for (size_t rank = 0; rank < ranks; rank++)
        if (bytes[rank] && start[rank] + bytes[rank] > source->bytes)
            return msv_call_fail(
                call, MSV_ERR_COUNT,
                "the block for rank %zu, of %zu elements from %zu on, ends outside the source of %s", rank,
                bytes[rank] / type.size, start[rank] / type.size, msv_amount_name(source->bytes, type).text);
    return true;
}

/* To MPI a count is a capacity. */
static bool refuse_count(msv_call *call, size_t rank, size_t given, size_t sent, size_t size) {
    char text[128] = "";
    const bool is_mpi = call->comm->context->serves_mpi;
    msv_text_append(text, sizeof text, "%s[%zu] is %zu, but rank %zu sends %zu",
                    is_mpi ? "recvcounts" : ".recv_counts", rank, given / size, rank, sent / size);
    return is_mpi && sent > given ? msv_call_fail(call, MSV_ERR_TRUNCATE, "%s", text)
                                  : msv_call_tolerate(call, MSV_ERR_COUNT, "%s", text);
}

static bool check_given_counts(msv_call *call, const msv_counts_options *options, size_t size,
                               const msv_blocks *blocks) {
    const size_t ranks = (size_t)call->comm->size;
    size_t *given = msv_comm_table(call->comm, MSV_SPARE);
    if (!msv_sizes_read(call, ".recv_counts", &options->recv_counts, ranks, size, given))
        return false;
    for (size_t rank = 0; rank < ranks; rank++)
        if (given[rank] != blocks->bytes[rank] &&
            !refuse_count(call, rank, given[rank], blocks->bytes[rank], size))
            return false;
    return true;
}

typedef struct placed_block {
    size_t start, rank;
} placed_block;

static int by_start(const void *a, const void *b) {
    const size_t first = ((const placed_block *)a)->start;
    const size_t second = ((const placed_block *)b)->start;
    return (first > second) - (first < second);
}

static bool read_given_displs(msv_call *call, const msv_counts_options *options, size_t size,
                              const msv_blocks *in, size_t *extent) {
    const size_t ranks = (size_t)call->comm->size;
    if (!msv_sizes_read(call, ".recv_displs", &options->recv_displs, ranks, size, in->start))
        return false;
    placed_block *order = (placed_block *)(void *)msv_comm_table(call->comm, MSV_SPARE);
    size_t count = 0;
    bool sorted = true;
    for (size_t rank = 0; rank < ranks; rank++) {
        if (in->bytes[rank] == 0)
            continue;
        sorted = sorted && (count == 0 || order[count - 1].start <= in->start[rank]);
        order[count++] = (placed_block){in->start[rank], rank};
    }
    if (!sorted)
        qsort(order, count, sizeof *order, by_start);
    *extent = 0;
    for (size_t i = 0; i < count; i++) {
        if (order[i].start < *extent &&
            !msv_call_tolerate(call, MSV_ERR_OVERLAP, "under %s the blocks from ranks %zu and %zu overlap",
                               call->comm->context->serves_mpi ? "these displacements" : ".recv_displs",
                               order[i - 1].rank, order[i].rank))
            return false;
        *extent = msv_max_size(*extent, order[i].start + in->bytes[order[i].rank]);
    }
    return true;
}

bool msv_blocks_lay_out(msv_call *call, const msv_counts_options *options, msv_type type, msv_blocks *blocks,
                        size_t *sum, size_t *extent) {
    const size_t ranks = (size_t)call->comm->size;
    blocks->bytes = msv_comm_table(call->comm, MSV_IN_BYTES);
    blocks->start = msv_comm_table(call->comm, MSV_IN_START);
    for (size_t rank = 0; rank < ranks; rank++)
        if (msv_elements_in(blocks->bytes[rank], type) * type.size != blocks->bytes[rank])
            return msv_call_fail(call, MSV_ERR_TYPE,
                                 "the %zu bytes from rank %zu are no whole number of %s elements",
                                 blocks->bytes[rank], rank, msv_type_name(type).text);
    *extent = *sum = lay_end_to_end(blocks->bytes, blocks->start, ranks);
    if (*extent == PTRDIFF_MAX)
        return msv_call_fail(call, MSV_ERR_COUNT, "the sum of the ranks' counts overflows");
    return (!MSV_GIVEN(options, recv_counts) || check_given_counts(call, options, type.size, blocks)) &&
           (!MSV_GIVEN(options, recv_displs) || read_given_displs(call, options, type.size, blocks, extent));
}

bool msv_blocks_hand_back(msv_call *call, const msv_counts_options *options, msv_type type,
                          const msv_blocks *blocks) {
    const size_t ranks = (size_t)call->comm->size;
    const size_t size = type.size;
    return msv_sizes_write(call, ".recv_counts_out", &options->recv_counts_out, ranks, size, blocks->bytes) &&
           msv_sizes_write(call, ".recv_displs_out", &options->recv_displs_out, ranks, size, blocks->start);
}
