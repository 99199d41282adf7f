/* Gives every rank all ranks' values, when none knows how many the others have. */
#ifndef TWINS_ALLGATHER_MISSIVE_H
#define TWINS_ALLGATHER_MISSIVE_H

#include "allgather.h"

static inline void allgather_with_missive(msv_comm *comm, const doubles *mine, doubles *all) {
    msv_allgatherv(comm, msv_of(*mine), msv_into(all));
}

#endif
