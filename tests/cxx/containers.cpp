// Containers that calls size, temporaries, and types with commas. The model covers containers in each
// operation.
#include <missive.h>
#if MSV_HAVE_MPI
#include <missive/mpi.h>
#endif

#include <array>
#include <cstdlib>
#include <numeric>
#include <string>
#include <thread>
#include <utility>
#include <vector>

// Last, since cmocka's macro fail() clashes with the standard streams.
extern "C" {
#include "support/darrays.h"
}

namespace {

msv_comm *world;
int me, ranks;

using ints = std::vector<int>;

ints counting(int count) {
    ints values(count);
    std::iota(values.begin(), values.end(), 0);
    return values;
}

void calls_size_vectors_and_strings(void ** /*state*/) {
    for (const std::string &text : {std::string(), std::string("short"), std::string(100000, 'x')}) {
        std::string word = me == 0 ? text : "something that was there before";
        assert_true(msv_bcast(world, msv_into(&word)).count == text.size() && word == text);
    }
    std::string letters(1, static_cast<char>('a' + me));
    msv_allgather(world, msv_of(letters), msv_into(&letters));
    msv_allgather(world, msv_value('.'), msv_append(&letters));
    assert_true(letters == std::string("abcdefgh", ranks) + std::string(ranks, '.'));

    std::vector<std::array<int, 2>> pairs;
    std::vector<size_t> counts;
    msv_allgatherv(world, msv_of(ints(2 * me, me)), msv_as(int, msv_into(&pairs)),
                   .recv_counts_out = msv_into(&counts));
    assert_int_equal(pairs.size(), ranks * (ranks - 1) / 2);
    assert_int_equal(counts.back(), 2 * (ranks - 1));

    std::vector<ints> parts(ranks);
    std::vector<msv_buffer> send, recv;
    const ints mine = counting(me);
    for (ints &part : parts) {
        send.push_back(msv_of(mine));
        recv.push_back(msv_into(&part));
    }
    msv_exchange(world, send.data(), recv.data());
    assert_true(parts.back() == counting(ranks - 1));
}

// A string that shrank at once would put its terminator into the source.
void a_string_is_routed_into_itself(void ** /*state*/) {
    std::string text = "a1b2c3";
    const ints homes = {MSV_NOBODY, me, MSV_NOBODY, me, MSV_NOBODY, me};
    msv_route(world, msv_of(text), msv_of(homes), msv_into(&text));
    assert_string_equal(text.c_str(), "123");
}

void batches_plans_and_files_size_them_each_time(void ** /*state*/) {
    ints all, owners;
    int highest = 0;
    const msv_owned batch{msv_batch_new(world)};
    msv_batch_allgather(batch, msv_one(me), msv_append(&all));
    msv_batch_allreduce(batch, msv_one(me), msv_one(highest), MSV_MAXLOC, .owners = msv_into(&owners));
    msv_batch_run(batch);
    assert_true(all == counting(ranks) && owners == ints{ranks - 1});
    all = {7};
    owners = {};
    msv_request *running = msv_batch_start(batch);
    msv_wait(&running);
    assert_true(all.size() == 1U + ranks && all.front() == 7 && owners == ints{ranks - 1});

    const msv_owned ghosts{msv_plan_ghosts(world, msv_one(me), msv_of(counting(ranks)))};
    msv_plan_run(ghosts, msv_of(ints{me}), .to = msv_into(&all));
    assert_true(all == counting(ranks));

    std::string title = "wave";
    const std::vector state = {msv_npz_value("title", msv_into(&title)),
                               msv_npz_parts("all", msv_into(&all))};
    msv_npz_save(world, msv_members_of(state), "containers.npz");
    title = "a title that is longer";
    all = {};
    msv_npz_load(world, msv_members_of(state), "containers.npz");
    assert_true(title == "wave" && all == counting(ranks));
}

// It refuses what is large, and any thread but the program's.
template <class T> struct strict_allocator : std::allocator<T> {
    template <class U> struct rebind { using other = strict_allocator<U>; };
    std::thread::id owner = std::this_thread::get_id();

    T *allocate(size_t count) {
        assert_true(std::this_thread::get_id() == owner);
        if (count > 1000000)
            throw std::bad_alloc();
        return std::allocator<T>::allocate(count);
    }
};

void a_request_grows_one_when_it_is_finished(void ** /*state*/) {
    const ints sent = counting(500000);
    std::vector<int, strict_allocator<int>> arrived = {-1};
    msv_request *pending = msv_irecv(world, msv_append(&arrived), (me + ranks - 1) % ranks);
    // The peer's send ends only once this rank's progress thread has taken the message.
#if MSV_HAVE_MPI
    const bool sits_out = me == 1 && std::string(msv_transport(world)) == "node";
    if (sits_out)
        MPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
    msv_send(world, msv_of(sent), (me + 1) % ranks);
#if MSV_HAVE_MPI
    if (me == 0 && std::string(msv_transport(world)) == "node")
        MPI_Send(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
#endif
    assert_int_equal(msv_wait(&pending).count, sent.size());
    assert_true(arrived.front() == -1 &&
                std::equal(sent.begin(), sent.end(), arrived.begin() + 1, arrived.end()));
}

void a_call_that_fails_loses_nothing(void ** /*state*/) {
    const msv_owned comm{msv_dup(world)};
    msv_on_error(comm, MSV_ERRORS_RETURN);
    std::vector<char, strict_allocator<char>> small = {'a', 'b'};
    msv_allgather(comm, msv_of(std::string(1000001, 'x')), msv_into(&small));
    assert_failed_with(comm, MSV_ERR_MEMORY, "out of memory for");
    assert_true(small.size() == 2 && small[1] == 'b');

    ints values = {1, 2};
    msv_request *pending = msv_irecv(comm, msv_into(&values), me, .site = {"first.cpp", 5});
    msv_allgather(comm, msv_one(me), msv_into(&values));
    assert_failed_with(comm, MSV_ERR_OVERLAP, "msv_irecv at first.cpp:5 fills it");
    msv_cancel(&pending);
    pending = msv_isend(comm, msv_of(values), me, .site = {"first.cpp", 6});
    msv_allgather(comm, msv_one(me), msv_into(&values));
    assert_failed_with(comm, MSV_ERR_OVERLAP, "msv_isend at first.cpp:6 reads its storage");
    ints copy;
    msv_recv(comm, msv_into(&copy), me);
    msv_wait(&pending);
    assert_true(values == ints({1, 2}) && copy == values);

    msv_allgather(comm, msv_one(me), msv_of(ints(ranks)));
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "is a value");
    const msv_owned ghosts{msv_plan_ghosts(comm, msv_one(me), msv_one(me))};
    msv_plan_begin(ghosts, msv_of(ints{me}), .to = msv_of(copy));
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "would not last until msv_plan_end");
}

struct window {
    int *first;
    size_t length;

    int *data() const { return first; }
    size_t size() const { return length; }
};

void temporaries_are_values_and_views_are_not(void ** /*state*/) {
    int sums[2] = {};
    msv_allreduce(world, msv_of(std::array<int, 2>{1, 2}), msv_of(window{sums, 2}), MSV_SUM);
    assert_int_equal(sums[1], 2 * ranks);
    ints total;
    msv_request *pending = msv_iallreduce(world, msv_of(ints(100000, 1)), msv_into(&total), MSV_SUM);
    const ints reused(100000, -1);
    msv_wait(&pending);
    assert_true(total == ints(reused.size(), ranks));
}

template <class A, class B> struct record {
    A key;
    B value;
};

void types_may_have_commas(void ** /*state*/) {
    using pair = std::pair<int, int>;
    const int four[4] = {};
    assert_int_equal(msv_as(std::pair<int, int>, msv_span(four, 4)).count, 2);
    assert_int_equal(msv_as((std::pair<int, int>), msv_span(four, 4)).count, 2);
    assert_int_equal(msv_as(std::array<std::array<int, 2>, 2>, msv_span(four, 4)).count, 1);
    assert_int_equal(msv_span(static_cast<std::pair<int, int> *>(nullptr), 3).size, sizeof(pair));
    msv_status status{};
    status.bytes = sizeof four;
    assert_int_equal(msv_count_as(std::pair<int, int>, status), 2);
#if MSV_HAVE_MPI
    MPI_Status raw;
    MPI_Sendrecv(four, 4, MPI_INT, 0, 0, ints(4).data(), 4, MPI_INT, 0, 0, MPI_COMM_SELF, &raw);
    assert_int_equal(msv_status_from_mpi(std::pair<int, int>, &raw).count, 2);
#endif
    msv_layout *const of_two_pairs[] = {msv_layout_span(std::pair<int, int>, 2),
                                        msv_layout_strided(std::pair<int, int>, 2, 1, 3),
                                        msv_layout_indexed(std::pair<int, int>, msv_ints(4, 1)),
                                        msv_layout_indexed(std::pair<int, int>, msv_ints(4), .width = 2),
                                        msv_layout_nd((std::pair<int, int>), {2, 5}),
                                        msv_layout_subarray((std::pair<int, int>), {9, 1, 2}),
                                        msv_layout_fields((record<char, pair>), 2, value)};
    for (msv_layout *layout : of_two_pairs) {
        assert_int_equal(msv_layout_bytes(layout), 2 * sizeof(pair));
        msv_layout_free(layout);
    }

    const msv_owned grid{msv_grid_new(world, msv_ints(1, 0))};
    const ints widths(ranks, 2);
    const int extents[] = {3, 2 * ranks};
    const msv_buffer shape = msv_of(extents);
    const msv_owned flow{msv_darray_new(grid, std::array<double, 3>, msv_ints(3, 2 * ranks), .ghosts = 1)};
    const msv_owned same{
        msv_darray_new(grid, (std::array<double, 3>), shape, .counts = {MSV_NONE, msv_of(widths)})};
    const msv_owned keys{msv_darray_like(flow, .type = msv_type_of(std::pair<int, int>))};
    assert_true(flow->type.size == 24 && same->type.size == 24 && keys->type.size == sizeof(pair));
    const msv_owned halo{
        msv_plan_halo_of(world, std::pair<int, int>, msv_ints(1), msv_ints(me), msv_ints(me), .ghosts = 1)};
    std::vector<pair> line = {{0, 0}, {1, 2}, {0, 0}};
    msv_plan_run(halo, msv_of(line));
    assert_true(line[0] == line[1]);
}

} // namespace

int main(int argc, char **argv) {
    const msv_owned job{msv_init(&argc, &argv)};
    world = job;
    me = msv_rank(world);
    ranks = msv_size(world);
    // A failure on one rank must not leave the others waiting.
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    const CMUnitTest tests[] = {cmocka_unit_test(calls_size_vectors_and_strings),
                                cmocka_unit_test(a_string_is_routed_into_itself),
                                cmocka_unit_test(batches_plans_and_files_size_them_each_time),
                                cmocka_unit_test(a_request_grows_one_when_it_is_finished),
                                cmocka_unit_test(a_call_that_fails_loses_nothing),
                                cmocka_unit_test(temporaries_are_values_and_views_are_not),
                                cmocka_unit_test(types_may_have_commas)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
