/* What the tests of exchanges and plans share. */
#ifndef MSV_TESTS_SUPPORT_EXCHANGES_H
#define MSV_TESTS_SUPPORT_EXCHANGES_H

#include "model/ledger.h"
#include "ops/call/comm.h"
#include "support/ranks.h"
#include "support/trials.h"

/* Runs a test with errors returned. Where the job spans nodes, it runs again with consensus. */
static inline void with_each_algorithm(void (*test)(msv_comm *comm)) {
    msv_comm *comm = msv_dup(test_world());
    msv_on_error(comm, MSV_ERRORS_RETURN);
    test(comm);
    if (comm->spans && !comm->direct) {
        comm->settings.dense_ranks = 0;
        test(comm);
    }
    assert_string_equal(msv_error_text(comm), "");
    msv_comm_free(comm);
}

/* Defines a test from a function that takes a communicator. */
#define EXCHANGE_TEST(name)                \
    static void name##_on(msv_comm *comm); \
    static void name(void **state) {       \
        (void)state;                       \
        with_each_algorithm(name##_on);    \
    }                                      \
    static void name##_on(msv_comm *comm)

/* The culprit has its own error, and the others know of it. */
#define assert_blamed(comm, culprit, code, words) \
    do {                                          \
        if (msv_rank(comm) == (culprit))          \
            assert_error(comm, code, words);      \
        else                                      \
            assert_error(comm, MSV_ERR_PEER, ""); \
    } while (0)

/* Has each allocation of the last rank's fail in turn, until `attempt` makes none that does. It gives whether
 * it succeeded, and checks its own result. */
static inline void refuse_each_allocation(msv_comm *comm, bool (*attempt)(msv_comm *comm)) {
    static ledger account;
    bool refused = true;
    for (size_t nth = 1; refused; nth++) {
        ledger_open(&account);
        ledger_refuse(&account, msv_rank(comm) == msv_size(comm) - 1 ? nth : 0, false);
        const bool succeeded = attempt(comm);
        ledger_close();
        const msv_code code = msv_error_code(comm);
        assert_true(succeeded ? code == MSV_OK : code == (account.refused ? MSV_ERR_MEMORY : MSV_ERR_PEER));
        msv_error_clear(comm);
        refused = msv_any(comm, account.refused > 0);
        assert_true(refused || succeeded);
    }
}

#endif
