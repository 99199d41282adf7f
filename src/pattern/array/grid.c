#include "pattern/array/grid.h"

#include "base/memory.h"
#include "ops/coll/steps.h"
#include "ops/comm/life.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

typedef struct grid_state {
    struct msv_grid_facts facts;
    msv_comm *comm;         /* NULL once the grid is freed */
    const msv_comm *origin; /* whose first ranks these are; only ever compared */
    atomic_size_t references;
} grid_state;

static grid_state *state_of(msv_grid *grid) {
    return msv_unconst(grid);
}

static bool check_grid(msv_grid *grid, const char *name, msv_site site) {
    return (grid && state_of(grid)->comm) ||
           msv_call_failed(
               msv_fail(name, site, MSV_ERR_STATE, grid ? "the grid was freed" : "the grid is NULL"));
}

bool msv_grid_enter(msv_call *call, msv_grid *grid, const char *name, msv_site site) {
    return check_grid(grid, name, site) && msv_call_enter(call, state_of(grid)->comm, name, site);
}

bool msv_grid_enter_to_ask(msv_call *call, msv_grid *grid, const char *name, msv_site site) {
    return check_grid(grid, name, site) && msv_call_enter_to_ask(call, state_of(grid)->comm, name, site);
}

bool msv_grids_related(msv_grid *a, msv_grid *b) {
    const grid_state *first = state_of(a);
    const grid_state *second = state_of(b);
    return first->origin == second->origin || first->origin == second->comm || first->comm == second->origin;
}

void msv_grid_retain(msv_grid *grid) {
    atomic_fetch_add(&state_of(grid)->references, 1);
}

void msv_grid_release(msv_grid *grid) {
    while (grid && atomic_fetch_sub(&state_of(grid)->references, 1) == 1) {
        msv_grid *whole = grid->whole == grid ? NULL : grid->whole;
        msv_free(state_of(grid));
        grid = whole;
    }
}

/* ---- Shapes ---- */

static bool power_reaches(int base, int exponent, int goal) {
    int64_t power = 1;
    while (exponent-- > 0 && power < goal)
        power *= base;
    return power >= goal;
}

static bool factor(int product, int count, int max, int *factors);

static bool factor_from(int first, int product, int count, int max, int *factors) {
    if (product % first != 0 || first > max || !power_reaches(first, count, product))
        return false;
    *factors = first;
    return count == 1 || factor(product / first, count - 1, first, factors + 1);
}

/* Tries the divisors in rising order: those up to the square root, then their partners. */
static bool factor(int product, int count, int max, int *factors) {
    int divisor = 1;
    for (; divisor <= product / divisor && divisor <= max; divisor++)
        if (factor_from(divisor, product, count, max, factors))
            return true;
    while (--divisor > 0)
        if (factor_from(product / divisor, product, count, max, factors))
            return true;
    return false;
}

void msv_even_factors(int product, int count, int *factors) {
    if (count > 0)
        (void)factor(product, count, product, factors);
}

static bool choose_shape(msv_call *call, const msv_tuple *given, struct msv_grid_facts *grid) {
    int left = call->comm->size;
    int open = 0;
    for (int axis = 0; axis < given->dims; axis++) {
        if (given->at[axis] == 0)
            open++;
        else
            left = (int)(left / given->at[axis]);
    }
    if (left == 0)
        return msv_call_fail(call, MSV_ERR_ARGUMENT,
                             "a grid of shape %s needs more than the %d ranks of \"%s\"",
                             msv_tuple_name(*given).text, call->comm->size, call->comm->name);
    int factors[MSV_MOST_DIMS] = {0};
    msv_even_factors(left, open, factors);
    grid->dims = given->dims;
    for (int axis = 0, taken = 0; axis < grid->dims; axis++)
        grid->shape[axis] = given->at[axis] ? (int)given->at[axis] : factors[taken++];
    return true;
}

static int volume(const int *shape, int dims) {
    int product = 1;
    for (int axis = 0; axis < dims; axis++)
        product *= shape[axis];
    return product;
}

static int neighbour(msv_grid *grid, const msv_tuple *steps) {
    if (grid->spare)
        return MSV_NOBODY;
    int place[MSV_MOST_DIMS];
    for (int axis = 0; axis < grid->dims; axis++) {
        const int64_t extent = grid->shape[axis];
        const int64_t from = grid->coords[axis];
        if (!grid->periodic[axis] && (steps->at[axis] < -from || steps->at[axis] >= extent - from))
            return MSV_NOBODY;
        place[axis] = (int)((from + steps->at[axis] % extent + extent) % extent);
    }
    return msv_place_number(place, grid->shape, grid->dims);
}

/* ---- Making and freeing ---- */

/* Completes facts that have their shape, and splits the communicator. A collective step. */
static msv_grid *make(msv_call *call, const struct msv_grid_facts *facts, int colour, const char *name) {
    grid_state *state = call->error ? NULL : msv_allocate(1, sizeof *state);
    if (!state && !call->error)
        msv_call_out_of_memory(call, sizeof *state);
    msv_comm *comm = msv_synchronize(call) && state ? msv_split_step(call, colour, 0, name) : NULL;
    if (!comm) {
        msv_free(state);
        return NULL;
    }
    *state = (grid_state){*facts, comm, facts->whole ? comm : call->comm, 1};
    /* The program can free it through the facts. */
    msv_comm_retain(comm);
    struct msv_grid_facts *grid = &state->facts;
    if (grid->whole)
        msv_grid_retain(grid->whole);
    else
        grid->whole = grid;
    grid->comm = grid->spare ? NULL : comm;
    grid->rank = grid->spare ? MSV_NOBODY : comm->rank;
    msv_place_of(comm->rank, grid->shape, grid->dims, grid->coords);
    for (int axis = 0; axis < grid->dims; axis++) {
        if (grid->spare)
            grid->coords[axis] = -1;
        msv_tuple steps = {0};
        steps.at[axis] = -1;
        grid->below[axis] = neighbour(grid, &steps);
        steps.at[axis] = 1;
        grid->above[axis] = neighbour(grid, &steps);
    }
    return grid;
}

msv_grid *msv_grid_new_at(msv_comm *comm, msv_buffer shape, const msv_grid_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_grid_new", MSV_SITE(options, site)))
        return NULL;
    struct msv_grid_facts facts = {.blocks = 1};
    msv_tuple given;
    msv_tuple wrapping = {0};
    if (msv_tuple_read(&call, "the shape", &shape, MSV_SOME_DIMS, &given) &&
        msv_tuple_check_sizes(&call, "the shape", &given))
        choose_shape(&call, &given, &facts);
    for (int axis = 0; options && axis < MSV_MOST_DIMS; axis++) {
        facts.periodic[axis] = options->periodic[axis];
        if (facts.periodic[axis])
            wrapping.at[wrapping.dims++] = axis;
        if (facts.periodic[axis] && axis >= facts.dims)
            msv_call_fail(&call, MSV_ERR_ARGUMENT, ".periodic names axis %d, but the grid has %d axes", axis,
                          facts.dims);
    }
    msv_caption caption;
    msv_call_caption(
        &call, &caption, "shape %s%s%s", msv_tuple_name(msv_tuple_of_ints(facts.shape, facts.dims)).text,
        wrapping.dims ? ", periodic along " : "", wrapping.dims ? msv_tuple_name(wrapping).text : "");
    facts.size = volume(facts.shape, facts.dims);
    facts.spare = comm->rank >= facts.size;
    msv_grid *grid =
        make(&call, &facts, facts.spare ? comm->rank : 0, options && options->name ? options->name : "grid");
    msv_call_end(&call);
    return grid;
}

static void cut_block(msv_grid *grid, const msv_tuple *wanted, struct msv_grid_facts *block) {
    int across[MSV_MOST_DIMS];
    int place[MSV_MOST_DIMS];
    for (int axis = 0; axis < grid->dims; axis++) {
        const int extent = grid->shape[axis];
        const int full = wanted->at[axis] == 0 || wanted->at[axis] > extent ? extent : (int)wanted->at[axis];
        across[axis] = (extent - 1) / full + 1;
        place[axis] = grid->spare ? 0 : grid->coords[axis] / full;
        block->start[axis] = place[axis] * full;
        block->shape[axis] = (int)msv_min_size((size_t)full, (size_t)(extent - block->start[axis]));
        block->periodic[axis] = grid->periodic[axis] && full == extent;
    }
    block->size = volume(block->shape, grid->dims);
    block->block = msv_place_number(place, across, grid->dims);
    block->blocks = volume(across, grid->dims);
}

msv_grid *msv_grid_block_at(msv_grid *grid, msv_buffer shape, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_grid_enter(&call, grid, "msv_grid_block", MSV_SITE(options, site)))
        return NULL;
    struct msv_grid_facts facts = {.spare = grid->spare, .dims = grid->dims, .whole = grid};
    msv_tuple wanted;
    if (msv_tuple_read(&call, "the shape", &shape, grid->dims, &wanted) &&
        msv_tuple_check_sizes(&call, "the shape", &wanted))
        cut_block(grid, &wanted, &facts);
    msv_caption caption;
    msv_call_caption(&call, &caption, "shape %s", msv_tuple_name(wanted).text);
    char name[2 * MSV_NAME_BYTES];
    (void)snprintf(name, sizeof name, "block %d of %s", facts.block, call.comm->name);
    msv_grid *block = make(&call, &facts, facts.block, name);
    msv_call_end(&call);
    return block;
}

msv_comm *msv_grid_along_at(msv_grid *grid, msv_buffer axes, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_grid_enter(&call, grid, "msv_grid_along", MSV_SITE(options, site)))
        return NULL;
    msv_tuple listed;
    msv_tuple spans = {.dims = grid->dims};
    (void)msv_tuple_read(&call, "the list of axes", &axes, MSV_ANY_DIMS, &listed);
    for (int axis = 0; axis < grid->dims; axis++)
        spans.at[axis] = 1;
    for (int i = 0; i < listed.dims && !call.error; i++) {
        if (listed.at[i] < 0 || listed.at[i] >= grid->dims)
            msv_call_fail(&call, MSV_ERR_ARGUMENT, "axis %" PRId64 " is out of range: the grid has %d axes",
                          listed.at[i], grid->dims);
        else
            spans.at[listed.at[i]] = 0;
    }
    struct msv_grid_facts block = {0};
    cut_block(grid, &spans, &block);
    msv_caption caption;
    msv_call_caption(&call, &caption, "axes %s", msv_tuple_name(listed).text);
    char name[sizeof caption.text + 2 * MSV_NAME_BYTES];
    (void)snprintf(name, sizeof name, "%s along %s", call.comm->name, caption.text);
    msv_comm *comm =
        msv_synchronize(&call) && !grid->spare ? msv_split_step(&call, block.block, 0, name) : NULL;
    msv_call_end(&call);
    return comm;
}

static void finish_freeing(grid_state *state) {
    msv_comm_release(state->comm);
    state->comm = state->facts.comm = NULL;
    msv_grid_release(&state->facts);
}

msv_status msv_grid_free_at(msv_grid *grid, const msv_options *options, msv_site site) {
    if (!grid)
        return (msv_status){0};
    grid_state *state = state_of(grid);
    if (!check_grid(grid, "msv_grid_free", MSV_SITE(options, site)))
        return msv_call_refused();
    msv_comm *comm = state->comm;
    const msv_status status = msv_comm_close(&comm, "msv_grid_free", MSV_SITE(options, site));
    /* With a request unfinished the grid stays valid, so that the program can read the error and try again.
     */
    if (!comm || comm->closed)
        finish_freeing(state);
    return status;
}

void msv_grid_dispose(msv_grid *grid, bool unwinding, msv_site site) {
    if (!grid)
        return;
    msv_comm_let_go(state_of(grid)->comm, unwinding, "msv_grid_dispose", site);
    finish_freeing(state_of(grid));
}

/* ---- Places ---- */

int msv_grid_rank_at(msv_grid *grid, msv_buffer coords, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_grid_enter_to_ask(&call, grid, "msv_grid_rank", MSV_SITE(options, site)))
        return 0;
    msv_tuple given;
    int place[MSV_MOST_DIMS] = {0};
    if (msv_tuple_read(&call, "the place", &coords, grid->dims, &given) &&
        msv_tuple_check_inside(&call, "the place", &given, msv_tuple_of_ints(grid->shape, grid->dims)))
        for (int axis = 0; axis < grid->dims; axis++)
            place[axis] = (int)given.at[axis];
    msv_call_end(&call);
    return msv_place_number(place, grid->shape, grid->dims);
}

msv_coords msv_grid_coords_at(msv_grid *grid, int rank, const msv_options *options, msv_site site) {
    msv_coords coords = {{0}};
    msv_call call;
    if (!msv_grid_enter_to_ask(&call, grid, "msv_grid_coords", MSV_SITE(options, site)))
        return coords;
    if (rank < 0 || rank >= grid->size)
        msv_call_fail(&call, MSV_ERR_ARGUMENT, "rank %d is out of range: the grid has %d ranks", rank,
                      grid->size);
    else
        msv_place_of(rank, grid->shape, grid->dims, coords.at);
    msv_call_end(&call);
    return coords;
}

int msv_grid_neighbour_at(msv_grid *grid, msv_buffer steps, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_grid_enter_to_ask(&call, grid, "msv_grid_neighbour", MSV_SITE(options, site)))
        return 0;
    msv_tuple given;
    const int rank =
        msv_tuple_read(&call, "the list of steps", &steps, grid->dims, &given) ? neighbour(grid, &given) : 0;
    msv_call_end(&call);
    return rank;
}
