/* Counts and displacements of the v-forms: given, worked out, checked and handed back. The blocks lie in the
 * communicator's tables, `options` may be NULL, and each function raises its error and gives false. */
#ifndef MSV_OPS_COLL_BLOCKS_H
#define MSV_OPS_COLL_BLOCKS_H

#include "data/blocks.h"
#include "ops/call/operand.h"

#include <missive/collective.h>

/* Cuts a source, and gives the bytes for other ranks. */
bool msv_blocks_cut(msv_call *call, const msv_counts_options *options, const msv_region *source,
                    msv_blocks *blocks, size_t *for_others);
/* Places the blocks whose sizes are in the table MSV_IN_BYTES. Gives their sum, and how far they reach. */
bool msv_blocks_lay_out(msv_call *call, const msv_counts_options *options, msv_type type, msv_blocks *blocks,
                        size_t *sum, size_t *extent);
bool msv_blocks_hand_back(msv_call *call, const msv_counts_options *options, msv_type type,
                          const msv_blocks *blocks);

#endif
