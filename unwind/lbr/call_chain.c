#include "unwind/lbr/call_chain.h"

// A walk from the leaf outwards.
typedef struct {
    FrameBuilder *builder;
    const uint64_t *next, *end; // the addresses that are left
    FrameId frame;              // the outermost so far
    Place place;                // where that frame stands
    bool in_kernel;
    FrameId newest; // NO_FRAME once the walk has met it
    bool is_complete;
    int evidence; // as in Unwinding
} Walk;

static LocatedAddress locate(const Walk *walk, uint64_t address)
{
    return locator_find(walk->builder->locator, address);
}

static const Context *link_of(const Walk *walk, FrameId frame)
{
    return &walk->builder->frames[frame].link;
}

// Beyond the outermost frame a walk of frame pointers reads whatever lies on the stack.
static void drop_unmapped_root(Walk *walk)
{
    while (walk->end > walk->next && place_binary(locate(walk, walk->end[-1]).place) == UNMAPPED_BINARY)
        walk->end--;
}

// Without code or names, all of a binary is one function.
static bool is_same_unknown(const Walk *walk, const LocatedAddress *located)
{
    return !located->has_code && !located_has_function(located) && located->in_kernel == walk->in_kernel &&
           located->entry == link_of(walk, walk->frame)->callee;
}

static bool peek(Walk *walk, LocatedAddress *located)
{
    for (; walk->next < walk->end; walk->next++) {
        *located = locate(walk, *walk->next);
        if (!is_same_unknown(walk, located))
            return true;
    }
    return false;
}

// The sample may have been taken a few branches after the branch stack was frozen, so any of the open frames
// will do for the leaf.
static FrameId frame_for(Walk *walk, const LocatedAddress *located, bool is_leaf)
{
    for (FrameId at = walk->newest; at != NO_FRAME; at = is_leaf ? link_of(walk, at)->parent : NO_FRAME) {
        if (link_of(walk, at)->callee == located->entry) {
            walk->newest = NO_FRAME;
            return at;
        }
    }
    return frame_builder_add(walk->builder, located);
}

static FramePointer frame_pointer(const Walk *walk)
{
    return walk->is_complete ? FRAME_POINTER_SET : frame_builder_frame_pointer(walk->builder, walk->place);
}

// False if the chain contradicts the link.
static bool pass_known_caller(Walk *walk, const Context *link)
{
    LocatedAddress located;
    if (!peek(walk, &located))
        return true;
    FramePointer pointer = frame_pointer(walk);
    bool matches = frame_builder_returns_to(walk->builder, walk->frame, &located);
    if (pointer == FRAME_POINTER_UNSET) {
        // In recursion, the address that follows a skipped one can be its equal.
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
static bool pass_known_callers(Walk *walk)
{
    for (const Context *link; (link = link_of(walk, walk->frame))->parent != NO_FRAME;
         walk->frame = link->parent) {
        if (link->kind == FRAME_TAIL_CALL)
            continue;
        if (!pass_known_caller(walk, link))
            return false;
        walk->place = link->site;
    }
    return true;
}

static void move_out(Walk *walk, FrameId caller, const LocatedAddress *site)
{
    walk->frame = caller;
    walk->place = site->place;
    walk->in_kernel = site->in_kernel;
}

// Where the kernel was entered, the chain holds the address at which execution will resume.
static void add_interrupted(Walk *walk, const LocatedAddress *resumed)
{
    bool is_system_call =
        resumed->before ? resumed->before->class == INSTRUCTION_FAR_CALL : !resumed->has_code;
    LocatedAddress site = is_system_call ? frame_builder_call_before(walk->builder, resumed) : *resumed;
    FrameId caller = frame_for(walk, &site, false);
    frame_builder_link(walk->builder, walk->frame, caller, &site,
                       is_system_call ? FRAME_SYSTEM_CALL : FRAME_INTERRUPT);
    move_out(walk, caller, &site);
}

static void add_caller(Walk *walk, const LocatedAddress *site, uint64_t target)
{
    bool may_skip = frame_pointer(walk) == FRAME_POINTER_UNSET;
    FrameId caller = frame_for(walk, site, false);
    bool is_recursion = site->entry == link_of(walk, walk->frame)->callee;
    bool is_straight = frame_builder_link_across(walk->builder, walk->frame, caller, site, target, may_skip);
    if (may_skip && !is_recursion && site->insn && code_instruction_is_direct(site->insn))
        walk->evidence += is_straight ? 1 : -1;
    move_out(walk, caller, site);
}

static SampleFault follow_return_addresses(Walk *walk)
{
    for (LocatedAddress located;; walk->next++) {
        if (!pass_known_callers(walk))
            return SAMPLE_TORN;
        if (!peek(walk, &located))
            return SAMPLE_SOUND;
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

// Call-stack LBR takes over where the call chain reaches the privilege level that it was kept for.
static SampleFault follow_open_calls(Walk *walk, const Sample *sample)
{
    const uint64_t *end = walk->next;
    bool in_kernel = walk->in_kernel && !locate(walk, sample->branches[0].from).in_kernel;
    for (; in_kernel && end < walk->end; end++)
        in_kernel = locate(walk, *end).in_kernel;
    walk->end = end;
    SampleFault fault = follow_return_addresses(walk);
    walk->is_complete = true;
    for (size_t i = 0; i < sample->branch_count && fault == SAMPLE_SOUND; i++) {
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
    Walk walk = {
        .builder = builder, .next = chain + 1, .end = chain + MAX(sample->frame_count, 1), .newest = newest};
    walk.is_complete = builder->chains_are_complete;
    LocatedAddress located = locate(&walk, chain[0]);
    FrameId leaf = frame_for(&walk, &located, true);
    result->place = located.place;
    move_out(&walk, leaf, &located);
    drop_unmapped_root(&walk);

    bool has_open_calls = event->branches_are_stack && sample->branch_count;
    result->fault = has_open_calls ? follow_open_calls(&walk, sample) : follow_return_addresses(&walk);
    if (result->fault == SAMPLE_SOUND && sample->frame_count && walk.newest != NO_FRAME)
        result->fault = SAMPLE_TORN;
    else if (result->fault == SAMPLE_SOUND)
        builder->frames[walk.frame].is_rooted = sample->frame_count > 0;
    result->completeness = walk.evidence;
    return leaf;
}
