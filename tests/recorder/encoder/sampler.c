#include "tests/recorder/encoder/sampler.h"

#include "tests/recorder/encoder/options.h"

#include <linux/perf_event.h>

#define MOST_FRAMES 127
#define BRANCH_PREDICTED 2
#define BRANCH_CYCLES_SHIFT 4

static uint64_t *add_callchain(uint64_t *words, uint64_t ip, const Stack *stack)
{
    words[0] = 2 + stack_return_addresses(stack, words + 3, MOST_FRAMES - 1);
    words[1] = PERF_CONTEXT_USER;
    words[2] = ip;
    return words + 1 + words[0];
}

static uint64_t *add_branches(uint64_t *words, const Sampler *sampler)
{
    *words++ = LBR_DEPTH;
    for (uint64_t age = 1; age <= LBR_DEPTH; age++) {
        const TakenBranch *branch = &sampler->ring[(sampler->branches - age) % LBR_DEPTH];
        const TakenBranch *older =
            age < LBR_DEPTH ? &sampler->ring[(sampler->branches - age - 1) % LBR_DEPTH] : branch;
        uint64_t range = branch->instructions - older->instructions;
        branch->context->sampled += range;
        *words++ = branch->from;
        *words++ = branch->to;
        *words++ = BRANCH_PREDICTED | MIN(range, UINT16_MAX) << BRANCH_CYCLES_SHIFT;
    }
    return words;
}

void sampler_clear(Sampler *sampler)
{
    sampler->branches = 0;
}

void sampler_branch(Sampler *sampler, TakenBranch branch, const Stack *stack, Origin origin)
{
    sampler->ring[sampler->branches++ % LBR_DEPTH] = branch;
    if (branch.instructions < sampler->next_sample || sampler->branches < LBR_DEPTH)
        return;
    sampler->next_sample = branch.instructions + options_vary(options.sample_period);
    sampler->samples++;

    uint64_t tail[2 + MOST_FRAMES + 1 + 3 * LBR_DEPTH], *end = tail;
    if (options_sample_callchains())
        end = add_callchain(end, branch.to, stack);
    if (options_sample_branches())
        end = add_branches(end, sampler);
    else
        stack->context->sampled++;
    perf_file_add_sample(origin, branch.to, tail, (size_t)(end - tail));
}
