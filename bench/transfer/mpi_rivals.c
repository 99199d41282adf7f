#include "transfer/mpi_rivals.h"

typedef enum packing { BY_HAND, BY_TYPE, WITH_GAPS } packing;

/* X(id, name, packing, whether each box is a message, rather than all for one peer). Each way is two
 * rivals, one of them with persistent requests. */
#define WAYS(X)                                    \
    X(PACKED, "hand packing", BY_HAND, false)      \
    X(PACKED_APART, "hand per box", BY_HAND, true) \
    X(TYPED, "datatypes", BY_TYPE, false)          \
    X(TYPED_APART, "type per box", BY_TYPE, true)  \
    X(PLANES, "whole planes", WITH_GAPS, true)

#define ID(id, ...) id,
typedef enum way { WAYS(ID) WAY_COUNT } way;

typedef struct message {
    double *data;
    int count, peer;
    MPI_Datatype type;
    size_t last_box;
} message;

/* What one way sends, or receives. */
typedef struct schedule {
    size_t count;
    message *messages;
    bench_box *staged;        /* where each box is packed; `first` is NULL if it is not */
    MPI_Request *requests[2]; /* plain and persistent; those of the sends follow those of the receives */
} schedule;

/* The arguments of an all-to-all-w, at one end. */
typedef struct typed_parts {
    double *base;
    int count, *peers, *counts, *offsets;
    MPI_Aint *wide_offsets;
    MPI_Datatype *types;
} typed_parts;

typedef struct bench_rivals {
    schedule schedules[WAY_COUNT][BENCH_ENDS];
    bench_boxes own[BENCH_ENDS]; /* what stays on this rank */
    typed_parts parts[BENCH_ENDS];
    MPI_Comm graph;
    msv_vec(MPI_Datatype) types; /* to be freed */
} bench_rivals;

/* Each message leaves as soon as it is packed. This rank's own boxes are copied once, while those travel. */
MSV_INLINE void exchange(const bench_transfer *t, way how, bool persistent) {
    const schedule *out = &t->rivals->schedules[how][BENCH_SENT];
    const schedule *in = &t->rivals->schedules[how][BENCH_RECEIVED];
    const bench_boxes *own = t->rivals->own;
    const size_t step = t->in_pairs ? 2 : 1;
    MPI_Request *request = in->requests[persistent];
    for (const message *m = in->messages; m < in->messages + in->count; m++, request++) {
        if (persistent)
            MPI_Start(request);
        else
            MPI_Irecv(m->data, m->count, m->type, m->peer, 0, MPI_COMM_WORLD, request);
    }
    size_t box = 0;
    for (const message *m = out->messages; m < out->messages + out->count; m++, request++) {
        for (; box <= m->last_box; box += step)
            if (out->staged[box].first)
                bench_box_move(&out->staged[box], &t->ends[BENCH_SENT].boxes[box], step, false);
        if (persistent)
            MPI_Start(request);
        else
            MPI_Isend(m->data, m->count, m->type, m->peer, 0, MPI_COMM_WORLD, request);
    }
    for (box = 0; box < own->count; box += step)
        bench_box_move(&own[BENCH_RECEIVED].boxes[box], &own[BENCH_SENT].boxes[box], step, t->adds);
    MPI_Waitall((int)(in->count + out->count), in->requests[persistent], bench_no_statuses());
    for (box = 0; box < t->ends[BENCH_RECEIVED].count; box += step)
        if (in->staged[box].first)
            bench_box_move(&t->ends[BENCH_RECEIVED].boxes[box], &in->staged[box], step, t->adds);
}

#define LOOPS(id, ...)                                                   \
    BENCH_LOOP(by_##id, const bench_transfer *t, exchange(t, id, false)) \
    BENCH_LOOP(by_persistent_##id, const bench_transfer *t, exchange(t, id, true))
WAYS(LOOPS)

#define PARTS(end, offsets)                                                                  \
    t->rivals->parts[end].base, t->rivals->parts[end].counts, t->rivals->parts[end].offsets, \
        t->rivals->parts[end].types
BENCH_LOOP(by_alltoallw, const bench_transfer *t,
           MPI_Alltoallw(PARTS(BENCH_SENT, offsets), PARTS(BENCH_RECEIVED, offsets), MPI_COMM_WORLD))
BENCH_LOOP(by_neighbours, const bench_transfer *t,
           MPI_Neighbor_alltoallw(PARTS(BENCH_SENT, wide_offsets), PARTS(BENCH_RECEIVED, wide_offsets),
                                  t->rivals->graph))

static bool is_contiguous(const bench_box *box) {
    return !bench_box_is_transposed(box) && bench_box_span(box) == bench_box_doubles(box);
}

static MPI_Datatype keep(bench_rivals *rivals, MPI_Datatype type) {
    MPI_Type_commit(&type);
    msv_vec_push(&rivals->types, type);
    return type;
}

static MPI_Datatype type_of(bench_rivals *rivals, const bench_box *box) {
    MPI_Datatype type = box->width == 2 ? MPI_C_DOUBLE_COMPLEX : MPI_DOUBLE;
    const int counts[3] = {(int)box->count[0], (int)box->count[1], (int)box->count[2]};
    if (!bench_box_is_transposed(box) && bench_box_doubles(box)) {
        const int sizes[3] = {counts[0], (int)(box->stride[0] / box->stride[1]),
                              (int)(box->stride[1] / box->width)};
        MPI_Type_create_subarray(3, sizes, counts, (int[3]){0}, MPI_ORDER_C, type, &type);
        return keep(rivals, type);
    }
    for (int axis = 2; axis >= 0; axis--) {
        MPI_Type_create_hvector(counts[axis], 1, (MPI_Aint)(box->stride[axis] * sizeof(double)), type, &type);
        type = keep(rivals, type);
    }
    return type;
}

/* Whether box `index` is the first for its peer. */
static bool leads(const bench_boxes *list, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (list->peers[i] == list->peers[index])
            return false;
    return true;
}

/* Of box `index`, and unless it goes `apart`, of the later ones for its peer. */
static message make_message(const bench_transfer *t, bench_end end, size_t index, packing how, bool apart,
                            bench_box *staged) {
    const bench_boxes *list = &t->ends[end];
    const bench_box *box = &list->boxes[index];
    const size_t each = bench_box_doubles(box);
    message m = {box->first, 0, list->peers[index], MPI_DOUBLE, index};
    MPI_Aint places[list->count];
    bool in_place = is_contiguous(box) && !(t->adds && end == BENCH_RECEIVED);
    size_t boxes = 0;
    for (size_t i = index; i < (apart ? index + 1 : list->count); i++) {
        if (list->peers[i] != m.peer)
            continue;
        in_place &= list->boxes[i].first == box->first + boxes * each;
        places[boxes++] = (char *)list->boxes[i].first - (char *)box->first;
        m.last_box = i;
    }
    m.count = (int)(how == WITH_GAPS ? bench_box_span(box) : boxes * each);
    if (how == BY_TYPE && !in_place) {
        m.count = 1;
        m.type = type_of(t->rivals, box);
        if (boxes > 1) {
            MPI_Type_create_hindexed_block((int)boxes, 1, places, m.type, &m.type);
            m.type = keep(t->rivals, m.type);
        }
    } else if (how == BY_HAND && !in_place) {
        m.data = bench_alloc(boxes * each * sizeof(double));
        for (size_t i = index, done = 0; i <= m.last_box; i++)
            if (list->peers[i] == m.peer)
                staged[i] = bench_box_packed(box, m.data + each * done++);
    }
    return m;
}

static void make_schedules(const bench_transfer *t, way id, packing how, bool apart) {
    schedule *ends = t->rivals->schedules[id];
    const size_t most = t->ends[BENCH_SENT].count + t->ends[BENCH_RECEIVED].count;
    MPI_Request *request = bench_alloc(2 * most * sizeof(MPI_Request));
    for (int end = BENCH_RECEIVED; end >= BENCH_SENT; end--) {
        const bench_boxes *list = &t->ends[end];
        schedule *s = &ends[end];
        *s = (schedule){0,
                        bench_alloc(list->count * sizeof(message)),
                        bench_alloc(list->count * sizeof(bench_box)),
                        {request + most, request}};
        for (size_t i = 0; i < list->count; i++) {
            if (list->peers[i] == bench_job.rank || !(apart || leads(list, i)))
                continue;
            const message m = s->messages[s->count++] = make_message(t, end, i, how, apart, s->staged);
            if (end == BENCH_SENT)
                MPI_Send_init(m.data, m.count, m.type, m.peer, 0, MPI_COMM_WORLD, request++);
            else
                MPI_Recv_init(m.data, m.count, m.type, m.peer, 0, MPI_COMM_WORLD, request++);
        }
    }
}

/* A neighbour that stands twice gets a single edge, since the MPIs disagree on how to pair two. */
static void make_parts(const bench_transfer *t, bench_end end) {
    const bench_boxes *list = &t->ends[end];
    const size_t ranks = (size_t)bench_job.size;
    typed_parts *parts = &t->rivals->parts[end];
    *parts = (typed_parts){.base = list->boxes->first,
                           .peers = bench_alloc(ranks * sizeof(int)),
                           .counts = bench_alloc(ranks * sizeof(int)),
                           .offsets = bench_alloc(ranks * sizeof(int)),
                           .wide_offsets = bench_alloc(ranks * sizeof(MPI_Aint)),
                           .types = bench_alloc(ranks * sizeof(MPI_Datatype))};
    for (size_t i = 0; i < list->count; i++) {
        if (!leads(list, i))
            continue;
        const message m = make_message(t, end, i, BY_TYPE, false, NULL);
        const int at = parts->count++;
        parts->peers[at] = m.peer;
        parts->counts[at] = m.count;
        parts->types[at] = m.type;
        parts->wide_offsets[at] = (char *)m.data - (char *)parts->base;
        parts->offsets[at] = (int)parts->wide_offsets[at];
    }
}

static bench_side make_collective(const bench_transfer *t) {
    make_parts(t, BENCH_SENT);
    make_parts(t, BENCH_RECEIVED);
    if (t->collective == BENCH_ALLTOALLW)
        return (bench_side){"MPI_Alltoallw", by_alltoallw};
    const typed_parts *out = &t->rivals->parts[BENCH_SENT];
    const typed_parts *in = &t->rivals->parts[BENCH_RECEIVED];
    /* The counts stand in as weights: GCC takes MPI_UNWEIGHTED for an array that is too short. */
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in->count, in->peers, in->counts, out->count, out->peers,
                                   out->counts, MPI_INFO_NULL, 0, &t->rivals->graph);
    return (bench_side){"MPI_Neighbor_alltoallw", by_neighbours};
}

void bench_rivals_make(bench_transfer *transfer, bench_side *sides) {
    bench_rivals *rivals = transfer->rivals = bench_alloc(sizeof *rivals);
    bench_transfer own = bench_transfer_make(transfer->ends[BENCH_SENT].count);
    bool scattered = false;
    bool shares_peers = false;
    for (bench_end end = 0; end < BENCH_ENDS; end++) {
        const bench_boxes *list = &transfer->ends[end];
        for (size_t i = 0; i < list->count; i++) {
            scattered |= !is_contiguous(&list->boxes[i]);
            shares_peers |= !leads(list, i);
            if (list->peers[i] == bench_job.rank)
                bench_transfer_add(&own, end, bench_job.rank, list->boxes[i]);
        }
        rivals->own[end] = own.ends[end];
    }
    scattered = bench_rank_where(scattered) >= 0;
    shares_peers = bench_rank_where(shares_peers) >= 0;
    const bool applies[WAY_COUNT] = {[PACKED] = true,
                                     [PACKED_APART] = shares_peers,
                                     [TYPED] = scattered && !transfer->adds,
                                     [TYPED_APART] = scattered && !transfer->adds && shares_peers,
                                     [PLANES] = transfer->spare_gaps && !transfer->adds};
#define MAKE(id, name, how, apart)                                       \
    if (applies[id]) {                                                   \
        make_schedules(transfer, id, how, apart);                        \
        *sides++ = (bench_side){name, by_##id};                          \
        *sides++ = (bench_side){"persistent " name, by_persistent_##id}; \
    }
    WAYS(MAKE)
    if (transfer->collective != BENCH_NO_COLLECTIVE)
        *sides = make_collective(transfer);
}

void bench_rivals_free(bench_transfer *transfer) {
    bench_rivals *rivals = transfer->rivals;
    for (way id = 0; id < WAY_COUNT; id++) {
        const schedule *in = &rivals->schedules[id][BENCH_RECEIVED];
        for (size_t i = 0; i < in->count + rivals->schedules[id][BENCH_SENT].count; i++)
            MPI_Request_free(&in->requests[true][i]);
    }
    for (size_t i = 0; i < rivals->types.len; i++)
        MPI_Type_free(&rivals->types.data[i]);
    msv_vec_free(&rivals->types);
    if (transfer->collective == BENCH_NEIGHBOUR_ALLTOALLW)
        MPI_Comm_free(&rivals->graph);
}
