#include "tests/recorder/encoder/stack.h"

#include "tests/recorder/encoder/clock.h"
#include "tests/recorder/encoder/options.h"
#include "tests/recorder/encoder/output.h"

typedef struct {
    bool is_open, is_signal;
    uint64_t return_address, outer_slot;
    Context *caller;
    const Function *callee;
    Progress start;
} Frame;

static GHashTable *context_set;
static GPtrArray *contexts; // parents first
static FILE *invocations;

static guint context_hash(const void *key)
{
    const Context *context = key;
    return g_direct_hash(context->parent) * 31 + g_direct_hash(context->function);
}

static gboolean context_equal(const void *left, const void *right)
{
    const Context *a = left, *b = right;
    return a->parent == b->parent && a->function == b->function && a->entry == b->entry && a->tid == b->tid;
}

static Context *child_of(Context *parent, EntryKind entry, const Function *function, int32_t tid)
{
    Context key = {parent, function, entry, tid, .index = contexts->len};
    Context *child = g_hash_table_lookup(context_set, &key);
    if (!child) {
        child = g_memdup2(&key, sizeof key);
        g_hash_table_add(context_set, child);
        g_ptr_array_add(contexts, child);
    }
    return child;
}

static Context *copy_for(const Context *context, int32_t tid)
{
    return context ? child_of(copy_for(context->parent, tid), context->entry, context->function, tid) : NULL;
}

static void descend(Stack *stack, EntryKind entry, const Instruction *target)
{
    stack->context = child_of(stack->context, entry, target->function, stack->tid);
    stack->context->calls += target->starts_function;
}

static Frame *frame_at(const Stack *stack, uint64_t slot)
{
    return g_hash_table_lookup(stack->frames, GSIZE_TO_POINTER(slot));
}

static Frame *open_frame(Stack *stack, uint64_t slot)
{
    Frame *frame = frame_at(stack, slot);
    if (!frame) {
        frame = g_new(Frame, 1);
        g_hash_table_insert(stack->frames, GSIZE_TO_POINTER(slot), frame);
    }
    *frame = (Frame){.is_open = true, .outer_slot = stack->top, .caller = stack->context};
    stack->top = slot;
    return frame;
}

static void leave(Stack *stack, Frame *frame)
{
    frame->is_open = false;
    stack->context = frame->caller;
    stack->top = frame->outer_slot;
}

static void leave_frames_below(Stack *stack, uint64_t address)
{
    while (stack->top && stack->top < address)
        leave(stack, frame_at(stack, stack->top));
}

Stack stack_new(int32_t tid)
{
    return (Stack){.tid = tid, .frames = g_hash_table_new(NULL, NULL)};
}

void stack_inherit(Stack *stack, const Stack *parent)
{
    for (uint64_t slot = parent->top; slot; slot = frame_at(parent, slot)->outer_slot) {
        Frame *frame = open_frame(stack, slot);
        *frame = *frame_at(parent, slot);
        frame->caller = copy_for(frame->caller, stack->tid);
        frame->callee = &unknown_function; // the call was not this thread's
    }
    stack->top = parent->top;
    stack->context = copy_for(parent->context, stack->tid);
}

// Where the kernel puts its frame is not logged. Any place just below the innermost slot keeps the order.
void stack_enter_signal(Stack *stack)
{
    open_frame(stack, stack->top - 1)->is_signal = true;
    stack->is_signalled = true;
}

// A handler on another stack can have dropped the signal's frame, as Go's does when it switches goroutines.
void stack_leave_signal(Stack *stack)
{
    Frame *frame = frame_at(stack, stack->top);
    if (frame)
        leave(stack, frame);
    else
        stack_abandon(stack);
}

void stack_abandon(Stack *stack)
{
    stack->context = NULL;
    stack->top = 0;
}

// A jump back to a function that this frame has been in ends the detour, so that loops of jumps stay finite.
void stack_go_to(Stack *stack, const Instruction *target)
{
    if (stack->is_signalled)
        descend(stack, ENTRY_SIGNAL, target);
    stack->is_signalled = false;
    if (stack->context && stack->context->function == target->function)
        return;
    for (Context *context = stack->context; context && context->entry == ENTRY_JUMP;
         context = context->parent) {
        if (context->parent->function == target->function && target->function != &unknown_function) {
            descend(stack, ENTRY_JUMP, target); // counts the jump
            stack->context = context->parent;
            return;
        }
    }
    descend(stack, stack->context ? ENTRY_JUMP : ENTRY_ROOT, target);
}

void stack_call(Stack *stack, uint64_t slot, uint64_t return_address, const Instruction *target, Progress now)
{
    // An alternate signal stack may lie above the interrupted one.
    const Frame *innermost = frame_at(stack, stack->top);
    if (!innermost || !innermost->is_signal)
        leave_frames_below(stack, slot + 1);
    Frame *frame = open_frame(stack, slot);
    frame->return_address = return_address;
    frame->callee = target->function;
    frame->start = now;
    descend(stack, ENTRY_CALL, target);
}

static void write_invocation(const Stack *stack, const Frame *frame, Progress end)
{
    uint64_t start = clock_nanoseconds(frame->start.time);
    fprintf(invocations, "[%d, \"%s\", %lu, %lu, %lu]\n", stack->tid, frame->callee->name, start,
            clock_nanoseconds(end.time) - start, end.instructions - frame->start.instructions);
}

// Whether the address lies between two of the open frames.
static bool is_amid_frames(const Stack *stack, uint64_t address)
{
    uint64_t slot = stack->top;
    while (slot && slot < address)
        slot = frame_at(stack, slot)->outer_slot;
    return slot && slot != stack->top;
}

// A return through a slot that no call wrote ends a signal handler, raises an exception as OCaml does, or
// else starts a new stack.
static void return_without_call(Stack *stack, uint64_t slot, const Instruction *target)
{
    const Frame *innermost = frame_at(stack, stack->top);
    stack->is_signalled = innermost && innermost->is_signal;
    if (stack->is_signalled)
        stack->context = innermost->caller;
    else if (!target->starts_function && is_amid_frames(stack, slot))
        leave_frames_below(stack, slot);
    else if (target->starts_function || !stack->context || stack->context->function != target->function)
        stack_abandon(stack);
}

void stack_return(Stack *stack, uint64_t slot, const Instruction *target, uint64_t target_address,
                  Progress now)
{
    Frame *frame = frame_at(stack, slot);
    if (!frame || !frame->is_open) {
        return_without_call(stack, slot, target);
        return;
    }
    if (invocations && frame->callee->in_program && frame->return_address == target_address)
        write_invocation(stack, frame, now);
    leave(stack, frame);
}

void stack_drop_dead_frames(Stack *stack, Cursor ahead)
{
    for (; ahead.step.kind == STEP_CODE; cursor_advance(&ahead)) {
        InstructionClass class = step_last_class(&ahead.step);
        if (ahead.step.slot)
            leave_frames_below(stack, class == CLASS_RETURN ? ahead.step.slot : ahead.step.slot + 1);
        if (ahead.step.slot || class == CLASS_INDIRECT_JUMP)
            return;
    }
}

size_t stack_return_addresses(const Stack *stack, uint64_t *addresses, size_t most)
{
    size_t count = 0;
    for (const Frame *frame = frame_at(stack, stack->top); frame && count < most;
         frame = frame_at(stack, frame->outer_slot))
        if (!frame->is_signal)
            addresses[count++] = frame->return_address;
    return count;
}

void stack_open_tables(void)
{
    context_set = g_hash_table_new(context_hash, context_equal);
    contexts = g_ptr_array_new();
    if (options.details)
        invocations = output_open("invocations.jsonl");
}

void stack_close_tables(void)
{
    static const char *const entry_names[] = {"root", "call", "jump", "signal"};
    FILE *file = output_open("contexts.jsonl");
    for (guint i = 0; i < contexts->len; i++) {
        const Context *context = contexts->pdata[i];
        if (context->parent)
            fprintf(file, "[%u", context->parent->index);
        else
            fputs("[null", file);
        fprintf(file, ", %d, \"%s\", \"%s\", %s, %lu, %lu, %lu]\n", context->tid, entry_names[context->entry],
                context->function->name, context->function->in_program ? "true" : "false", context->calls,
                context->instructions, context->sampled);
    }
    output_close(file);
    output_close(invocations);
}
