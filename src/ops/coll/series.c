#include "ops/coll/series.h"

#include "ops/coll/move.h"
#include "ops/coll/reduction.h"

/* Each round takes the place of the last, and so keeps its place in the queue. */
typedef struct series {
    union {
        msv_coll base;
        msv_move move;
        msv_reduction reduction;
    };
    bool (*step_round)(msv_coll *collective);
    const msv_round *round, *end;
    bool blocking;
} series;

static bool step(msv_coll *collective);

static void begin_round(series *all) {
    const msv_round *round = all->round;
    if (round->op)
        msv_reduction_init(&all->reduction, round, all->blocking);
    else
        msv_move_init(&all->move, round, all->blocking);
    all->step_round = all->base.step;
    all->base.step = step;
}

static bool step(msv_coll *collective) {
    series *all = (series *)collective;
    while (all->step_round(collective)) {
        if (collective->request.call->abandoned || ++all->round == all->end)
            return true;
        begin_round(all);
    }
    return false;
}

static void begin(series *all, const msv_round *rounds, size_t count, bool blocking) {
    all->round = rounds;
    all->end = rounds + count;
    all->blocking = blocking;
    begin_round(all);
}

void msv_series_run(msv_call *call, const msv_round *rounds, size_t count) {
    if (count == 1 && rounds->op) {
        (void)msv_reduce_run(call, rounds->operation, rounds->send, rounds->recv, rounds->op,
                             &rounds->options);
        return;
    }
    series all;
    all.base.request.call = call;
    begin(&all, rounds, count, true);
    msv_coll_block(&all.base);
}

msv_request *msv_series_start(msv_call *call, const msv_round *rounds, size_t count) {
    series *all = msv_request_new(call, &msv_coll_kind, sizeof *all, 0);
    if (!all) {
        msv_series_run(call, rounds, count);
        return NULL;
    }
    begin(all, rounds, count, false);
    msv_coll_launch(&all->base);
    return &all->base.request;
}
