// The packed store of counters gives back what a plain table does.
#include "unwind/counter_store.h"

// Equal contexts and rare ones, small counts and huge ones, in many more additions than wait to be packed.
static void test_agrees_with_a_plain_table(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    g_autoptr(CounterStore) store = counter_store_new();
    g_autoptr(Counters) plain = counters_new();
    g_autoptr(Counters) totals = counters_new();
    for (unsigned i = 0; i < 100000; i++) {
        ContextId context = (ContextId)g_rand_int_range(random, 0, i % 2 ? 10 : 30000);
        Place from = (Place)g_rand_int_range(random, 1, context < 10 ? 500 : 3);
        uint64_t count = UINT64_C(1) << (i % 100 ? 0 : g_rand_int_range(random, 0, 55));
        counter_store_add(store, context, from, from + 1, count);
        counters_add(plain, context, from, from + 1, count);
        counters_add(totals, ROOT_CONTEXT, from, from + 1, count);
    }

    uint32_t expected_count = plain->count, found_count = 0;
    for (ContextId context = 0; context < counter_store_end(store); context++) {
        size_t count;
        const Counter *items = counter_store_read(store, context, &count);
        for (const Counter *item = items; item < items + count; item++) {
            uint32_t index = counters_add(plain, item->context, item->from, item->to, 0);
            g_assert_cmpuint(item->count, ==, plain->items[index].count);
            found_count++;
        }
    }
    g_assert_cmpuint(found_count, ==, expected_count);

    g_assert_cmpuint(counter_store_totals(store)->count, ==, totals->count);
    for (uint32_t i = 0; i < totals->count; i++)
        g_assert_cmpuint(counter_store_totals(store)->items[i].count, ==, totals->items[i].count);
}

static void test_a_count_can_be_taken_away(void)
{
    g_autoptr(CounterStore) store = counter_store_new();
    size_t count;
    counter_store_add(store, 1, 10, 20, 5);
    counter_store_add(store, 2, 10, 20, 5);
    counter_store_read(store, 1, &count);
    g_assert_cmpuint(count, ==, 1);

    counter_store_add(store, 1, 10, 20, -UINT64_C(5));
    counter_store_read(store, 1, &count);
    g_assert_cmpuint(count, ==, 0);
    g_assert_cmpuint(counter_store_read(store, 2, &count)->count, ==, 5); // it shared the first one's list
    counter_store_read(store, 3, &count);
    g_assert_cmpuint(count, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/counter_store/agrees_with_a_plain_table", test_agrees_with_a_plain_table);
    g_test_add_func("/counter_store/a_count_can_be_taken_away", test_a_count_can_be_taken_away);
    return g_test_run();
}
