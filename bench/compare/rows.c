#include "compare/rows.h"

#include "work/link.h"

#include <stdio.h>

void bench_collective_row(bench_setup setup, const char *remark) {
    static const char *const kinds[] = {
        [BENCH_SPAN] = "",        [BENCH_BYTES] = " bytes",      [BENCH_UNALIGNED] = " unaligned",
        [BENCH_VALUE] = " value", [BENCH_INTO] = " into",        [BENCH_APPEND] = " append",
        [BENCH_VIEW] = " view",   [BENCH_IN_PLACE] = " in-place"};
    const bench_collective *collective = &bench_collectives[setup.collective];
    if (!bench_row(setup.bytes, bench_call_memory(&setup), "%s%s%s%s%s", setup.started ? "i" : "",
                   collective->name, kinds[setup.kind], *remark ? " " : "", remark))
        return;
    bench_call *call = bench_call_make(&setup);
    const bool counts_first = bench_call_learns_counts(call) && collective->traits & BENCH_COUNTED &&
                              !(collective->traits & BENCH_SUMS);
    char name[40];
    (void)snprintf(name, sizeof name, "%s%s", counts_first ? "counts + " : "",
                   collective->mpi_name[setup.started]);
    /* MPI's operators do not take derived types. */
    const bool has_type = setup.kind != BENCH_VIEW || !(collective->traits & BENCH_SUMS);
    bench_measure(&(bench_race){
        .state = call,
        .missive = collective->missive[setup.started],
        .reset = bench_call_reset,
        .check = bench_call_check,
        .checks = bench_is_rooted(collective) ? 2 : 1,
        /* From the job's size, which all ranks share; and capped, or a long row would take minutes. */
        .cycle = bench_is_rooted(collective) ? msv_least((size_t)bench_job.size, 4) : 1,
        .rivals = {{name, has_type ? collective->mpi[setup.started] : NULL},
                   BENCH_IF_MPI({"hand packing", setup.kind == BENCH_VIEW ? bench_call_by_hand : NULL})}});
    bench_call_free(call);
}

MSV_INLINE void bounce(const bench_link *link, size_t rounds, bench_via via) {
    while (rounds--) {
        if (link->client)
            bench_send(link, via);
        bench_recv(link, via);
        if (!link->client)
            bench_send(link, via);
    }
}

static void bounce_by_missive(void *link, size_t rounds) {
    bounce(link, rounds, BENCH_VIA_MISSIVE);
}

static void bounce_by_mpi(void *link, size_t rounds) {
    bounce(link, rounds, BENCH_VIA_MPI);
}

static void bounce_by_hand(void *link, size_t rounds) {
    bounce(link, rounds, BENCH_VIA_HAND);
}

void bench_measure_pingpong(bench_shape out, bench_shape *in, bench_rivalry rivalry) {
    bench_link link = bench_link_make(&out, in);
    bench_race race = {.state = &link,
                       .missive = bounce_by_missive,
                       .reset = bench_link_reset,
                       .check = bench_link_check,
                       .checks = link.bounces ? 2 : 1,
                       .legs = bench_has_pairs() ? 2 : 1};
    if (bench_has_pairs())
        race.rivals[0] = (bench_side){out.layout ? "datatype" : "MPI_Send + MPI_Recv", bounce_by_mpi};
    if (bench_has_pairs() && rivalry == BENCH_TYPE_OR_HAND)
        race.rivals[1] = (bench_side){"hand packing", bounce_by_hand};
    bench_measure(&race);
    bench_shape_free(&out);
    if (in)
        bench_shape_free(in);
}
