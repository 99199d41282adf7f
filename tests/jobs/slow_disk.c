/* While a thread waits for the disk, another communicates: each use of the disk here lasts until a second
 * thread has had an answer from the next rank. With the context locked meanwhile, the job would hang. */
#include "support/test.h"
#include "support/wrap.h"
#include "transport/disk.h"

#include <missive.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { QUESTION, ANSWER };

static msv_comm *chat;
static int answers;

static void *ask(void *unused) {
    const int next = (msv_rank(chat) + 1) % msv_size(chat);
    int answer = -1;
    msv_sendrecv(chat, msv_value(answers), next, msv_one(answer), next, .send_tag = QUESTION,
                 .recv_tag = ANSWER);
    answers = answer;
    return unused;
}

static void *answer_until_stopped(void *unused) {
    for (int question = 0;;) {
        const int asker = msv_recv(chat, msv_one(question), MSV_ANY, .tag = QUESTION).source;
        if (question < 0)
            return unused;
        msv_send(chat, msv_value(question + 1), asker, .tag = ANSWER);
    }
}

static void linger(void) {
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, ask, NULL), 0);
    assert_int_equal(pthread_join(other, NULL), 0);
}

#define SLOW(result, name, parameters, arguments) \
    WRAP(name);                                   \
    result wrapped_##name parameters {            \
        linger();                                 \
        return real_##name arguments;             \
    }
#define SLOW_VOID(name, parameters, arguments) \
    WRAP(name);                                \
    void wrapped_##name parameters {           \
        linger();                              \
        real_##name arguments;                 \
    }

// clang-format off
SLOW(bool, msv_disk_open, (msv_file *f, const char *path, bool writes, msv_problem *p), (f, path, writes, p))
SLOW(bool, msv_disk_close, (msv_file *f, msv_problem *p), (f, p))
SLOW(bool, msv_disk_read, (const msv_file *f, size_t at, void *to, size_t n, msv_problem *p), (f, at, to, n, p))
SLOW(bool, msv_disk_write, (const msv_file *f, size_t at, const void *from, size_t n, msv_problem *p),
     (f, at, from, n, p))
SLOW(bool, msv_disk_sync, (const msv_file *f, msv_problem *p), (f, p))
SLOW_VOID(msv_disk_write_back, (const msv_file *f, size_t at, size_t n), (f, at, n))
SLOW(bool, msv_disk_resolve, (const char *path, char resolved[PATH_MAX], msv_problem *p), (path, resolved, p))
SLOW(bool, msv_disk_unreplaced, (const msv_file *f, const char *path, msv_problem *p), (f, path, p))
SLOW(bool, msv_temporary_create, (msv_temporary *t, const char *path, size_t n, msv_problem *p), (t, path, n, p))
SLOW(bool, msv_temporary_commit, (msv_temporary *t, msv_problem *p), (t, p))
SLOW_VOID(msv_temporary_discard, (msv_temporary *t), (t))
// clang-format on

int main(int argc, char **argv) {
    enum { CELLS = 100000 };
    static int saved[CELLS];
    static int loaded[CELLS];
    msv_comm *world = msv_init(&argc, &argv, .threads = MSV_THREADS_MULTIPLE);
    chat = msv_dup(world);
    msv_grid *grid = msv_grid_new(world, msv_ints(0));
    msv_darray *array = msv_darray_new(grid, int, msv_ints(CELLS));
    char path[40];
    (void)snprintf(path, sizeof path, "slow-%ld.npy", (long)msv_max(world, getpid()));
    test_fill(saved, sizeof saved, (uint64_t)msv_rank(world));
    pthread_t answering;
    assert_int_equal(pthread_create(&answering, NULL, answer_until_stopped, NULL), 0);

    msv_npy_save(array, msv_span(saved, array->elements), path);
    const int in_save = answers;
    assert_int_equal(msv_npy_inspect(world, path).shape[0], CELLS);
    const int in_inspect = answers - in_save;
    msv_npy_load(array, msv_span(loaded, array->elements), path);
    assert_memory_equal(loaded, saved, array->elements * sizeof *saved);
    assert_true(in_save > 0 && in_inspect > 0 && answers > in_save + in_inspect);

    const int in_npy = answers;
    const msv_npz_member cells = msv_npz_array("cells", array, msv_span(loaded, array->elements));
    msv_npz_entry entry;
    msv_npz_save(world, msv_members(cells), path);
    assert_int_equal(msv_npz_list(world, msv_one(entry), path).count, 1);
    memset(loaded, 0, sizeof loaded);
    msv_npz_load(world, msv_members(cells), path);
    assert_memory_equal(loaded, saved, array->elements * sizeof *saved);
    assert_true(answers > in_npy);

    msv_barrier(world);
    msv_send(chat, msv_value(-1), msv_rank(chat), .tag = QUESTION);
    assert_int_equal(pthread_join(answering, NULL), 0);
    assert_true(msv_rank(world) > 0 || unlink(path) == 0);
    msv_darray_free(array);
    msv_grid_free(grid);
    msv_comm_free(chat);
    msv_finalize();
    return 0;
}
