/* Around a hole, the way to a diagonal neighbour can be of any length. So each rank gathers all links between
 * tiles, and lays the tiles out from its own by a breadth-first search. A loop of links that ends elsewhere
 * than it began is a period of the domain, and positions are compared modulo the lattice of those. */
#include "pattern/array/halo_map.h"

#include "ops/call/workspace.h"
#include "ops/coll/steps.h"

typedef struct tile_link {
    int from, to;
    int place; /* of `to`, around `from` */
} tile_link;

typedef struct point {
    int64_t at[MSV_MOST_DIMS];
} point;

typedef struct mapped_tile {
    point start;
    size_t first_link, link_count;
    bool is_reached;
} mapped_tile;

typedef struct tile_map {
    msv_call *call;
    int dims, places;
    msv_vec(size_t) counts;   /* `dims` for each rank */
    msv_vec(tile_link) links; /* in order of `from` */
    mapped_tile *tiles;       /* by rank */
    int *reached;             /* ranks, in the order of the search */
    size_t reached_count;
    point periods[MSV_MOST_DIMS]; /* a lattice basis in echelon form: each is 0, or starts at its own axis */
} tile_map;

static const size_t *count_of(const tile_map *map, int rank) {
    return map->counts.data + (size_t)rank * (size_t)map->dims;
}

/* ---- Positions ---- */

static void subtract(const tile_map *map, point *from, int64_t times, const point *other) {
    for (int axis = 0; axis < map->dims; axis++) {
        int64_t product = 0;
        if (__builtin_mul_overflow(times, other->at[axis], &product) ||
            __builtin_sub_overflow(from->at[axis], product, &from->at[axis]) || from->at[axis] == INT64_MIN) {
            msv_call_fail(map->call, MSV_ERR_COUNT, "the size of the domain overflows along axis %d", axis);
            *from = (point){0};
            return;
        }
    }
}

/* Euclid's algorithm, along one axis after the other. */
static void add_period(tile_map *map, point period) {
    for (int axis = 0; axis < map->dims; axis++) {
        point *known = &map->periods[axis];
        while (period.at[axis] != 0) {
            subtract(map, known, known->at[axis] / period.at[axis], &period);
            const point rest = *known;
            *known = period;
            period = rest;
        }
    }
}

static bool is_period(const tile_map *map, point distance) {
    for (int axis = 0; axis < map->dims; axis++) {
        const point *known = &map->periods[axis];
        if (known->at[axis] != 0)
            subtract(map, &distance, distance.at[axis] / known->at[axis], known);
        if (distance.at[axis] != 0)
            return false;
    }
    return true;
}

/* Where the tile of `to` starts if it lies at that place around the tile of `from`. */
static point start_beside(const tile_map *map, int from, int to, const int *place) {
    point back = {0};
    for (int axis = 0; axis < map->dims; axis++)
        if (place[axis] != MSV_LEVEL)
            back.at[axis] = place[axis] == MSV_BELOW ? (int64_t)count_of(map, to)[axis]
                                                     : -(int64_t)count_of(map, from)[axis];
    point start = map->tiles[from].start;
    subtract(map, &start, 1, &back);
    return start;
}

static point distance_from(const tile_map *map, int rank, point start) {
    subtract(map, &start, 1, &map->tiles[rank].start);
    return start;
}

/* ---- Laying out the tiles ---- */

static bool edges_match(const tile_map *map, int from, int to, const int *place) {
    for (int axis = 0; axis < map->dims; axis++)
        if (place[axis] == MSV_LEVEL && count_of(map, from)[axis] != count_of(map, to)[axis])
            return false;
    return true;
}

static msv_tuple_text steps_name(const tile_map *map, const int *place) {
    msv_tuple steps = {.dims = map->dims};
    for (int axis = 0; axis < map->dims; axis++)
        steps.at[axis] = place[axis] - MSV_LEVEL;
    return msv_tuple_name(steps);
}

static bool check_link(const tile_map *map, tile_link link, const int *place) {
    const mapped_tile *other = &map->tiles[link.to];
    bool leads_back = false;
    for (size_t i = other->first_link; i < other->first_link + other->link_count; i++)
        leads_back |=
            map->links.data[i].to == link.from && map->links.data[i].place == map->places - 1 - link.place;
    if (!leads_back)
        return msv_call_fail(
            map->call, MSV_ERR_MISMATCH,
            "rank %d has rank %d at the diagonal %s, but rank %d does not have rank %d at the "
            "opposite one",
            link.from, link.to, steps_name(map, place).text, link.to, link.from);
    return edges_match(map, link.from, link.to, place) ||
           msv_call_fail(
               map->call, MSV_ERR_MISMATCH,
               "ranks %d and %d meet at the diagonal %s, but their edges differ: they own %s and %s",
               link.from, link.to, steps_name(map, place).text,
               msv_sizes_name(count_of(map, link.from), map->dims).text,
               msv_sizes_name(count_of(map, link.to), map->dims).text);
}

static void reach(tile_map *map, int rank, point start) {
    map->tiles[rank].start = start;
    map->tiles[rank].is_reached = true;
    map->reached[map->reached_count++] = rank;
}

static void follow(tile_map *map, tile_link link) {
    int place[MSV_MOST_DIMS];
    msv_place_of(link.place, msv_places, map->dims, place);
    if (!check_link(map, link, place))
        return;
    const point start = start_beside(map, link.from, link.to, place);
    if (map->tiles[link.to].is_reached)
        add_period(map, distance_from(map, link.to, start));
    else
        reach(map, link.to, start);
}

static bool lay_out(tile_map *map, msv_workspace *work) {
    const size_t ranks = (size_t)map->call->comm->size;
    map->tiles = msv_workspace_take(work, ranks, sizeof *map->tiles);
    map->reached = msv_workspace_take(work, ranks, sizeof *map->reached);
    if (!map->tiles || !map->reached)
        return false;
    memset(map->tiles, 0, ranks * sizeof *map->tiles);
    for (size_t i = map->links.len; i-- > 0;) {
        map->tiles[map->links.data[i].from].first_link = i;
        map->tiles[map->links.data[i].from].link_count++;
    }
    reach(map, map->call->comm->rank, (point){0});
    for (size_t next = 0; next < map->reached_count; next++) {
        const mapped_tile *tile = &map->tiles[map->reached[next]];
        for (size_t i = 0; i < tile->link_count && !map->call->error; i++)
            follow(map, map->links.data[tile->first_link + i]);
    }
    return !map->call->error;
}

/* ---- Reading the map ---- */

/* Faces stay as the program gave them: MSV_NOBODY between two tiles is a wall. Empty tiles share their
 * position with others, so pairs that can have no ghosts in common are left out. */
static bool may_share_ghosts(const tile_map *map, msv_darray *tile, int other, const int *place) {
    int steps = 0;
    for (int axis = 0; axis < map->dims; axis++) {
        if (tile->count[axis] == 0 && count_of(map, other)[axis] == 0)
            return false;
        if (place[axis] != MSV_LEVEL && tile->low[axis] == 0 && tile->high[axis] == 0)
            return false;
        steps += place[axis] != MSV_LEVEL;
    }
    return steps > 1;
}

static void find_at(const tile_map *map, msv_darray *tile, int number, int *found) {
    const int me = map->call->comm->rank;
    int place[MSV_MOST_DIMS];
    msv_place_of(number, msv_places, map->dims, place);
    for (size_t i = 0; i < map->reached_count && !map->call->error; i++) {
        const int other = map->reached[i];
        if (!may_share_ghosts(map, tile, other, place) || !edges_match(map, me, other, place) ||
            !is_period(map, distance_from(map, other, start_beside(map, me, other, place))))
            continue;
        if (*found != MSV_NOBODY && *found != other)
            msv_halo_refuse_corner(map->call, *found, other);
        *found = other;
    }
}

void msv_halo_refuse_corner(msv_call *call, int one, int other) {
    msv_call_fail(call, MSV_ERR_ARGUMENT,
                  "the neighbours do not form a grid: one corner leads to rank %d and to rank %d", one,
                  other);
}

void msv_halo_map_corners(msv_call *call, msv_darray *tile, int *ranks, size_t places) {
    msv_workspace work;
    msv_workspace_open(&work, call);
    tile_link *own = msv_workspace_take(&work, places, sizeof *own);
    size_t count = 0;
    for (size_t place = 0; own && place < places; place++)
        if (ranks[place] != MSV_NOBODY && place != places / 2)
            own[count++] = (tile_link){call->comm->rank, ranks[place], (int)place};

    tile_map map = {.call = call, .dims = tile->dims, .places = (int)places};
    (void)msv_move_run(call, MSV_ALLGATHER, msv_span(tile->count, tile->dims), msv_into(&map.counts), NULL);
    (void)msv_move_run(call, MSV_ALLGATHERV, msv_span(own, count), msv_into(&map.links), NULL);
    if (!call->error && lay_out(&map, &work))
        for (int place = 0; place < map.places; place++)
            find_at(&map, tile, place, &ranks[place]);
    msv_free(map.counts.data);
    msv_free(map.links.data);
    msv_workspace_close(&work);
}
