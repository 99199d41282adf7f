/* The main program of the rank tests. Each argument is a shell pattern for GROUP or GROUP/TEST. */
#include "support/ranks.h"

#include "base/error.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static msv_comm *world;
static test_group *groups;
static const test_group *running_group;
static const struct CMUnitTest *running_test;
static char last_words[512];
static size_t last_words_length;

msv_comm *test_world(void) {
    return world;
}

/* In order of name, which no linker can change. */
void test_register(test_group *group) {
    test_group **place = &groups;
    while (*place && strcmp((*place)->name, group->name) < 0)
        place = &(*place)->next;
    group->next = *place;
    *place = group;
}

/* Carrying on after a failure would leave the other ranks waiting. The launcher ends them once this one
 * has gone. */
static void leave_job(int signal_number) {
    (void)signal_number;
    (void)!write(STDERR_FILENO, last_words, last_words_length);
    _Exit(EXIT_FAILURE);
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = test_hash(hash ^ (unsigned char)*text);
    return hash;
}

static int prepare_test(void **state) {
    last_words[0] = '\0';
    msv_text_append(last_words, sizeof last_words, "\nFAILED on rank %d of %d: %s/%s\n", msv_rank(world),
                    msv_size(world), running_group->name, running_test->name);
    last_words_length = strlen(last_words);
    test_seed(hash_text(hash_text(0, running_group->name), running_test->name));
    return running_test->setup_func ? running_test->setup_func(state) : 0;
}

static void restore_errors(msv_comm *comm) {
    msv_on_error(comm, MSV_ERRORS_ABORT);
    msv_error_clear(comm);
}

static bool is_chosen(const test_group *group, const char *test, char *const *patterns) {
    char path[256] = "";
    msv_text_append(path, sizeof path, "%s/%s", group->name, test);
    for (char *const *pattern = patterns; *pattern; pattern++)
        if (fnmatch(*pattern, path, FNM_LEADING_DIR) == 0)
            return true;
    return !*patterns;
}

static void run_on_all_ranks(const test_group *group, const struct CMUnitTest *test) {
    running_group = group;
    running_test = test;
    struct CMUnitTest prepared[] = {*test};
    prepared[0].setup_func = prepare_test;
    const double start = msv_time();
    if (cmocka_run_group_tests_name(group->name, prepared, NULL, NULL) != 0)
        abort();
    restore_errors(world);
    restore_errors(NULL);
    msv_barrier(world);
    msv_print(world, "# %s/%s took %.0f ms\n", group->name, test->name, 1e3 * (msv_time() - start));
}

int main(int argc, char **argv) {
    world =
        msv_init(&argc, &argv,
                 .threads = getenv("TEST_THREADS_MULTIPLE") ? MSV_THREADS_MULTIPLE : MSV_THREADS_FUNNELED);
    /* With this, cmocka prints a failed assertion and calls abort(). */
    if (setenv("CMOCKA_TEST_ABORT", "1", 1) != 0 || signal(SIGABRT, leave_job) == SIG_ERR)
        msv_abort(EXIT_FAILURE, "cannot catch failed assertions");
    cmocka_set_message_output(CM_OUTPUT_SUBUNIT);
    if (msv_rank(world) != 0 && !freopen("/dev/null", "w", stdout))
        msv_abort(EXIT_FAILURE, "cannot silence this rank");

    size_t done = 0;
    for (const test_group *group = groups; group; group = group->next)
        for (size_t i = 0; i < group->count; i++)
            if (is_chosen(group, group->tests[i].name, argv + 1)) {
                run_on_all_ranks(group, &group->tests[i]);
                done++;
            }
    if (done == 0)
        msv_abort(EXIT_FAILURE, "no test matches the arguments");
    msv_print(world, "%zu tests ran without a failure on %d ranks\n", done, msv_size(world));
    msv_finalize();
    return EXIT_SUCCESS;
}
