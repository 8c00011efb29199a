#include "model/pt/system_call_number.h"

#include "decode/pt/cpu_timeline.h"
#include "decode/x86/register_source.h"
#include "model/pt/span_find.h"

#include <string.h>

// A compiler may load the number into a spare register before a loop, but not much earlier than this.
#define MOST_RUNS_SEARCHED 64

bool run_makes_system_call(const Run *run)
{
    return run->kind == RUN_CODE && run->exit == INSTRUCTION_FAR_CALL &&
           !address_is_kernel(place_address(run->place));
}

static const uint8_t *code_of(const Image *image, const Run *run)
{
    size_t size;
    const uint8_t *bytes = binary_revised_code(image_binary(image, place_binary(run->place)), run->revision,
                                               place_address(run->place), &size);
    return bytes && size >= run->size && run->mode == MODE_64_BIT ? bytes : NULL;
}

// Follows a register backwards through the run's first `count` instructions. SOURCE_REGISTER means that the
// value was in that register when the run began.
static RegisterSource trace_back(const Image *image, const Run *run, unsigned count, unsigned reg)
{
    const uint8_t *end = code_of(image, run);
    if (!end)
        return (RegisterSource){.kind = SOURCE_UNKNOWN};
    for (unsigned i = 0; i < count; i++)
        end += run->lengths[i];

    while (count-- > 0) {
        end -= run->lengths[count];
        RegisterSource source = register_source(end, run->lengths[count], reg);
        if (source.kind == SOURCE_REGISTER)
            reg = source.value;
        else if (source.kind != SOURCE_UNCHANGED)
            return source;
    }
    return (RegisterSource){.kind = SOURCE_REGISTER, .value = reg};
}

// `int 0x80` and `sysenter` have the numbers of 32-bit Linux, and stay unknown.
static RegisterSource trace_last_run(const Image *image, const Run *run)
{
    static const uint8_t syscall[] = {0x0f, 0x05};
    const uint8_t *code = code_of(image, run);
    if (!code || run->lengths[run->instructions - 1] != sizeof syscall ||
        memcmp(code + run->size - sizeof syscall, syscall, sizeof syscall) != 0)
        return (RegisterSource){.kind = SOURCE_UNKNOWN};
    return trace_back(image, run, run->instructions - 1U, REGISTER_RAX);
}

static unsigned number_of(RegisterSource source)
{
    return source.kind == SOURCE_CONSTANT ? MIN(source.value, UNKNOWN_SYSTEM_CALL) : UNKNOWN_SYSTEM_CALL;
}

// Whether no unseen code, such as a signal handler or a filtered function, can have run in between. The
// target of a span's last branch is not known.
static bool leads_to(const Run *earlier, Place later, bool ends_span)
{
    if (!earlier->taken || earlier->exit == INSTRUCTION_FAR_CALL)
        return earlier->place + earlier->size == later;
    if (earlier->exit == INSTRUCTION_FAR_RETURN || earlier->exit == INSTRUCTION_FAR_JUMP)
        return false;
    return earlier->target == later || (ends_span && earlier->exit == INSTRUCTION_CONDITIONAL);
}

// False if the search comes to a run that is not one basic block.
static bool search_runs(Session *session, const Span *span, const Run *run, unsigned *number)
{
    RegisterSource source = trace_last_run(session->image, run);
    g_autoptr(HeldSpan) held = span_ref(span);
    size_t index = (size_t)(run - span->runs);
    Place later = run->place;
    bool ends_span = false;

    for (unsigned searched = 0; source.kind == SOURCE_REGISTER && searched < MOST_RUNS_SEARCHED; searched++) {
        if (index == 0) {
            g_autoptr(HeldSpan) done = held;
            held = span_previous(session, done, NULL);
            if (!held)
                break;
            index = held->run_count;
            ends_span = true;
        }

        const Run *earlier = &held->runs[--index];
        if (earlier->kind == RUN_INTERRUPT || earlier->kind == RUN_PTWRITE)
            continue;
        if (earlier->kind == RUN_CODE && !earlier->lengths)
            return false;
        if (earlier->kind != RUN_CODE || !leads_to(earlier, later, ends_span))
            break;

        source = trace_back(session->image, earlier, earlier->instructions, source.value);
        later = earlier->place;
        ends_span = false;
    }
    *number = number_of(source);
    return true;
}

unsigned system_call_number(Session *session, const Span *span, const Run *run)
{
    unsigned number;
    return search_runs(session, span, run, &number) ? number : UNKNOWN_SYSTEM_CALL;
}

static unsigned number_in_block(SystemCallReader *reader, const Run *run)
{
    if (!reader->numbers)
        reader->numbers = g_hash_table_new(NULL, NULL);

    void *number;
    if (!g_hash_table_lookup_extended(reader->numbers, GSIZE_TO_POINTER(run->place), NULL, &number)) {
        number = GUINT_TO_POINTER(number_of(trace_last_run(reader->session->image, run)));
        g_hash_table_insert(reader->numbers, GSIZE_TO_POINTER(run->place), number);
    }
    return GPOINTER_TO_UINT(number);
}

unsigned system_call_reader_read(SystemCallReader *reader, const Span *span, const Run *run)
{
    // Code that was rewritten may differ each time that it runs.
    unsigned number = run->lengths && run->revision == 0 ? number_in_block(reader, run) : UNKNOWN_SYSTEM_CALL;
    if (number != UNKNOWN_SYSTEM_CALL)
        return number;
    if (run->lengths && search_runs(reader->session, span, run, &number))
        return number;

    // Decoding the span again costs far more than all the rest.
    if (!reader->span || !position_in_same_span(reader->span->position, span->position)) {
        span_unref(reader->span);
        reader->span = span_at(reader->session, span->position);
    }
    if (!reader->span)
        return UNKNOWN_SYSTEM_CALL;

    size_t index = span_find_step(reader->span, run->step + run->instructions - 1);
    if (index == reader->span->run_count)
        return UNKNOWN_SYSTEM_CALL;
    return system_call_number(reader->session, reader->span, &reader->span->runs[index]);
}

void system_call_reader_clear(SystemCallReader *reader)
{
    g_clear_pointer(&reader->numbers, g_hash_table_unref);
    g_clear_pointer(&reader->span, span_unref);
}
