/* The table of queues and the search tree, against searches of a plain array. */
#include "base/queues.h"
#include "base/tree.h"
#include "model/ledger.h"
#include "support/test.h"

enum { ITEMS = 400, STEPS = 6000 };

typedef struct item {
    msv_entry entry;
    msv_tree node;
    uint64_t key;
    size_t added; /* the step, or 0 if it is outside */
    size_t visits;
} item;

static item items[ITEMS];

/* Some keys differ only in their high bits. */
static uint64_t draw_key(size_t keys) {
    const uint64_t key = test_below(keys);
    return key % 3 ? key : key << 32;
}

static item *oldest_with(uint64_t key) {
    item *oldest = NULL;
    for (item *one = items; one < items + ITEMS; one++)
        if (one->added && one->key == key && (!oldest || one->added < oldest->added))
            oldest = one;
    return oldest;
}

static void count_visit(const msv_entry *entry, void *state) {
    (void)state;
    MSV_CONTAINER(msv_unconst(entry), item, entry)->visits++;
}

static void assert_each_visited_once(void) {
    for (item *one = items; one < items + ITEMS; one++) {
        assert_int_equal(one->visits, one->added != 0);
        one->visits = 0;
    }
}

static void stir_queues(size_t keys) {
    msv_queues table = {0};
    memset(items, 0, sizeof items);
    for (size_t step = 1; step <= STEPS; step++) {
        item *one = &items[test_below(ITEMS)];
        if (!one->added) {
            *one = (item){.key = draw_key(keys), .added = step};
            msv_queues_add(&table, &one->entry, one->key);
        } else if (test_below(2)) {
            assert_non_null(*msv_queues_find(&table, one->entry.key));
            msv_queues_remove(&table, &one->entry);
            one->added = 0;
        }
        const uint64_t key = draw_key(keys);
        item *oldest = oldest_with(key);
        msv_entry **place = msv_queues_find(&table, key);
        assert_ptr_equal(*place, oldest ? &oldest->entry : NULL);
        if (*place && oldest && test_below(4) == 0) {
            assert_ptr_equal(msv_queues_take(&table, place), &oldest->entry);
            oldest->added = 0;
        }
        if (step % 50 == 0) {
            msv_queues_visit(&table, count_visit, NULL);
            assert_each_visited_once();
        }
    }
    msv_queues_clear(&table);
}

static void queues_keep_each_key_in_order_with_or_without_memory(void **state) {
    (void)state;
    test_seed(1);
    for (size_t refused = 0; refused <= 2; refused++)
        for (size_t keys = 1; keys <= 1000; keys *= 10) {
            ledger account;
            ledger_open(&account);
            ledger_refuse(&account, refused, true);
            stir_queues(keys);
            ledger_close();
            assert_int_equal(account.blocks, 0);
        }
}

static void assert_walk_from(msv_tree *root, uintptr_t first) {
    uintptr_t key = first;
    for (msv_tree *node = NULL; (node = msv_tree_next(root, key, node)); key = node->key) {
        assert_true(node->key >= key);
        MSV_CONTAINER(node, item, node)->visits++;
    }
    for (item *one = items; one < items + ITEMS; one++)
        one->visits += one->added && one->node.key < first;
    assert_each_visited_once();
}

static void a_tree_gives_each_node_once_in_order(void **state) {
    (void)state;
    test_seed(2);
    for (size_t keys = 1; keys <= 1000; keys *= 10) {
        msv_tree *root = NULL;
        memset(items, 0, sizeof items);
        for (size_t step = 1; step <= STEPS; step++) {
            item *one = &items[test_below(ITEMS)];
            if (one->added) {
                msv_tree_remove(&root, &one->node);
                one->added = 0;
            } else {
                *one = (item){.node.key = draw_key(keys), .added = step};
                msv_tree_insert(&root, &one->node);
            }
            if (step % 20 == 0)
                assert_walk_from(root, draw_key(keys + 1));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(queues_keep_each_key_in_order_with_or_without_memory),
                                       cmocka_unit_test(a_tree_gives_each_node_once_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
