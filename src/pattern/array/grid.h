/* What distributed arrays need of a grid. */
#ifndef MSV_PATTERN_ARRAY_GRID_H
#define MSV_PATTERN_ARRAY_GRID_H

#include "pattern/array/axes.h"

/* Enters a call on the grid's communicator. A spare rank has one of its own, so that its calls take the same
 * path and wait for nobody. */
bool msv_grid_enter(msv_call *call, msv_grid *grid, const char *name, msv_site site);
bool msv_grid_enter_to_ask(msv_call *call, msv_grid *grid, const char *name, msv_site site);

/* Whether the ranks of one are the first ranks of the other, in the same order. */
bool msv_grids_related(msv_grid *a, msv_grid *b);

/* These keep the facts alive, but not the communicator. */
void msv_grid_retain(msv_grid *grid);
void msv_grid_release(msv_grid *grid);

/* Writes `count` factors of `product`, largest first: each as small as those before it allow. */
void msv_even_factors(int product, int count, int *factors);

#endif
