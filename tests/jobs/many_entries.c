/* Plans and exchanges with so many entries that quadratic work would outlast the job's time limit. */
#include "base/compiler.h"
#include "support/test.h"

#include <missive.h>

enum { ENTRIES = 100000, NEIGHBOURS = 300000, MAX_WIDTH = 2 };

typedef enum repeat { NO_CELL_TWICE, IN_TWO_ENTRIES, IN_ONE_ENTRY, SENT_AND_RECEIVED } repeat;

/* Cell `k` of an entry. Those sent are even and those received odd, in an order that no stride describes. */
static size_t cell_of(size_t entry, size_t k, bool sends, repeat twice) {
    if (sends && entry == ENTRIES - 1 && twice == SENT_AND_RECEIVED)
        return cell_of(entry / 2, k, false, twice);
    if (sends && entry == 1 && twice != NO_CELL_TWICE)
        entry = 0;
    if (sends && twice == IN_ONE_ENTRY)
        k = 0;
    const size_t scrambled = entry * (k ? 7919 : 104729) % ENTRIES;
    return 2 * (k * ENTRIES + scrambled) + !sends;
}

static msv_layout *layout_of(size_t entry, size_t width, bool sends, repeat twice) {
    const size_t cells[MAX_WIDTH] = {cell_of(entry, 0, sends, twice), cell_of(entry, 1, sends, twice)};
    return msv_layout_indexed(int, msv_span(cells, width));
}

static void try_plan(msv_comm *world, size_t width, repeat twice) {
    enum { CELLS = 2 * MAX_WIDTH * ENTRIES };
    static msv_plan_entry entries[ENTRIES];
    static int cells[CELLS];
    static int others[CELLS];
    const int peer = msv_size(world) - 1 - msv_rank(world);
    for (size_t i = 0; i < ENTRIES; i++)
        entries[i] =
            (msv_plan_entry){peer, layout_of(i, width, true, twice), layout_of(i, width, false, twice)};
    msv_plan *plan = msv_plan_new(world, entries, ENTRIES);
    assert_non_null(plan);
    for (int i = 0; i < CELLS; i++)
        cells[i] = i + CELLS * msv_rank(world);
    const bool apart = twice == SENT_AND_RECEIVED;
    assert_int_equal(msv_plan_run(plan, msv_span(cells, CELLS)).error, apart ? MSV_ERR_OVERLAP : MSV_OK);
    msv_error_clear(world);
    if (apart)
        assert_int_equal(msv_plan_run(plan, msv_span(cells, CELLS), .to = msv_span(others, CELLS)).error,
                         MSV_OK);
    for (size_t i = 0; i < ENTRIES; i++) {
        for (size_t k = 0; k < width; k++)
            assert_int_equal((apart ? others : cells)[cell_of(i, k, false, twice)],
                             cell_of(i, k, true, twice) + (size_t)peer * CELLS);
        msv_layout_free(msv_unconst(entries[i].send));
        msv_layout_free(msv_unconst(entries[i].recv));
    }
    msv_plan_free(plan);
}

/* The first `failing` ranks list a rank that does not exist. */
static void try_neighbours(msv_comm *world, int failing) {
    static int peers[NEIGHBOURS + 1];
    static int out[NEIGHBOURS];
    static int in[NEIGHBOURS];
    static char counts[NEIGHBOURS];
    static msv_buffer send[NEIGHBOURS + 1];
    static msv_buffer recv[NEIGHBOURS + 1];
    const int me = msv_rank(world);
    const int peer = msv_size(world) - 1 - me;
    for (int i = 0; i < NEIGHBOURS; i++) {
        peers[i] = peer;
        out[i] = i + me;
        in[i] = -1;
        send[i] = msv_span(&out[i], i % 2);
        recv[i] = msv_one(in[i]);
    }
    peers[NEIGHBOURS] = -1;
    const msv_status status = msv_exchange_neighbours(world, msv_span(peers, NEIGHBOURS + (me < failing)),
                                                      send, recv, .counts = msv_span(counts, NEIGHBOURS));
    assert_int_equal(status.error, me < failing ? MSV_ERR_ARGUMENT : peer < failing ? MSV_ERR_PEER : MSV_OK);
    msv_error_clear(world);
    for (int i = 0; !status.error && i < NEIGHBOURS; i++)
        assert_true(counts[i] == i % 2 && in[i] == (i % 2 ? i + peer : -1));
}

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    msv_on_error(world, MSV_ERRORS_RETURN);
    if (argc > 1 && strcmp(argv[1], "plans") == 0) {
        try_plan(world, 1, IN_TWO_ENTRIES);
        for (repeat twice = NO_CELL_TWICE; twice <= SENT_AND_RECEIVED; twice++)
            try_plan(world, MAX_WIDTH, twice);
    } else {
        for (int failing = msv_size(world); failing >= 0; failing--)
            try_neighbours(world, failing);
    }
    msv_finalize();
    return 0;
}
