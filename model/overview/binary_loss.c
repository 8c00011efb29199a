#include "model/overview/binary_loss.h"

#include "decode/sorted.h"
#include "model/text/quantity.h"

typedef struct {
    uint64_t gaps, branches, samples;
} BinaryLoss;

static BinaryLoss loss_of(const LossSources *sources, const BinaryInfo *binary)
{
    BinaryLoss loss = {0};
    if (sources->stats) {
        loss.gaps = sources->stats->binaries[binary->id].gaps;
        loss.branches = sources->stats->binaries[binary->id].branches;
    }
    if (sources->samples && binary->status != BINARY_FOUND)
        loss.samples = sources->samples[binary->id];
    return loss;
}

static uint64_t total_loss(const LossSources *sources, const BinaryInfo *binary)
{
    BinaryLoss loss = loss_of(sources, binary);
    return loss.gaps + loss.branches + loss.samples;
}

char *binary_loss_describe(const LossSources *sources, const BinaryInfo *binary)
{
    static const char separator[] = ", ";
    BinaryLoss loss = loss_of(sources, binary);

    g_autoptr(GString) text = g_string_new(NULL);
    if (loss.branches > 0)
        g_string_append_printf(text, "%s%s branch%s not followed", separator,
                               quantity_count(loss.branches).text, loss.branches == 1 ? "" : "es");
    if (loss.gaps > 0)
        g_string_append_printf(text, "%s%s", separator, quantity_of(loss.gaps, "gap").text);
    if (loss.samples > 0)
        g_string_append_printf(text, "%s%s taken in it", separator, quantity_of(loss.samples, "sample").text);
    return text->len > 0 ? g_strdup(text->str + sizeof separator - 1) : NULL;
}

bool binary_loss_matters(const LossSources *sources, const BinaryInfo *binary)
{
    return total_loss(sources, binary) > 0 || binary->status == BINARY_MISMATCHED;
}

static int by_loss(const void *a, const void *b, void *sources)
{
    const BinaryInfo *one = *(const BinaryInfo *const *)a, *other = *(const BinaryInfo *const *)b;
    int order = sorted_compare(total_loss(sources, other), total_loss(sources, one));
    return order != 0 ? order : sorted_compare(one->status, other->status);
}

void binary_loss_sort(const LossSources *sources, GPtrArray *binaries)
{
    g_ptr_array_sort_with_data(binaries, by_loss, (void *)sources);
}
