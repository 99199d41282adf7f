// Owning handles, in scenes that the arguments name. The handles of main() are destroyed after msv_finalize.
#include <missive.h>
#if MSV_HAVE_MPI
#include <missive/mpi.h>
#endif

#include <cstdio>
#include <stdexcept>
#include <vector>

extern "C" {
#include "model/ledger.h"
#include "support/scenes.h"
}

namespace {

// Where errors are returned, a plain free would wait for all ranks.
struct solver {
    msv_owned<msv_comm> comm;
    msv_owned<msv_grid> ring;
    msv_owned<msv_darray> cells;
    std::vector<int> tile;
    msv_owned<msv_plan> halo;

    solver(msv_comm *world, msv_error_mode mode) : comm(msv_dup(world)) {
        msv_on_error(comm, mode);
        ring = msv_owned{msv_grid_new(comm, msv_ints(0), .periodic = {true})};
        cells = msv_owned{msv_darray_new(ring, int, msv_ints(40000 * ring->size), .ghosts = 30000)};
        tile.assign(cells->elements, ring->rank);
        halo = msv_owned{msv_plan_halo(cells)};
    }
};

constexpr msv_error_mode modes[] = {MSV_ERRORS_ABORT, MSV_ERRORS_RETURN};

bool is_last(msv_comm *world) {
    return msv_rank(world) == msv_size(world) - 1;
}

// Missive cannot see a rank that waits here, so a free that waited for it would hang.
void meet_outside() {
#if MSV_HAVE_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
}

void use_handles(msv_comm *world) {
    solver first(world, MSV_ERRORS_RETURN);
    solver second = std::move(first);
    REQUIRE(!first.halo && second.halo); // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
    msv_plan_run(second.halo, msv_of(second.tile));
    REQUIRE(second.tile.front() == second.ring->below[0]);

    const msv_owned ends{msv_layout_strided(int, 2, 1, second.tile.size() - 1)};
    const msv_owned batch{msv_batch_new(second.comm)};
    int sums[2] = {};
    msv_batch_allreduce(batch, msv_view(second.tile.data(), ends), msv_span(sums, 2), MSV_SUM);
    msv_batch_run(batch);
    REQUIRE(sums[1] == msv_size(world) * (msv_size(world) - 1) / 2);
    second.ring.reset();
    second.comm.reset();
    msv_darray_free(second.cells.release());

    // A return between begin and end.
    solver third(world, MSV_ERRORS_RETURN);
    msv_plan_begin(third.halo, msv_of(third.tile));
    third.halo.reset();
    REQUIRE(third.tile.back() == third.ring->above[0]);
}

// The first round fills the library's pools, which keep far less than one leak a round would add.
void handles(msv_comm *world) {
    enum { ROUNDS = 6 };
    static ledger account;
    use_handles(world);
    ledger_open(&account);
    for (int round = 0; round < ROUNDS; round++)
        use_handles(world);
    ledger_close();
    REQUIRE(account.blocks < ROUNDS);
}

template <class Work> bool throws(msv_comm *world, msv_error_mode mode, Work work) {
    try {
        solver state(world, mode);
        work(state);
    } catch (const std::runtime_error &error) {
        std::fprintf(stderr, "caught: %s\n", error.what());
        return true;
    }
    return false;
}

void all_throw(msv_comm *world) {
    for (const msv_error_mode mode : modes)
        REQUIRE(throws(world, mode, [](solver &state) {
            msv_plan_reduce_begin(state.halo, msv_of(state.tile), MSV_SUM);
            throw std::runtime_error("bad input");
        }));
}

// The others free later, and have sent it something.
void one_throws(msv_comm *world) {
    for (const msv_error_mode mode : modes) {
        const bool caught = throws(world, mode, [world](solver &state) {
            if (is_last(world))
                throw std::runtime_error("bad cell");
            meet_outside();
            msv_request *sent = msv_isend(state.comm, msv_value(1),
                                          std::getenv("MISSIVE_CHECK") ? MSV_NOBODY : msv_size(world) - 1);
            msv_wait(&sent);
        });
        if (caught)
            meet_outside();
        REQUIRE(msv_sum(world, caught) == 1);
    }
}

void one_throws_in_a_run(msv_comm *world) {
    for (const msv_error_mode mode : modes) {
        const bool caught = throws(world, mode, [world](solver &state) {
            msv_plan_begin(state.halo, msv_of(state.tile));
            if (is_last(world))
                throw std::runtime_error("bad cell");
            REQUIRE(msv_plan_end(state.halo).error == MSV_OK && state.tile.back() == state.ring->above[0]);
        });
        meet_outside();
        REQUIRE(msv_sum(world, caught) == 1);
    }
}

// The rank that threw finalizes, while the others wait for its halo.
void peers_go_on(msv_comm *world) {
    throws(world, MSV_ERRORS_RETURN, [world](solver &state) {
        if (is_last(world))
            throw std::runtime_error("bad cell");
        msv_plan_run(state.halo, msv_of(state.tile));
        msv_barrier(state.comm);
    });
}

// The rank that threw is out of Missive's sight.
void peers_reduce(msv_comm *world) {
    throws(world, MSV_ERRORS_ABORT, [world](solver &state) {
        if (is_last(world))
            throw std::runtime_error("bad cell");
        msv_sum(state.comm, 1);
    });
    meet_outside();
}

void request_is_left(msv_comm *world) {
    throws(world, MSV_ERRORS_RETURN, [world](solver &state) {
        if (!is_last(world))
            meet_outside();
        msv_irecv(state.comm, msv_of(state.tile), 0);
        throw std::runtime_error("bad cell");
    });
}

void peers_never_begin(msv_comm *world) {
    throws(world, MSV_ERRORS_RETURN, [world](solver &state) {
        if (!is_last(world))
            meet_outside();
        msv_plan_begin(state.halo, msv_of(state.tile));
        throw std::runtime_error("bad cell");
    });
}

} // namespace

int main(int argc, char **argv) {
    static const scene scenes[] = {{"handles", handles},
                                   {"all_throw", all_throw},
                                   {"one_throws", one_throws},
                                   {"one_throws_in_a_run", one_throws_in_a_run},
                                   {"peers_go_on", peers_go_on},
                                   {"peers_reduce", peers_reduce},
                                   {"request_is_left", request_is_left},
                                   {"peers_never_begin", peers_never_begin}};
    msv_owned world{msv_init(&argc, &argv)};
    const solver late(world, MSV_ERRORS_ABORT);
    const msv_owned batch{msv_batch_new(late.comm)};
    play_scenes(world, scenes, std::size(scenes), argv + 1);
    world.reset();
    std::puts("survived");
}
