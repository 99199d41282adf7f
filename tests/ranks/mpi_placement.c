/* That a job lies as TEST_PLACEMENT says: a letter for each rank, equal for those on one node. See
 * tests/nodes/run. */
#include "support/ranks.h"

#include <arpa/inet.h>
#include <linux/tcp.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static const char *placement(void) {
    const char *letters = getenv("TEST_PLACEMENT");
    if (!letters)
        skip();
    assert_true(letters && strlen(letters) == (size_t)msv_size(test_world()));
    return letters;
}

static uint64_t ranks_on_node(const char *letters, int rank) {
    uint64_t ranks = 0;
    for (size_t other = 0; letters[other]; other++)
        ranks |= (uint64_t)(letters[other] == letters[rank]) << other;
    return ranks;
}

static void mpi_and_missive_see_those_nodes(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const uint64_t expected = ranks_on_node(placement(), msv_rank(world));
    const uint64_t mine = (uint64_t)1 << msv_rank(world);
    uint64_t seen = 0;
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Allreduce(&mine, &seen, 1, MPI_UINT64_T, MPI_BOR, host);
    MPI_Comm_free(&host);
    assert_int_equal(seen, expected);

    msv_comm *node = msv_split_node(world);
    assert_int_equal(msv_sum(node, mine), expected);
    assert_string_equal(msv_transport(node), expected == mine ? "self" : "node");
    assert_string_equal(msv_transport(world), expected == mine ? "mpi" : "node+mpi");
    msv_comm_free(node);
}

static uint64_t bytes_received_over_loopback(void) {
    enum { DESCRIPTORS = 1024, LOOPBACK_NET = 127 };
    uint64_t bytes = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++) {
        struct sockaddr_in peer = {0};
        struct tcp_info info = {0};
        if (getpeername(descriptor, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.sin_family == AF_INET && ntohl(peer.sin_addr.s_addr) >> 24 == LOOPBACK_NET &&
            getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0)
            bytes += info.tcpi_bytes_received;
    }
    return bytes;
}

static void only_data_between_nodes_goes_over_tcp(void **state) {
    (void)state;
    static char data[1 << 19];
    msv_comm *world = test_world();
    const char *letters = placement();
    const int me = msv_rank(world);
    const int ranks = msv_size(world);
    for (int shift = 1; shift < ranks; shift++) {
        const int from = (me + ranks - shift) % ranks;
        const uint64_t before = bytes_received_over_loopback();
        msv_barrier(world);
        msv_sendrecv(world, msv_span(data, sizeof data), (me + shift) % ranks, msv_span(data, sizeof data),
                     from);
        assert_int_equal(bytes_received_over_loopback() - before >= sizeof data,
                         letters[from] != letters[me]);
    }
}

/* The least is one copy to or from each other node, and two in an allreduce. */
static void large_collectives_cross_the_network_once_a_node(void **state) {
    (void)state;
    enum { COUNT = 1 << 17 };
    msv_comm *world = test_world();
    const char *letters = placement();
    const size_t ranks = (size_t)msv_size(world);
    size_t other_nodes = 0;
    for (size_t rank = 1; rank < ranks; rank++)
        other_nodes += strchr(letters, letters[rank]) == letters + rank;
    const size_t block = COUNT / ranks;
    static double in[COUNT];
    static double out[COUNT];
    static const char *const names[] = {"bcast", "reduce", "allreduce", "allgather"};
    for (size_t call = 0; call < sizeof names / sizeof *names; call++) {
        msv_barrier(world);
        const uint64_t before = bytes_received_over_loopback();
        msv_barrier(world);
        if (call == 0)
            msv_bcast(world, msv_span(in, COUNT), .root = (int)ranks - 1);
        else if (call == 1)
            msv_reduce(world, msv_span(in, COUNT), msv_span(out, COUNT), MSV_SUM, .root = (int)ranks - 1);
        else if (call == 2)
            msv_allreduce(world, msv_span(in, COUNT), msv_span(out, COUNT), MSV_SUM);
        else
            msv_allgather(world, msv_span(in, block), msv_span(out, COUNT));
        msv_barrier(world);
        const double bytes = (double)msv_sum(world, bytes_received_over_loopback() - before);
        const double least = (double)(other_nodes * (call == 2 ? 2 : 1) * block * ranks * sizeof *in);
        msv_print(world, "%s: %.3f times the least bytes between nodes\n", names[call], bytes / least);
        assert_true(bytes >= least && bytes <= 1.1 * least);
    }
}

RANK_TESTS(placement, cmocka_unit_test(mpi_and_missive_see_those_nodes),
           cmocka_unit_test(only_data_between_nodes_goes_over_tcp),
           cmocka_unit_test(large_collectives_cross_the_network_once_a_node));
