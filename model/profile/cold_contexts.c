#include "model/profile/cold_contexts.h"

#define HOT_PERCENT 99

uint64_t cold_contexts_threshold(const Profile *by_function)
{
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(uint64_t));
    uint64_t total = 0;
    for (const Body *body = profile_root(by_function)->first_child; body; body = body->next_sibling) {
        for (guint i = 0; i < body->lines->len; i++) {
            uint64_t count = g_array_index(body->lines, ProfileLine, i).count;
            g_array_append_val(counts, count);
            total += count;
        }
    }
    sorted_order(counts);

    // The share is rounded down, and computed in two parts so that it cannot overflow.
    uint64_t hot_share = total / 100 * HOT_PERCENT + total % 100 * HOT_PERCENT / 100;
    uint64_t sum = 0, threshold = 0;
    for (guint i = counts->len; i > 0 && sum < hot_share; i--) {
        threshold = g_array_index(counts, uint64_t, i - 1);
        sum += threshold;
    }
    return threshold;
}
