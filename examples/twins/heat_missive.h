/* Heat diffusion on a grid of ranks, from a checkpoint or from the start. Rank 0 gets the whole result. */
#pragma once

#include "heat.h"

static inline void heat_with_missive(msv_comm *comm, heat *h) {
    msv_grid *grid = msv_grid_new(comm, msv_ints(0, 0), .periodic = {true, true});
    msv_darray *plate = msv_darray_new(grid, double, msv_ints(h->size, h->size), .ghosts = 1);
    msv_plan *halo = msv_plan_halo(plate);
    take_tile(h, plate->start, plate->count);
    if (h->step > 0)
        msv_npy_load(plate, msv_of(h->now), h->checkpoint);
    while (h->step < h->last_step) {
        msv_plan_run(halo, msv_of(h->now));
        diffuse(h);
        if (report_is_due(h))
            report(h, grid->rank, msv_max(comm, hottest(h)));
    }
    if (h->checkpoint)
        msv_npy_save(plate, msv_of(h->now), h->checkpoint);
    msv_gather_tiles(plate, msv_of(h->now), msv_into(&h->whole));
    msv_plan_free(halo);
    msv_darray_free(plate);
    msv_grid_free(grid);
}
