/* Bringing the ranks' profiles together when MPI stops. The program may have freed its communicators by then,
 * and other ranks of the job may never have used Missive, so ranks that are profiled together keep a net. */
#include "ops/profile/profile.h"

#include <sched.h>
#include <stdlib.h>

enum { WANTS = 1, IS_FULL = 2, PACKET_ROWS = 16, SERIALS = 1024 };

typedef struct packet {
    size_t count; /* less than it holds in the last one */
    int ranks;
    bool is_incomplete;
    uint32_t obstacles;
    msv_profile_row rows[PACKET_ROWS];
} packet;

/* The first of the largest. */
static const msv_profile_group *largest_group(const msv_profile *profile) {
    const msv_profile_group *largest = NULL;
    for (size_t i = 0; i < profile->group_count; i++)
        if (!largest || profile->groups[i].net.size > largest->net.size)
            largest = &profile->groups[i];
    return largest;
}

/* A net is kept only if it brings some rank more company, so that wrapping again and again keeps none. */
void msv_profile_enrol(const msv_comm *comm) {
    msv_context *context = comm->context;
    msv_profile *profile = context->profile;
    msv_context_lock(context);
    const msv_profile_group *largest = largest_group(profile);
    const bool is_full = profile->group_count + profile->enrolling >= MSV_PROFILE_GROUPS;
    const uint32_t flags =
        (comm->size > (largest ? largest->net.size : 1) ? WANTS : 0U) | (is_full ? IS_FULL : 0U);
    const uint32_t order = (uint32_t)context->job.rank * SERIALS + profile->enrolments++ % SERIALS;
    profile->enrolling++;
    msv_context_unlock(context);

    msv_profile_group group = {0};
    const bool is_kept = msv_net_allreduce_or(&comm->net, flags) == WANTS &&
                         msv_net_dup(&comm->net, &group.net) == MSV_NET_MADE;
    if (is_kept)
        group.order = msv_net_allreduce_or(&group.net, comm->rank == 0 ? order : 0);
    msv_context_lock(context);
    profile->enrolling--;
    if (is_kept)
        profile->groups[profile->group_count++] = group;
    msv_context_unlock(context);
}

static void await(msv_net_request *request) {
    while (!msv_net_done(request))
        (void)sched_yield();
}

static void send_rows(const msv_net *net, int peer, const msv_profile_table *table, int ranks) {
    packet out;
    memset(&out, 0, sizeof out);
    out.ranks = ranks;
    out.is_incomplete = table->is_incomplete;
    out.obstacles = table->obstacles;
    size_t sent = 0;
    do {
        for (out.count = 0; out.count < PACKET_ROWS && sent < table->rows.len; out.count++)
            memcpy(&out.rows[out.count], &table->rows.data[sent++], sizeof *out.rows);
        msv_net_request request;
        msv_net_send(net, peer, MSV_NET_PROFILE, &out, sizeof out, &request);
        await(&request);
    } while (out.count == PACKET_ROWS);
}

/* Gives the number of ranks that they stand for. */
static int receive_rows(const msv_net *net, int peer, msv_profile_table *table) {
    packet in;
    do {
        msv_net_request request;
        msv_net_receive(net, peer, MSV_NET_PROFILE, &in, sizeof in, &request);
        await(&request);
        for (size_t i = 0; i < in.count; i++)
            msv_profile_merge(table, &in.rows[i]);
    } while (in.count == PACKET_ROWS);
    table->is_incomplete = table->is_incomplete || in.is_incomplete;
    table->obstacles |= in.obstacles;
    return in.ranks;
}

/* Up a binomial tree, so that no rank holds more than the rows that differ. */
static void report_on(const msv_net *net, msv_profile_table *table, int ranks) {
    int distance = 1;
    for (; distance < net->size && !(net->rank & distance); distance *= 2)
        if (net->rank + distance < net->size)
            ranks += receive_rows(net, net->rank + distance, table);
    if (net->rank != 0)
        send_rows(net, net->rank - distance, table, ranks);
    else if (ranks)
        msv_profile_print(table, ranks);
    msv_profile_clear(table);
}

static int by_order(const void *a, const void *b) {
    const uint32_t first = ((const msv_profile_group *)a)->order;
    const uint32_t second = ((const msv_profile_group *)b)->order;
    return (first > second) - (first < second);
}

/* All ranks take their groups in one order, and each gives its rows to its largest. */
void msv_profile_report(msv_context *context) {
    msv_profile *profile = context->profile;
    if (profile->enrolments == 0)
        return;
    msv_profile_stop_timers(context);
    profile->table.is_of_mpi_calls = context->serves_mpi;
    msv_profile_close(&profile->table, context->job.rank);
    profile->table.obstacles = context->obstacles;
    qsort(profile->groups, profile->group_count, sizeof *profile->groups, by_order);
    const msv_profile_group *largest = largest_group(profile);
    if (!largest)
        report_on(&(msv_net){.size = 1}, &profile->table, 1);
    for (size_t i = 0; i < profile->group_count; i++) {
        msv_profile_group *group = &profile->groups[i];
        msv_profile_table none = {0};
        report_on(&group->net, group == largest ? &profile->table : &none, group == largest);
        msv_net_free(&group->net);
    }
    profile->group_count = 0;
}
