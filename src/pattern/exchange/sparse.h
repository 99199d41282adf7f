/* The exchange in which a rank knows whom it sends to, but not who sends to it. */
#ifndef MSV_PATTERN_EXCHANGE_SPARSE_H
#define MSV_PATTERN_EXCHANGE_SPARSE_H

#include "ops/coll/count_exchange.h"
#include "pattern/exchange/staying.h"

#include <missive/exchange.h>

/* Copies the elements of `items`, one for each of `to`, in order of rank (a stable sort). */
bool msv_load_sort(msv_workspace *work, const msv_region *items, msv_peers to, msv_load *load);
/* The same for just some of them. */
bool msv_load_sort_picks(msv_workspace *work, const msv_region *items, msv_peers to, msv_picks picks,
                         msv_load *load);

/* Delivers each share of `load` to its rank, and fills `recv`, which does not overlap it. A collective step,
 * which is made after an error too. `arrived` and `options` may be NULL. */
msv_status msv_sparse_step(msv_workspace *work, const msv_load *load, msv_buffer recv, msv_shares *arrived,
                           const msv_sparse_options *options);

/* The same where this rank's own share is not in the load, but still lies at the start of `recv`. */
msv_status msv_sparse_step_in_place(msv_workspace *work, const msv_load *load, const msv_staying *staying,
                                    msv_buffer recv, const msv_sparse_options *options);

#endif
