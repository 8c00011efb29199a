#include "unwind/lbr/process_rules.h"

#include "unwind/lbr/call_chain.h"

// What a branch does to the stack.
typedef enum {
    TRANSFER_LOCAL, // nothing: it stays in its function
    TRANSFER_CALL,
    TRANSFER_SYSTEM_CALL,
    TRANSFER_INTERRUPT,
    TRANSFER_RETURN,
    TRANSFER_RESUME, // from a system call or interrupt
    TRANSFER_JUMP,   // to another function
} Transfer;

// The replay of one branch stack. Until the frames are interned, the steps' contexts are FrameIds.
typedef struct {
    FrameBuilder *builder;
    StepList *steps;
    FrameId frame; // the running one
} Replay;

static Context *link_of(const Replay *replay, FrameId frame)
{
    return &replay->builder->frames[frame].link;
}

// Without code, only the function boundaries can tell a call from a return.
static Transfer guess_transfer(const LocatedAddress *source, const LocatedAddress *target)
{
    if (source->entry == target->entry)
        return TRANSFER_LOCAL;
    return target->place == target->entry ? TRANSFER_CALL : TRANSFER_RETURN;
}

static Transfer classify(const LocatedAddress *source, const LocatedAddress *target, bool is_abort)
{
    const CodeInstruction *insn = source->insn;
    if (source->in_kernel && !target->in_kernel)
        return TRANSFER_RESUME;
    if (target->in_kernel && !source->in_kernel)
        return !insn || insn->class == INSTRUCTION_FAR_CALL ? TRANSFER_SYSTEM_CALL : TRANSFER_INTERRUPT;
    if (!insn)
        return guess_transfer(source, target);

    Transfer jump = source->entry == target->entry ? TRANSFER_LOCAL : TRANSFER_JUMP;
    if (is_abort)
        return jump;

    // A branch that its instruction cannot make is an interrupt or, within a function, code that the kernel
    // patched.
    bool cannot_lead_there = insn->class == INSTRUCTION_PLAIN;
    if (code_instruction_is_direct(insn))
        cannot_lead_there = source->address + code_instruction_reach(insn) != target->address;
    if (cannot_lead_there)
        return jump == TRANSFER_LOCAL ? TRANSFER_LOCAL : TRANSFER_INTERRUPT;

    // A retpoline calls into itself, and a call of the next instruction only reads its address.
    if (code_instruction_is_call(insn) && jump == TRANSFER_LOCAL && located_has_function(target) &&
        target->place != target->entry)
        return TRANSFER_LOCAL;
    if (code_instruction_is_call(insn))
        return TRANSFER_CALL;
    if (insn->class == INSTRUCTION_RETURN)
        return source->role == FUNCTION_STUB && target->place == target->entry ? TRANSFER_JUMP
                                                                               : TRANSFER_RETURN;
    return insn->class == INSTRUCTION_FAR_RETURN ? TRANSFER_RESUME : jump;
}

// Goes on in a new frame without callers.
static void start_again(Replay *replay, const LocatedAddress *located)
{
    replay->frame = frame_builder_add(replay->builder, located);
}

static void enter(Replay *replay, const LocatedAddress *site, const LocatedAddress *target, FrameKind kind)
{
    FrameId frame = frame_builder_add(replay->builder, target);
    frame_builder_link(replay->builder, frame, replay->frame, site, kind);
    replay->frame = frame;
}

static void follow_return(Replay *replay, const LocatedAddress *source, const LocatedAddress *target)
{
    FrameId root = replay->frame;
    bool root_returns = true;
    for (; link_of(replay, root)->parent != NO_FRAME; root = link_of(replay, root)->parent) {
        if (frame_builder_returns_to(replay->builder, root, target)) {
            replay->frame = link_of(replay, root)->parent;
            return;
        }
        root_returns &= link_of(replay, root)->kind == FRAME_TAIL_CALL;
    }

    // The return leaves the oldest frame of the sample, and shows that frame's caller.
    start_again(replay, target);
    // Between two binaries without code or names, a return cannot be told from a call.
    bool is_known = source->insn || located_has_function(target);
    if (root_returns && (target->has_code ? located_follows_call(target) : is_known)) {
        LocatedAddress site = frame_builder_call_before(replay->builder, target);
        frame_builder_link_across(replay->builder, root, replay->frame, &site, 0, false);
    }
}

static void follow_resume(Replay *replay, const LocatedAddress *target)
{
    for (FrameId at = replay->frame; link_of(replay, at)->parent != NO_FRAME;
         at = link_of(replay, at)->parent) {
        const Context *link = link_of(replay, at);
        bool entered_kernel = link->kind == FRAME_INTERRUPT || link->kind == FRAME_SYSTEM_CALL;
        if (entered_kernel && link_of(replay, link->parent)->callee == target->entry) {
            replay->frame = link->parent;
            return;
        }
    }
    start_again(replay, target);
}

// A jump into the middle of a function further out, as longjmp and exceptions make.
static void follow_nonlocal_jump(Replay *replay, const LocatedAddress *target)
{
    while (replay->frame != NO_FRAME && link_of(replay, replay->frame)->callee != target->entry)
        replay->frame = link_of(replay, replay->frame)->parent;
    if (replay->frame == NO_FRAME)
        start_again(replay, target);
}

static void follow_jump(Replay *replay, const LocatedAddress *source, const LocatedAddress *target)
{
    FrameId from = replay->frame;
    if (link_of(replay, from)->flags & (CONTEXT_STUB | CONTEXT_RESOLVER)) {
        start_again(replay, target);
        frame_builder_replace(replay->builder, from, replay->frame);
        if (source->role == FUNCTION_LAZY_STUB)
            link_of(replay, replay->frame)->flags |= CONTEXT_RESOLVER;
    } else if (target->place == target->entry || !located_has_function(target) ||
               (source->insn && code_instruction_is_direct(source->insn))) {
        enter(replay, source, target, FRAME_TAIL_CALL);
    } else {
        follow_nonlocal_jump(replay, target);
    }
}

static void follow(Replay *replay, Transfer transfer, const LocatedAddress *source,
                   const LocatedAddress *target)
{
    switch (transfer) {
    case TRANSFER_LOCAL:
        break;
    case TRANSFER_CALL:
        enter(replay, source, target, FRAME_CALL);
        break;
    case TRANSFER_SYSTEM_CALL:
        enter(replay, source, target, FRAME_SYSTEM_CALL);
        break;
    case TRANSFER_INTERRUPT:
        enter(replay, source, target, FRAME_INTERRUPT);
        break;
    case TRANSFER_RETURN:
        follow_return(replay, source, target);
        break;
    case TRANSFER_RESUME:
        follow_resume(replay, target);
        break;
    case TRANSFER_JUMP:
        follow_jump(replay, source, target);
        break;
    }
}

static CodeMap *code_at(const Replay *replay, const LocatedAddress *located)
{
    return scope_code(replay->builder->locator->scope, place_binary(located->place));
}

static RangeFault measure(const Replay *replay, const LocatedAddress *first, const LocatedAddress *last,
                          uint32_t *count)
{
    if (place_binary(first->place) != place_binary(last->place) || first->in_kernel != last->in_kernel)
        return RANGE_STRADDLES;
    if (last->place < first->place)
        return RANGE_BACKWARDS;
    if (!first->has_code || !last->has_code)
        return RANGE_NO_CODE;
    if (!first->insn || !last->insn)
        return RANGE_MISALIGNED;
    return code_map_measure(code_at(replay, first), first->insn, last->insn, count);
}

static UnwoundStep *add_range(Replay *replay, size_t entry, const LocatedAddress *first,
                              const CodeInstruction *last, uint32_t count)
{
    UnwoundStep *step = step_list_add(replay->steps, entry);
    step->first = first->place;
    step->fault = count ? RANGE_VALID : RANGE_INTERRUPTED;
    step->first_insn = first->insn;
    step->last = count ? MAX(first->place, located_place_of(first, last)) : NO_PLACE;
    step->instructions = count;
    step->range_context = replay->frame;
    return step;
}

// Adds a step for each function that the range falls through out of. Moves `first` into the last function,
// and returns how many instructions remain there.
static uint32_t fall_through(Replay *replay, size_t entry, LocatedAddress *first, uint32_t count)
{
    LocatedAddress at = *first;
    for (uint32_t passed = 1; passed < count; passed++) {
        // The mappings may have a hole in the range, so only the binary is asked.
        LocatedAddress next = at;
        next.insn = code_map_next(code_at(replay, &at), at.insn);
        next.place = located_place_of(&at, next.insn);
        next.entry = image_function_entry(replay->builder->locator->scope->image, next.place);
        next.role = FUNCTION_ORDINARY;
        if (next.entry != at.entry) {
            add_range(replay, entry, first, at.insn, passed);
            enter(replay, &at, &next, FRAME_TAIL_CALL);
            *first = next;
            count -= passed;
            passed = 0;
        }
        at = next;
    }
    return count;
}

// Keeps the stack across a faulty range where that is safe. A recording of user code alone contains the
// branch back from the kernel, but not the branch into the kernel.
static void bridge_fault(Replay *replay, RangeFault fault, const LocatedAddress *first,
                         const LocatedAddress *source, const LocatedAddress *target)
{
    if (fault == RANGE_NO_CODE && first->entry == source->entry)
        return;
    if (fault == RANGE_STRADDLES && source->in_kernel && !first->in_kernel && first->entry == target->entry)
        enter(replay, target, source, FRAME_INTERRUPT);
    else
        start_again(replay, source);
}

// `fault` is RANGE_VALID if code ran straight from `first` to the entry.
static void replay_entry(Replay *replay, const Sample *sample, size_t entry, LocatedAddress first,
                         RangeFault fault)
{
    const BranchEntry *branch = &sample->branches[entry];
    LocatedAddress source = locator_find(replay->builder->locator, branch->from);
    LocatedAddress target = locator_find(replay->builder->locator, branch->to);
    Transfer transfer = classify(&source, &target, branch->aborted);
    bool is_interrupt = transfer == TRANSFER_INTERRUPT;
    uint32_t count = 0;
    if (fault == RANGE_VALID)
        fault = measure(replay, &first, &source, &count);

    UnwoundStep *step;
    if (fault == RANGE_VALID) {
        if (first.entry != source.entry)
            count = fall_through(replay, entry, &first, count);
        const CodeInstruction *last = source.insn;
        if (is_interrupt)
            last = code_map_before(code_at(replay, &first), source.insn->address);
        step = add_range(replay, entry, &first, last, count - is_interrupt);
    } else {
        bridge_fault(replay, fault, &first, &source, &target);
        step = step_list_add(replay->steps, entry);
        step->first = first.place;
        step->fault = fault;
        step->range_context = replay->frame;
    }

    step->source = source.place;
    step->target = target.place;
    step->has_branch = true;
    step->is_interrupt = is_interrupt;
    follow(replay, transfer, &source, &target);
}

static void replay_branches(Replay *replay, const Event *event, const Sample *sample)
{
    for (size_t i = sample->branch_count; i-- > 0;) {
        if (event->branches_filtered)
            replay_entry(replay, sample, i, (LocatedAddress){0}, RANGE_FILTERED);
        else if (i + 1 == sample->branch_count)
            replay_entry(replay, sample, i, (LocatedAddress){0}, RANGE_NO_START);
        else
            replay_entry(replay, sample, i,
                         locator_find(replay->builder->locator, sample->branches[i + 1].to), RANGE_VALID);
    }
}

Unwinding process_rules_unwind(FrameBuilder *builder, const Event *event, const Sample *sample,
                               ContextTree *tree, StepList *steps)
{
    builder->count = 0;
    Replay replay = {.builder = builder, .steps = steps, .frame = NO_FRAME};
    if (!event->branches_are_stack)
        replay_branches(&replay, event, sample);

    Unwinding result = {0};
    FrameId newest = event->branches_filtered ? NO_FRAME : replay.frame;
    FrameId leaf = call_chain_add(builder, event, sample, newest, &result);

    frame_builder_finish(builder);
    if (leaf != NO_FRAME)
        result.context = frame_builder_intern(builder, leaf, tree);
    for (size_t i = 0; i < steps->count; i++) {
        UnwoundStep *step = &steps->items[i];
        FrameId frame = step->range_context;
        step->range_context = step->branch_context = frame_builder_intern(builder, frame, tree);
        step->is_partial = !builder->frames[frame].is_rooted;
    }
    return result;
}
