#include "ops/coll/series.h"

static bool next_round(msv_coll *coll);

static void begin_round(msv_series *series, msv_call *call, bool blocking) {
    const msv_round *round = series->round;
    msv_coll_init(&series->coll, call, round->op ? &msv_reduction_algorithm : &msv_move_algorithm,
                  (msv_coll_args){round->operation, round->op, round->options.root, &round->send,
                                  &round->recv, NULL, round->op ? &round->options : NULL, false},
                  blocking);
    series->coll.calls_program = round->calls_program;
    series->coll.again = series->round + 1 < series->end ? next_round : NULL;
}

static bool next_round(msv_coll *coll) {
    msv_series *series = (msv_series *)coll;
    series->round++;
    begin_round(series, coll->request.call, !(coll->flags & MSV_RECORD_POLLS));
    return true;
}

void msv_series_run(msv_call *call, const msv_round *rounds, size_t count) {
    if (count == 1 && rounds->op) {
        (void)msv_reduce_run(call, rounds->operation, rounds->send, rounds->recv, rounds->op,
                             &rounds->options);
        return;
    }
    msv_series series;
    series.round = rounds;
    series.end = rounds + count;
    begin_round(&series, call, true);
    msv_coll_block(&series.coll);
}

msv_request *msv_series_start(msv_call *call, const msv_request_kind *kind, void *owner,
                              const msv_round *rounds, size_t count) {
    msv_series *series = msv_request_new(call, kind, sizeof *series, 0);
    if (!series) {
        msv_series_run(call, rounds, count);
        return NULL;
    }
    series->round = rounds;
    series->end = rounds + count;
    series->coll.owner = owner;
    begin_round(series, series->coll.request.call, false);
    msv_coll_launch(&series->coll, kind);
    msv_active_open(msv_request_active(&series->coll.request));
    return &series->coll.request;
}
