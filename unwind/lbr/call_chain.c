#include "unwind/lbr/call_chain.h"

// A walk along the call chain, from the leaf outwards.
typedef struct {
    FrameBuilder *builder;
    const uint64_t *next, *end; // the addresses that are left
    FrameId frame;              // the outermost so far
    Place place;                // where that frame stands
    bool in_kernel;
    FrameId newest;   // the frame in which the branch stack ends; NO_FRAME once the walk has met that frame
    bool is_complete; // the chain skips no callers
    int evidence;     // becomes Unwinding.completeness
} ChainWalk;

static LocatedAddress locate(const ChainWalk *walk, uint64_t address)
{
    return locator_find(walk->builder->locator, address);
}

static const Context *link_of(const ChainWalk *walk, FrameId frame)
{
    return &walk->builder->frames[frame].link;
}

// Beyond the outermost frame a walk of frame pointers reads whatever lies on the stack.
static void drop_unmapped_root(ChainWalk *walk)
{
    while (walk->end > walk->next && place_binary(locate(walk, walk->end[-1]).place) == UNMAPPED_BINARY)
        walk->end--;
}

// Without code or names, all of a binary is one function.
static bool is_same_unknown(const ChainWalk *walk, const LocatedAddress *located)
{
    return !located->has_code && !located_has_function(located) && located->in_kernel == walk->in_kernel &&
           located->entry == link_of(walk, walk->frame)->callee;
}

// Locates the next address that lies in another frame, without taking it. False at the end of the chain.
static bool peek(ChainWalk *walk, LocatedAddress *located)
{
    for (; walk->next < walk->end; walk->next++) {
        *located = locate(walk, *walk->next);
        if (!is_same_unknown(walk, located))
            return true;
    }
    return false;
}

// The frame for an address of the chain: one from the branch stack if it fits, else a new one. The sample may
// have been taken a few branches after the branch stack was frozen, so the leaf may be any of the open
// frames.
static FrameId frame_for(ChainWalk *walk, const LocatedAddress *located, bool is_leaf)
{
    for (FrameId at = walk->newest; at != NO_FRAME; at = link_of(walk, at)->parent) {
        if (link_of(walk, at)->callee == located->entry) {
            walk->newest = NO_FRAME;
            return at;
        }
        if (!is_leaf)
            break;
    }
    return frame_builder_add(walk->builder, located);
}

static FramePointer frame_pointer(const ChainWalk *walk)
{
    if (walk->is_complete)
        return FRAME_POINTER_SET;
    return frame_builder_frame_pointer(walk->builder, walk->place);
}

// Takes the chain's address for a caller that the branch stack has shown. False if the chain contradicts
// `link`.
static bool pass_known_caller(ChainWalk *walk, const Context *link)
{
    LocatedAddress located;
    if (!peek(walk, &located))
        return true;

    FramePointer pointer = frame_pointer(walk);
    bool matches = frame_builder_returns_to(walk->builder, walk->frame, &located);
    if (pointer == FRAME_POINTER_UNSET) {
        // In recursion, a match proves nothing: the address after a skipped one can be the same.
        if (link->callee == link_of(walk, link->parent)->callee)
            return true;
        walk->evidence += matches ? 1 : -1;
    }

    if (matches) {
        walk->next++;
        walk->in_kernel = located.in_kernel;
    }
    return matches || pointer != FRAME_POINTER_SET;
}

// Passes the callers that the branch stack has shown. False if the chain contradicts one.
static bool pass_known_callers(ChainWalk *walk)
{
    while (link_of(walk, walk->frame)->parent != NO_FRAME) {
        const Context *link = link_of(walk, walk->frame);
        if (link->kind != FRAME_TAIL_CALL) {
            if (!pass_known_caller(walk, link))
                return false;
            walk->place = link->site;
        }
        walk->frame = link->parent;
    }
    return true;
}

static void move_out(ChainWalk *walk, FrameId caller, const LocatedAddress *site)
{
    walk->frame = caller;
    walk->place = site->place;
    walk->in_kernel = site->in_kernel;
}

// Where the kernel was entered, the chain contains the address at which execution will resume.
static void add_interrupted(ChainWalk *walk, const LocatedAddress *resumed)
{
    bool is_system_call =
        resumed->before ? resumed->before->class == INSTRUCTION_FAR_CALL : !resumed->has_code;
    LocatedAddress site = *resumed;
    if (is_system_call)
        site = frame_builder_call_before(walk->builder, resumed);

    FrameId caller = frame_for(walk, &site, false);
    frame_builder_link(walk->builder, walk->frame, caller, &site,
                       is_system_call ? FRAME_SYSTEM_CALL : FRAME_INTERRUPT);
    move_out(walk, caller, &site);
}

static void add_caller(ChainWalk *walk, const LocatedAddress *site, uint64_t target)
{
    bool may_skip = frame_pointer(walk) == FRAME_POINTER_UNSET;
    FrameId caller = frame_for(walk, site, false);
    bool is_recursion = site->entry == link_of(walk, walk->frame)->callee;
    bool is_straight = frame_builder_link_across(walk->builder, walk->frame, caller, site, target, may_skip);
    if (may_skip && !is_recursion && site->insn && code_instruction_is_direct(site->insn))
        walk->evidence += is_straight ? 1 : -1;
    move_out(walk, caller, site);
}

static SampleFault follow_return_addresses(ChainWalk *walk)
{
    for (LocatedAddress located;; walk->next++) {
        if (!pass_known_callers(walk))
            return SAMPLE_INCONSISTENT;
        if (!peek(walk, &located))
            return SAMPLE_VALID;

        bool can_be_return = located_follows_call(&located) || !located.has_code;
        if (walk->in_kernel && (!located.in_kernel || !can_be_return)) {
            add_interrupted(walk, &located);
        } else if (can_be_return) {
            LocatedAddress site = frame_builder_call_before(walk->builder, &located);
            add_caller(walk, &site, 0);
        } else {
            return SAMPLE_CUT;
        }
    }
}

// Follows the call chain as far as the privilege level for which call-stack LBR was kept, and the LBR from
// there.
static SampleFault follow_open_calls(ChainWalk *walk, const Sample *sample)
{
    const uint64_t *end = walk->next;
    bool in_kernel = walk->in_kernel && !locate(walk, sample->branches[0].from).in_kernel;
    for (; in_kernel && end < walk->end; end++)
        in_kernel = locate(walk, *end).in_kernel;
    walk->end = end;

    SampleFault fault = follow_return_addresses(walk);
    walk->is_complete = true;
    for (size_t i = 0; i < sample->branch_count && fault == SAMPLE_VALID; i++) {
        LocatedAddress site = locate(walk, sample->branches[i].from);
        if (!is_same_unknown(walk, &site))
            add_caller(walk, &site, sample->branches[i].to);
    }
    return fault;
}

FrameId call_chain_add(FrameBuilder *builder, const Event *event, const Sample *sample, FrameId newest,
                       Unwinding *result)
{
    if (!sample->frame_count && !sample->ip)
        return NO_FRAME;
    const uint64_t *chain = sample->frame_count ? sample->frames : &sample->ip;
    ChainWalk walk = {
        .builder = builder,
        .next = chain + 1,
        .end = chain + MAX(sample->frame_count, 1),
        .newest = newest,
        .is_complete = builder->chains_are_complete,
    };

    LocatedAddress located = locate(&walk, chain[0]);
    FrameId leaf = frame_for(&walk, &located, true);
    result->place = located.place;
    move_out(&walk, leaf, &located);
    drop_unmapped_root(&walk);

    if (event->branches_are_stack && sample->branch_count)
        result->fault = follow_open_calls(&walk, sample);
    else
        result->fault = follow_return_addresses(&walk);

    if (result->fault == SAMPLE_VALID && sample->frame_count && walk.newest != NO_FRAME)
        result->fault = SAMPLE_INCONSISTENT;
    else if (result->fault == SAMPLE_VALID)
        builder->frames[walk.frame].is_rooted = sample->frame_count > 0;
    result->completeness = walk.evidence;
    return leaf;
}
