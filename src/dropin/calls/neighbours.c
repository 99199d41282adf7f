/* The neighbourhood collectives, on a node: a message along each edge of the topology. */
#include "dropin/calls/collective.h"
#include "dropin/calls/messages.h"

typedef struct msv_neighbours {
    bool is_cartesian;
    int in, out;
    int ranks[]; /* the sources, and then the destinations */
} msv_neighbours;

/* NULL if the communicator has no topology. */
static msv_neighbours *ask_for_neighbours(MPI_Comm comm, int rank) {
    int kind = MPI_UNDEFINED;
    int in = 0;
    int out = 0;
    MPI_Topo_test(comm, &kind);
    if (kind == MPI_CART)
        MPI_Cartdim_get(comm, &in);
    else if (kind == MPI_GRAPH)
        MPI_Graph_neighbors_count(comm, rank, &in);
    else if (kind == MPI_DIST_GRAPH)
        MPI_Dist_graph_neighbors_count(comm, &in, &out, &(int){0});
    else
        return NULL;
    in *= kind == MPI_CART ? 2 : 1;
    out = kind == MPI_DIST_GRAPH ? out : in;
    /* There is room for the weights too. */
    msv_neighbours *found = msv_need(msv_allocate(1, sizeof *found + 2 * (size_t)(in + out) * sizeof(int)));
    *found = (msv_neighbours){.is_cartesian = kind == MPI_CART, .in = in, .out = out};
    int *ranks = found->ranks;
    for (int edge = 0; kind == MPI_CART && edge < in; edge += 2)
        MPI_Cart_shift(comm, edge / 2, 1, &ranks[edge], &ranks[edge + 1]);
    if (kind == MPI_GRAPH)
        MPI_Graph_neighbors(comm, rank, in, ranks);
    if (kind == MPI_DIST_GRAPH)
        MPI_Dist_graph_neighbors(comm, in, ranks, ranks + in + out, out, ranks + in, ranks + 2 * in + out);
    else
        memcpy(ranks + in, ranks, (size_t)in * sizeof *ranks);
    return found;
}

typedef struct exchange {
    msv_request request;
    int in, out;
    msv_transfer edges[];
} exchange;

static void list_edges(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const exchange *all = (const exchange *)request;
    for (int edge = 0; edge < all->in + all->out; edge++)
        msv_transfer_list_edge(&all->edges[edge], edge >= all->in, visit, state);
}

static msv_status finish(msv_request *request) {
    const exchange *all = (const exchange *)request;
    msv_status status = {0};
    for (int edge = 0; edge < all->in; edge++)
        status.bytes += all->edges[edge].total;
    return status;
}

static const msv_request_kind exchange_kind = {.list_edges = list_edges, .finish = finish};

/* On a short periodic axis both neighbours are one rank, so the tag says which way a message goes. */
static msv_request *start(msv_call *inside, const msv_neighbours *neighbours, const msv_buffer *buffers) {
    const int edges = neighbours->in + neighbours->out;
    exchange *all = msv_need(
        msv_request_new(inside, &exchange_kind, sizeof *all + (size_t)edges * sizeof(msv_transfer), 0));
    msv_call *call = all->request.call;
    all->request.pending = 0;
    all->in = neighbours->in;
    all->out = neighbours->out;
    for (int edge = 0; edge < edges; edge++) {
        msv_transfer *transfer = &all->edges[edge];
        const int peer = neighbours->ranks[edge];
        const int way = !neighbours->is_cartesian ? 0 : edge < all->in ? edge ^ 1 : edge - all->in;
        msv_transfer_init(transfer, call, &all->request.pending, peer == MPI_PROC_NULL ? MSV_NOBODY : peer,
                          MSV_TAG_TOPOLOGY - way);
        (void)msv_source_resolve(call, "a block", &buffers[edge], &transfer->data.region);
        if (edge < all->in)
            msv_transfer_receive(transfer);
        else
            msv_transfer_send(transfer, false);
    }
    msv_active_open(msv_request_active(&all->request));
    return &all->request;
}

/* One side: a block for each edge, or one for all, unless it has `blocks`. */
typedef struct side {
    msv_mpi_data data;
    bool is_shared, is_uneven;
    msv_mpi_blocks blocks;
} side;

static bool describe(msv_mpi_call *call, msv_use use, const side *given, int edges, const int *peers,
                     msv_buffer *buffers) {
    if (given->is_uneven && edges && !msv_mpi_check_blocks(call, &given->blocks))
        return false;
    for (int edge = 0; edge < edges; edge++) {
        buffers[edge] = MSV_NONE;
        if (peers[edge] != MPI_PROC_NULL &&
            !(given->is_uneven
                  ? msv_mpi_describe_block(call, use, &given->blocks, edge, &buffers[edge])
                  : msv_mpi_describe_part(call, use, given->data,
                                          given->is_shared ? 0 : edge * given->data.count, &buffers[edge])))
            return false;
    }
    return true;
}

static int exchange_with_neighbours(msv_mpi_call *call, side out, side in, MPI_Comm comm, msv_ending ending) {
    if (!msv_mpi_enter(call, comm))
        return MSV_PASS_ON;
    if (!call->served->neighbours)
        call->served->neighbours = ask_for_neighbours(comm, call->comm->rank);
    const msv_neighbours *neighbours = call->served->neighbours;
    if (!neighbours) {
        (void)msv_mpi_fail(call, MPI_ERR_TOPOLOGY, "the communicator has no topology");
        return msv_mpi_leave(call);
    }
    msv_buffer *buffers =
        msv_hold_memory(call, (size_t)neighbours->in + (size_t)neighbours->out, sizeof *buffers);
    msv_call inside;
    if (!msv_mpi_check_collective(call, MSV_ALLTOALL, 0, ending) ||
        !describe(call, MSV_USE_DESTINATION, &in, neighbours->in, neighbours->ranks, buffers) ||
        !describe(call, MSV_USE_SOURCE, &out, neighbours->out, neighbours->ranks + neighbours->in,
                  buffers + neighbours->in) ||
        !msv_call_enter(&inside, call->comm, call->name, msv_mpi_site(call)))
        return msv_mpi_leave(call);
    msv_request *request = start(&inside, neighbours, buffers);
    if (ending.starts) {
        msv_call_end(&inside);
        return msv_mpi_leave_started(call, request, 0, ending.request);
    }
    msv_await(&inside, request);
    const msv_code error = msv_request_finish(request).error;
    msv_call_end(&inside);
    (void)msv_mpi_leave(call);
    return error ? msv_mpi_raise(call->served, call->comm, MPI_ERR_TRUNCATE) : MPI_SUCCESS;
}

#define EVEN(base, count, type, shared) ((side){.data = {base, count, type}, .is_shared = (shared)})
#define UNEVEN(side_blocks) ((side){.is_uneven = true, .blocks = (side_blocks)})
#define EQUAL_BLOCKS(blocking, started, COUNT, DISPL, shared)                                       \
    MSV_COLLECTIVE(blocking, started,                                                               \
                   (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT count, \
                    MPI_Datatype type, MPI_Comm comm),                                              \
                   (out, out_count, out_type, in, count, type, comm),                               \
                   exchange_with_neighbours(&call, EVEN(out, out_count, out_type, shared),          \
                                            EVEN(in, count, type, false), comm, ending))
#define GATHER(blocking, started, COUNT, DISPL, unused)                                                      \
    MSV_COLLECTIVE(blocking, started,                                                                        \
                   (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, const COUNT counts[], \
                    const DISPL displs[], MPI_Datatype type, MPI_Comm comm),                                 \
                   (out, out_count, out_type, in, counts, displs, type, comm),                               \
                   exchange_with_neighbours(&call, EVEN(out, out_count, out_type, true),                     \
                                            UNEVEN(MSV_V_SIDE(in, counts, displs, type)), comm, ending))
#define ALL_TO_ALL(blocking, started, COUNT, DISPL, Types, SIDE)                                          \
    MSV_COLLECTIVE(blocking, started,                                                                     \
                   (const void *out, const COUNT out_counts[], const DISPL out_displs[], Types out_types, \
                    void *in, const COUNT counts[], const DISPL displs[], Types types, MPI_Comm comm),    \
                   (out, out_counts, out_displs, out_types, in, counts, displs, types, comm),             \
                   exchange_with_neighbours(&call, UNEVEN(SIDE(out, out_counts, out_displs, out_types)),  \
                                            UNEVEN(SIDE(in, counts, displs, types)), comm, ending))
#define WITH_TYPES(blocking, started, COUNT, DISPL, unused) \
    ALL_TO_ALL(blocking, started, COUNT, MPI_Aint, const MPI_Datatype *, MSV_W_SIDE)

MSV_EACH_FORM(EQUAL_BLOCKS, Neighbor_allgather, Ineighbor_allgather, true)
MSV_EACH_FORM(EQUAL_BLOCKS, Neighbor_alltoall, Ineighbor_alltoall, false)
MSV_EACH_FORM(GATHER, Neighbor_allgatherv, Ineighbor_allgatherv, 0)
MSV_EACH_FORM(ALL_TO_ALL, Neighbor_alltoallv, Ineighbor_alltoallv, MPI_Datatype, MSV_V_SIDE)
MSV_EACH_FORM(WITH_TYPES, Neighbor_alltoallw, Ineighbor_alltoallw, 0)
