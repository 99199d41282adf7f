/* The ranks around a tile, for a domain whose shape no rank knows. */
#ifndef MSV_PATTERN_ARRAY_HALO_MAP_H
#define MSV_PATTERN_ARRAY_HALO_MAP_H

#include "pattern/array/darray.h"

/* The places along each axis. Those around a tile are numbered in C order, so the tile's own is the middle
 * one, and opposite places lie equally far from it. */
enum { MSV_BELOW, MSV_LEVEL, MSV_ABOVE, MSV_PLACES };

static const int msv_places[MSV_MOST_DIMS] = {MSV_PLACES, MSV_PLACES, MSV_PLACES, MSV_PLACES,
                                              MSV_PLACES, MSV_PLACES, MSV_PLACES, MSV_PLACES};

/* `ranks` has the rank at each of the `places` around the tile, or MSV_NOBODY. Adds every tile that touches
 * an edge or a corner, and that any chain of the ranks' entries leads to. Collective steps, whose time and
 * memory grow with the communicator. */
void msv_halo_map_corners(msv_call *call, msv_darray *tile, int *ranks, size_t places);

/* Raises the error that two ranks lie at one place. */
MSV_COLD void msv_halo_refuse_corner(msv_call *call, int one, int other);

#endif
