#include "model/waits/thread_stack.h"

#include "decode/pt/cpu_timeline.h"
#include "model/pt/span_find.h"
#include "model/pt/system_call_number.h"
#include "model/stacks/overloads.h"
#include "model/waits/wait.h"

#include <string.h>

// A traced system call is followed back to its `syscall` instruction only this far.
#define MOST_KERNEL_RUNS 200000

// Every thread leaves the CPU in this function, so it tells nothing of the reason.
#define KERNEL_SWITCH_FUNCTION "__schedule"

static bool is_in_kernel(const Run *run)
{
    return address_is_kernel(place_address(run->place));
}

// Moves to the last code before `walk->run` that ran at or before `time`.
static void find_code(CodeWalk *walk, uint64_t time)
{
    while (walk->span) {
        while (walk->run > walk->span->runs) {
            const Run *run = --walk->run;
            if (run->time > time)
                continue;
            if (run->kind == RUN_CODE)
                return;
            if (run->kind == RUN_INTERRUPT && !walk->is_interrupted &&
                place_binary(run->place) != UNMAPPED_BINARY) {
                walk->is_interrupted = true;
                walk->interrupt = *run;
            }
            walk->skipped_gap |=
                run->kind == RUN_GAP && !(run->cause == GAP_MISSING_CODE && is_in_kernel(run));
        }

        g_autoptr(HeldSpan) done = walk->span;
        walk->is_interrupted &= !done->is_partial;
        walk->span = span_previous(walk->session, done, walk->progress);
        walk->run = walk->span ? walk->span->runs + walk->span->run_count : NULL;
    }
}

CodeWalk code_walk_start(Session *session, uint32_t thread, uint64_t time, const Progress *progress)
{
    CodeWalk walk = {.session = session, .progress = progress};
    if (time == END_OF_TIME)
        walk.span = span_last_of_thread(session, thread, progress);
    else
        walk.span = span_at_time(session, thread, time + 1, progress);

    walk.run = walk.span ? walk.span->runs + walk.span->run_count : NULL;
    find_code(&walk, time);
    return walk;
}

void code_walk_back(CodeWalk *walk)
{
    walk->skipped_gap = false;
    find_code(walk, END_OF_TIME);
    walk->is_interrupted = false;
}

void code_walk_clear(CodeWalk *walk)
{
    g_clear_pointer(&walk->span, span_unref);
}

static bool is_under_system_call(const Span *span, const Run *run)
{
    for (ContextId id = run->context; id != ROOT_CONTEXT; id = span->tree->contexts[id].parent)
        if (span->tree->contexts[id].kind == FRAME_SYSTEM_CALL)
            return true;
    return false;
}

static void find_system_call(const CodeWalk *from, ThreadStack *stack)
{
    g_auto(CodeWalk) walk = *from;
    span_ref(walk.span);
    if (is_in_kernel(walk.run) && is_under_system_call(walk.span, walk.run)) {
        stack->in_system_call = true;
        for (int i = 0; i < MOST_KERNEL_RUNS && walk.span && !walk.skipped_gap && is_in_kernel(walk.run); i++)
            code_walk_back(&walk);
    }

    if (walk.span && !walk.skipped_gap && run_makes_system_call(walk.run)) {
        stack->in_system_call = true;
        stack->system_call = system_call_number(walk.session, walk.span, walk.run);
    }
}

unsigned code_walk_system_call(const CodeWalk *walk)
{
    ThreadStack stack = {.system_call = UNKNOWN_SYSTEM_CALL};
    find_system_call(walk, &stack);
    return stack.system_call;
}

// For a stack that has none of the user's code, as that of a kernel thread.
static guint count_scheduler_frames(const GArray *frames)
{
    for (guint i = 1; i < frames->len; i++)
        if (g_str_equal(g_array_index(frames, Frame, i).name, KERNEL_SWITCH_FUNCTION))
            return frames->len - i;
    return 0;
}

static guint count_library_frames(const Image *image, const GArray *frames)
{
    g_autoptr(Selection) selection = selection_new();
    for (const char *const *name = hiding_foreign_classes; *name; name++)
        g_ptr_array_add(selection->hidden, g_strdup(*name));
    g_autoptr(Hiding) foreign = hiding_new(selection, image);

    guint count = 0;
    while (count < frames->len &&
           hiding_covers(foreign, &g_array_index(frames, Frame, frames->len - 1 - count)))
        count++;
    if (count == frames->len)
        return count_scheduler_frames(frames);
    return count - MIN(count, 1);
}

static bool is_joining(const GArray *frames)
{
    for (guint i = 0; i < frames->len; i++) {
        const char *name = g_array_index(frames, Frame, i).name;
        if (strstr(name, "pthread_") && strstr(name, "join"))
            return true;
    }
    return false;
}

ThreadStack thread_stack_at(const CodeWalk *walk, Hiding *hiding)
{
    if (!walk->span)
        return (ThreadStack){0};

    const Run *run = walk->run;
    bool is_interrupted = walk->is_interrupted && !walk->skipped_gap;
    const Run *at = is_interrupted ? &walk->interrupt : run;
    const ContextTree *tree = walk->span->tree;
    ThreadStack stack = {
        .frames = frames_of_stack(walk->session->image, tree, at->context,
                                  is_interrupted ? at->place : run_last_place(run)),
        .position = walk->span->position,
        .time = run->time,
        .system_call = UNKNOWN_SYSTEM_CALL,
    };
    stack.position.step = run->step + run->instructions - 1;

    for (guint i = 0; i < stack.frames->len; i++) {
        Frame *frame = &g_array_index(stack.frames, Frame, i);
        if (tree->contexts[frame->context].depth <= at->uncertain_depth && at->uncertain_depth > 0)
            frame->marks |= MARK_UNCERTAIN;
    }
    stack.is_joining = is_joining(stack.frames);
    hiding_apply(hiding, stack.frames);
    overloads_label_frames(walk->session->image, NULL, stack.frames);

    if (walk->skipped_gap)
        g_array_append_vals(stack.frames, &(Frame){.name = "[gap]", .marks = MARK_GAP}, 1);
    else if (!is_interrupted)
        find_system_call(walk, &stack);
    stack.library_frames = count_library_frames(walk->session->image, stack.frames);
    return stack;
}

ThreadStack thread_stack_when_blocked(Session *session, uint32_t execution, Hiding *hiding,
                                      const Progress *progress)
{
    Wait wait;
    if (!wait_after(session, execution, &wait) || wait.is_runnable || wait.is_for_recorder)
        return (ThreadStack){0};

    g_auto(CodeWalk) walk = code_walk_start(session, wait.thread, wait.from - 1, progress);
    return thread_stack_at(&walk, hiding);
}

void thread_stack_clear(ThreadStack *stack)
{
    g_clear_pointer(&stack->frames, g_array_unref);
}

bool system_call_exits(unsigned number)
{
    const char *name = system_call_name(number);
    return name && (g_str_equal(name, "exit") || g_str_equal(name, "exit_group"));
}

bool system_call_may_kill(unsigned number)
{
    static const char *const names[] = {"kill", "tkill", "tgkill", "rt_sigreturn", NULL};
    const char *name = system_call_name(number);
    return name && g_strv_contains(names, name);
}

char *thread_stack_describe(const ThreadStack *stack, guint most)
{
    GString *text = g_string_new(NULL);
    const char *system_call = stack->in_system_call ? system_call_name(stack->system_call) : NULL;
    if (system_call)
        g_string_append_printf(text, "%s in ", system_call);

    // A wrapper of the same name adds nothing.
    guint count = stack->frames ? stack->frames->len - stack->library_frames : 0;
    if (count > 1 && g_strcmp0(g_array_index(stack->frames, Frame, count - 1).name, system_call) == 0)
        count--;
    for (guint i = 0; i < MIN(count, most); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? " < " : "",
                               frame_label(&g_array_index(stack->frames, Frame, count - 1 - i)));
    return g_string_free(text, false);
}
