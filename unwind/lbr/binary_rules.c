#include "unwind/lbr/binary_rules.h"

#include "decode/binary/debug_info.h"
#include "decode/sorted.h"

// A caller of the running frame.
typedef struct {
    Place site;        // NO_PLACE stands for any number of consecutive frames outside the binary
    ContextId context; // of its callee
} Caller;

struct BinaryRules {
    Locator *locator;
    CodeMap *code;
    bool with_stacks;
    ContextTree *tree;
    Caller *callers; // outermost first
    size_t depth, capacity;
};

BinaryRules *binary_rules_new(Locator *locator, bool with_stacks)
{
    BinaryRules *rules = g_new0(BinaryRules, 1);
    rules->locator = locator;
    rules->code = scope_code(locator->scope, locator->scope->binary);
    rules->with_stacks = with_stacks;
    return rules;
}

void binary_rules_free(BinaryRules *rules)
{
    if (!rules)
        return;
    g_free(rules->callers);
    g_free(rules);
}

// NO_PLACE for an address outside the binary.
static Place place_in_binary(const LocatedAddress *located)
{
    return located->insn ? located->place : NO_PLACE;
}

// The call before a return address, or NO_PLACE.
static Place call_site(const LocatedAddress *located)
{
    return located_follows_call(located) ? located_place_of(located, located->before) : NO_PLACE;
}

static ContextId current_context(const BinaryRules *rules)
{
    return rules->depth ? rules->callers[rules->depth - 1].context : ROOT_CONTEXT;
}

// A function that is called from outside the binary starts again at the root.
static void push_caller(BinaryRules *rules, Place site)
{
    Context wanted = {.site = site, .parent = current_context(rules)};
    ContextId context = ROOT_CONTEXT;
    if (site != NO_PLACE)
        context = context_tree_intern(rules->tree, &wanted);
    rules->callers[rules->depth++] = (Caller){.site = site, .context = context};
}

static void load_call_chain(BinaryRules *rules, const Sample *sample)
{
    // The chain is cut at the first return address that follows no call.
    size_t end = 1;
    for (; end < sample->frame_count; end++) {
        LocatedAddress located = locator_find(rules->locator, sample->frames[end]);
        if (located.insn && !located_follows_call(&located))
            break;
    }

    // Consecutive frames outside the binary count as one caller. They count as none at the root, and none
    // next to a leaf that is outside too.
    bool was_outside = true;
    for (size_t i = end - 1; i > 0; i--) {
        LocatedAddress located = locator_find(rules->locator, sample->frames[i]);
        if (located.insn || !was_outside)
            push_caller(rules, call_site(&located));
        was_outside = !located.insn;
    }
    if (rules->depth && was_outside && !locator_find(rules->locator, sample->frames[0]).insn)
        rules->depth--;
}

static int compare_range_start(const void *address, const void *range)
{
    return sorted_compare(*(const uint64_t *)address, ((const DebugRange *)range)->start);
}

static bool starts_function(const BinaryRules *rules, const CodeInstruction *insn)
{
    const Scope *scope = rules->locator->scope;
    size_t count;
    const DebugRange *ranges = debug_info_ranges(image_binary(scope->image, scope->binary), &count);
    return insn && count && bsearch(&insn->address, ranges, count, sizeof *ranges, compare_range_start);
}

// In a prologue or an epilogue the frame pointer is the caller's, so the call chain lacks a frame.
static bool is_in_prologue_or_epilogue(const BinaryRules *rules, const LocatedAddress *leaf)
{
    if (!leaf->insn)
        return false;
    const CodeInstruction *next = code_map_next(rules->code, leaf->insn);
    return leaf->insn->class == INSTRUCTION_RETURN || (next && next->class == INSTRUCTION_RETURN) ||
           starts_function(rules, leaf->insn) || starts_function(rules, leaf->before);
}

static SampleFault start_sample(BinaryRules *rules, const Event *event, const Sample *sample)
{
    rules->depth = 0;
    if (!sample->branch_count)
        return SAMPLE_NO_ENTRIES;
    if (!event->has_callchain)
        return SAMPLE_VALID;
    if (!sample->frame_count)
        return SAMPLE_NO_STACK;

    LocatedAddress leaf = locator_find(rules->locator, sample->frames[0]);
    if (is_in_prologue_or_epilogue(rules, &leaf))
        return SAMPLE_IN_PROLOGUE;
    if (!rules->with_stacks)
        return SAMPLE_VALID;

    if (rules->capacity < sample->frame_count + sample->branch_count) {
        rules->capacity = sample->frame_count + sample->branch_count;
        rules->callers = g_renew(Caller, rules->callers, rules->capacity);
    }
    load_call_chain(rules, sample);
    return SAMPLE_VALID;
}

// Completes the step with the range that ends at its branch. Returns whether the range breaks the sample's
// continuity, after which the stack is unknown.
static bool add_range(const BinaryRules *rules, UnwoundStep *step, const LocatedAddress *first,
                      const CodeInstruction *last)
{
    step->first = first->place;
    if (!first->insn || !last) {
        step->fault = first->insn || last ? RANGE_STRADDLES : RANGE_OUTSIDE;
        return step->fault == RANGE_STRADDLES;
    }

    step->fault = code_map_measure(rules->code, first->insn, last, &step->instructions);
    step->first_insn = first->insn;
    step->last = step->source;
    step->range_context = current_context(rules);
    return step->fault != RANGE_VALID;
}

// Going back in time, a call pops a frame and a return pushes one.
static void undo_branch(BinaryRules *rules, const LocatedAddress *source, const LocatedAddress *target)
{
    bool is_callback = !source->insn && !located_follows_call(target);
    if (is_callback || (source->insn && code_instruction_is_call(source->insn))) {
        if (rules->depth && rules->callers[rules->depth - 1].site == place_in_binary(source))
            rules->depth--;
    } else if (!source->insn || source->insn->class == INSTRUCTION_RETURN) {
        push_caller(rules, call_site(target));
    }
}

// Counts branches whose source is no branch instruction, a sign of the wrong binary. An interrupt may leave
// from any instruction, so branches into the kernel are not counted.
static void check_source(Unwinding *result, const LocatedAddress *source, const LocatedAddress *target)
{
    if (!source->has_code || (target->in_kernel && !source->in_kernel))
        return;
    result->sources++;
    result->false_sources += !source->insn || source->insn->class == INSTRUCTION_PLAIN;
}

Unwinding binary_rules_unwind(BinaryRules *rules, const Event *event, const Sample *sample, ContextTree *tree,
                              StepList *steps)
{
    rules->tree = tree;
    Unwinding result = {.fault = start_sample(rules, event, sample)};
    if (result.fault != SAMPLE_VALID)
        return result;

    bool has_stack = rules->with_stacks && event->has_callchain;
    const CodeInstruction *newer_source = NULL;
    for (size_t i = 0; i < sample->branch_count; i++) {
        LocatedAddress source = locator_find(rules->locator, sample->branches[i].from);
        LocatedAddress target = locator_find(rules->locator, sample->branches[i].to);
        check_source(&result, &source, &target);
        if (!source.insn && !target.insn)
            continue;

        bool is_broken = false;
        if (steps->count > 0)
            is_broken = add_range(rules, &steps->items[steps->count - 1], &target, newer_source);
        if (is_broken) {
            has_stack = false;
            rules->depth = 0;
        }
        if (has_stack)
            undo_branch(rules, &source, &target);

        UnwoundStep *step = step_list_add(steps, i);
        step->fault = RANGE_NO_START;
        step->source = source.place;
        step->target = target.place;
        step->has_branch = true;
        step->branch_context = source.insn ? current_context(rules) : ROOT_CONTEXT;
        newer_source = source.insn;
    }

    result.fault = steps->count ? SAMPLE_VALID : SAMPLE_OUTSIDE;
    return result;
}
