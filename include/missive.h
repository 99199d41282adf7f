/** @file
 * Missive: typed collectives and messages on top of MPI. This header brings in all but
 * `<missive/mpi.h>`.
 */
#ifndef MISSIVE_H
#define MISSIVE_H

#include <missive/batch.h>
#include <missive/buffer.h>
#include <missive/collective.h>
#include <missive/comm.h>
#include <missive/darray.h>
#include <missive/error.h>
#include <missive/exact.h>
#include <missive/exchange.h>
#include <missive/grid.h>
#include <missive/layout.h>
#include <missive/message.h>
#include <missive/npy.h>
#include <missive/npz.h>
#include <missive/plan.h>
#include <missive/reduce.h>
#include <missive/request.h>
#include <missive/scalar.h>
#include <missive/timer.h>
#include <missive/vector.h>

#ifdef __cplusplus
#include <missive/cxx.h>
#endif

#endif
