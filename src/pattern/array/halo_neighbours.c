/* The halo of a code that has its own decomposition, and knows only the ranks beside its faces. */
#include "pattern/array/halo.h"

#include "base/memory.h"
#include "ops/coll/steps.h"
#include "ops/p2p/transfer.h"
#include "pattern/array/halo_map.h"

#include <inttypes.h>

typedef struct faces {
    size_t count[MSV_MOST_DIMS];
    int peer[MSV_MOST_DIMS][MSV_PLACES];
} faces;

static const char *const place_names[MSV_PLACES] = {"below", "", "above"};

static bool read_peers(msv_call *call, const msv_buffer *given, int place, int dims, faces *mine) {
    const char *what = place == MSV_BELOW ? "the list of ranks below" : "the list of ranks above";
    msv_tuple peers;
    if (!msv_tuple_read(call, what, given, dims, &peers))
        return false;
    for (int axis = 0; axis < dims; axis++) {
        if (peers.at[axis] != MSV_NOBODY && (peers.at[axis] < 0 || peers.at[axis] >= call->comm->size))
            return msv_call_fail(call, MSV_ERR_ARGUMENT,
                                 "the rank %s along axis %d is %" PRId64
                                 ", but \"%s\" has %d ranks; for none, give MSV_NOBODY",
                                 place_names[place], axis, peers.at[axis], call->comm->name,
                                 call->comm->size);
        mine->peer[axis][place] = (int)peers.at[axis];
    }
    return true;
}

/* ---- Checking that neighbours agree ---- */

static uint64_t hash_combine(uint64_t state, uint64_t value) {
    state = (state ^ value ^ state >> 31) * 0x9e3779b97f4a7c15U;
    return (state ^ state >> 29) * 0xd6e8feb86659fd93U + 1;
}

/* The same from both sides of a face, if they agree. */
static uint64_t face_hash(const faces *one, int dims, int axis, int lower, int upper) {
    uint64_t hash =
        hash_combine(hash_combine(hash_combine(1, (uint64_t)axis), (uint64_t)lower), (uint64_t)upper);
    for (int other = 0; other < dims; other++)
        hash = hash_combine(hash, other == axis ? 0 : one->count[other]);
    return hash;
}

/* The same from both sides of a face, unless the domain has a concave edge there. */
static uint64_t outline_hash(const faces *one, int dims, int axis, int lower, int upper) {
    uint64_t hash = face_hash(one, dims, axis, lower, upper);
    for (int other = 0; other < dims; other++)
        if (other != axis)
            hash = hash_combine(hash, (one->peer[other][MSV_BELOW] == MSV_NOBODY ? 1 : 0) |
                                          (one->peer[other][MSV_ABOVE] == MSV_NOBODY ? 2 : 0));
    return hash;
}

static bool check_face(msv_call *call, const faces *all, int dims, int rank, int axis, int place) {
    const int peer = all[rank].peer[axis][place];
    if (peer == MSV_NOBODY)
        return true;
    if (all[peer].peer[axis][MSV_ABOVE - place] != rank)
        return msv_call_fail(
            call, MSV_ERR_MISMATCH,
            "rank %d has rank %d %s it along axis %d, but rank %d does not have rank %d %s it", rank, peer,
            place_names[place], axis, peer, rank, place_names[MSV_ABOVE - place]);
    return face_hash(&all[rank], dims, axis, 0, 0) == face_hash(&all[peer], dims, axis, 0, 0) ||
           msv_call_fail(call, MSV_ERR_MISMATCH,
                         "ranks %d and %d meet along axis %d, but their faces differ: they own %s and %s",
                         rank, peer, axis, msv_sizes_name(all[rank].count, dims).text,
                         msv_sizes_name(all[peer].count, dims).text);
}

/* Gathers the faces of all ranks, which does not scale, so it runs only once the checksum has shown a
 * mismatch. */
MSV_COLD static void report_mismatch(msv_call *call, const faces *mine, int dims) {
    msv_vec(faces) all = {0};
    (void)msv_move_run(call, MSV_ALLGATHER, msv_span(mine, 1), msv_into(&all), NULL);
    for (int rank = 0; rank < call->comm->size && all.data && !call->error; rank++)
        for (int axis = 0; axis < dims && !call->error; axis++)
            (void)(check_face(call, all.data, dims, rank, axis, MSV_BELOW) &&
                   check_face(call, all.data, dims, rank, axis, MSV_ABOVE));
    msv_free(all.data);
}

/* A checksum over all faces: the rank below a face adds its hash and the rank above subtracts it, so the sum
 * is 0 if they agree. The domain is a box if it has no concave edge and no rank names a diagonal. Two
 * collective steps. */
static bool check_faces(msv_call *call, const faces *mine, int dims, size_t diagonals, bool *is_box) {
    enum { FACES, OUTLINES, DIAGONALS, SUMS };
    const int me = call->comm->rank;
    uint64_t sums[SUMS] = {[DIAGONALS] = diagonals};
    if (!msv_synchronize(call))
        return false;
    for (int axis = 0; axis < dims; axis++) {
        const int below = mine->peer[axis][MSV_BELOW];
        const int above = mine->peer[axis][MSV_ABOVE];
        if (above != MSV_NOBODY) {
            sums[FACES] += face_hash(mine, dims, axis, me, above);
            sums[OUTLINES] += outline_hash(mine, dims, axis, me, above);
        }
        if (below != MSV_NOBODY) {
            sums[FACES] -= face_hash(mine, dims, axis, below, me);
            sums[OUTLINES] -= outline_hash(mine, dims, axis, below, me);
        }
    }
    (void)msv_reduce_run(call, MSV_ALLREDUCE, msv_span(sums, SUMS), msv_span(sums, SUMS), MSV_SUM, NULL);
    if (!call->error && sums[FACES] != 0)
        report_mismatch(call, mine, dims);
    *is_box = sums[OUTLINES] == 0 && sums[DIAGONALS] == 0;
    return !call->error;
}

/* ---- The ranks beyond edges and corners ---- */

/* The rank at each place around this one, in C order. */
typedef struct neighbourhood {
    int dims;
    size_t count;
    int *ranks;
    int *other_way; /* the same, by steps along the axes in the opposite order */
    int *received[MSV_PLACES];
} neighbourhood;

static bool make_neighbourhood(msv_call *call, neighbourhood *around, int dims) {
    size_t count = 1;
    for (int axis = 0; axis < dims; axis++)
        count *= MSV_PLACES;
    int *tables = msv_allocate(4 * count, sizeof(int));
    if (!tables)
        return msv_call_out_of_memory(call, 4 * count * sizeof(int));
    for (size_t i = 0; i < 4 * count; i++)
        tables[i] = i % count == count / 2 ? call->comm->rank : MSV_NOBODY;
    *around =
        (neighbourhood){dims, count, tables, tables + count, {tables + 2 * count, NULL, tables + 3 * count}};
    return true;
}

static size_t step_along(const neighbourhood *around, int axis) {
    size_t step = 1;
    while (++axis < around->dims)
        step *= MSV_PLACES;
    return step;
}

/* Adds to a table what the two neighbours along an axis have in theirs. */
static void extend(msv_call *call, const neighbourhood *around, const faces *mine, int axis, int *table) {
    const msv_region sent = msv_region_of(table, around->count * sizeof(int), msv_type_of(int));
    msv_request request = {&msv_counting_request, call, 0};
    msv_transfer sends[MSV_PLACES];
    msv_transfer receives[MSV_PLACES];
    for (int place = MSV_BELOW; place <= MSV_ABOVE; place += MSV_ABOVE) {
        const int tag = msv_comm_new_tag(call->comm);
        const msv_region received = msv_region_of(around->received[place], sent.bytes, sent.type);
        msv_transfer_init(&receives[place], call, &request.pending, mine->peer[axis][place], tag);
        msv_transfer_slice(&receives[place], &received, 0, received.bytes);
        msv_transfer_receive(&receives[place]);
        msv_transfer_init(&sends[place], call, &request.pending, mine->peer[axis][MSV_ABOVE - place], tag);
        msv_transfer_slice(&sends[place], &sent, 0, sent.bytes);
        msv_transfer_send(&sends[place], false);
    }
    msv_await(call, &request);
    const size_t step = step_along(around, axis);
    for (size_t i = 0; i < around->count; i++) {
        const size_t place = i / step % MSV_PLACES;
        if (place != MSV_LEVEL && mine->peer[axis][place] != MSV_NOBODY)
            table[i] = around->received[place][i - place * step + MSV_LEVEL * step];
    }
}

/* In a box, a step along each axis leads to a corner, in whichever order they are taken. */
static void find_corners_in_box(msv_call *call, const neighbourhood *around, const faces *mine) {
    for (int axis = 0; axis < around->dims; axis++) {
        extend(call, around, mine, axis, around->ranks);
        extend(call, around, mine, around->dims - 1 - axis, around->other_way);
    }
    for (size_t i = 0; i < around->count && !call->error; i++)
        if (around->other_way[i] != around->ranks[i])
            msv_halo_refuse_corner(call, around->ranks[i], around->other_way[i]);
}

static bool add_diagonal(msv_call *call, const neighbourhood *around, const msv_diagonal *diagonal,
                         size_t index) {
    int place[MSV_MOST_DIMS];
    int steps = 0;
    bool is_near = true;
    for (int axis = 0; axis < MSV_MOST_DIMS; axis++) {
        const int step = diagonal->steps[axis];
        is_near &= step == 0 || (axis < around->dims && (step == 1 || step == -1));
        place[axis] = step < 0 ? MSV_BELOW : step > 0 ? MSV_ABOVE : MSV_LEVEL;
        steps += step != 0;
    }
    if (!is_near || steps < 2)
        return msv_call_fail(
            call, MSV_ERR_ARGUMENT,
            "diagonal %zu has the steps %s, but needs -1 or 1 along two or more of the %d axes", index,
            msv_tuple_name(msv_tuple_of_ints(diagonal->steps, around->dims)).text, around->dims);
    if (!msv_call_check_rank(call, "diagonal neighbour", diagonal->peer))
        return false;
    int *entry = &around->ranks[msv_place_number(place, msv_places, around->dims)];
    if (*entry != MSV_NOBODY && *entry != diagonal->peer)
        msv_halo_refuse_corner(call, *entry, diagonal->peer);
    *entry = diagonal->peer;
    return !call->error;
}

/* Records the neighbours that the program has named. */
static bool add_neighbours(msv_call *call, const neighbourhood *around, const faces *mine,
                           const msv_halo_of_options *options) {
    for (int axis = 0; axis < around->dims; axis++) {
        around->ranks[around->count / 2 - step_along(around, axis)] = mine->peer[axis][MSV_BELOW];
        around->ranks[around->count / 2 + step_along(around, axis)] = mine->peer[axis][MSV_ABOVE];
    }
    if (options->diagonal_count && !(options->diagonals && options->corners))
        return msv_call_fail(call, MSV_ERR_ARGUMENT, ".diagonal_count is %zu, but %s",
                             options->diagonal_count,
                             options->diagonals ? ".corners is not set" : ".diagonals is NULL");
    for (size_t i = 0; i < options->diagonal_count; i++)
        if (options->diagonals[i].peer != MSV_NOBODY &&
            !add_diagonal(call, around, &options->diagonals[i], i))
            return false;
    return true;
}

static bool check_depth(msv_call *call, const neighbourhood *around, msv_darray *tile) {
    for (size_t i = 0; i < around->count; i++) {
        int place[MSV_MOST_DIMS];
        msv_place_of((int)i, msv_places, around->dims, place);
        for (int axis = 0; axis < around->dims && around->ranks[i] != MSV_NOBODY; axis++) {
            const size_t width = place[axis] == MSV_BELOW ? tile->high[axis] : tile->low[axis];
            if (place[axis] != MSV_LEVEL && width > tile->count[axis])
                return msv_call_fail(
                    call, MSV_ERR_COUNT,
                    "this rank owns %zu along axis %d, too few for its neighbour's %zu ghosts",
                    tile->count[axis], axis, width);
        }
    }
    return true;
}

static void add_axis(msv_halo *halo, const faces *mine, int axis) {
    const ptrdiff_t count = (ptrdiff_t)mine->count[axis];
    const ptrdiff_t low = (ptrdiff_t)halo->tile->facts.low[axis];
    const ptrdiff_t high = (ptrdiff_t)halo->tile->facts.high[axis];
    const msv_interval intervals[2][MSV_PLACES] = {
        [MSV_SEND_SIDE] = {{count - low, count, MSV_ABOVE, true},
                           {0, count, MSV_LEVEL, false},
                           {0, high, MSV_BELOW, true}},
        [MSV_RECV_SIDE] = {{-low, 0, MSV_BELOW, true},
                           {0, count, MSV_LEVEL, false},
                           {count, count + high, MSV_ABOVE, true}}};
    for (msv_side side = MSV_SEND_SIDE; side <= MSV_RECV_SIDE; side++)
        for (int i = 0; i < MSV_PLACES; i++)
            msv_halo_add(halo, side, axis, intervals[side][i]);
}

static bool describe(msv_call *call, msv_darray_state *tile, faces *mine, const msv_buffer *count,
                     const msv_halo_of_options *options) {
    msv_tuple owned;
    if (!msv_tuple_read(call, "the count", count, MSV_SOME_DIMS, &owned) ||
        !msv_tuple_check_sizes(call, "the count", &owned))
        return false;
    tile->facts.dims = owned.dims;
    for (int axis = 0; axis < owned.dims; axis++)
        mine->count[axis] = tile->facts.count[axis] = tile->facts.shape[axis] = (size_t)owned.at[axis];
    msv_text_append(tile->name, sizeof tile->name, "%d axes of %s", owned.dims,
                    msv_type_name(tile->facts.type).text);
    msv_darray_options storage = {.ghosts = options->ghosts, .align = options->align};
    memcpy(storage.low, options->low, sizeof storage.low);
    memcpy(storage.high, options->high, sizeof storage.high);
    memcpy(storage.extent, options->extent, sizeof storage.extent);
    memcpy(storage.order, options->order, sizeof storage.order);
    return msv_darray_lay_out(call, tile, &storage, owned.dims);
}

msv_plan *msv_plan_halo_of_at(msv_comm *comm, msv_type type, msv_buffer count, msv_buffer below,
                              msv_buffer above, const msv_halo_of_options *options, msv_site site) {
    static const msv_halo_of_options defaults;
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_plan_halo_of", MSV_SITE(options, site)))
        return NULL;
    options = options ? options : &defaults;
    msv_darray_state tile = {.facts.type = type};
    faces mine = {0};
    neighbourhood around = {0};
    (void)(describe(&call, &tile, &mine, &count, options) &&
           read_peers(&call, &below, MSV_BELOW, tile.facts.dims, &mine) &&
           read_peers(&call, &above, MSV_ABOVE, tile.facts.dims, &mine) &&
           make_neighbourhood(&call, &around, tile.facts.dims) &&
           add_neighbours(&call, &around, &mine, options));
    msv_caption caption;
    msv_call_caption(&call, &caption, "%s, %s", tile.name, options->corners ? "with corners" : "faces only");

    msv_halo halo = {.call = &call,
                     .tile = &tile,
                     .corners = options->corners,
                     .places = msv_places,
                     .ranks = around.ranks};
    bool is_box = true;
    if (check_faces(&call, &mine, around.dims, options->diagonal_count, &is_box)) {
        if (halo.corners && is_box)
            find_corners_in_box(&call, &around, &mine);
        else if (halo.corners)
            msv_halo_map_corners(&call, &tile.facts, around.ranks, around.count);
        if (!call.error && check_depth(&call, &around, &tile.facts))
            for (int axis = 0; axis < around.dims; axis++)
                add_axis(&halo, &mine, axis);
    }
    msv_plan *plan = msv_halo_plan(&halo);
    msv_free(around.ranks);
    msv_call_end(&call);
    return plan;
}
