#include "model/samples/sample_flow.h"

#include "model/samples/sample_source.h"
#include "unwind/lbr/unwinder.h"

struct SampleReader {
    Session *session;
    Scope *scope;
    SampleSource *source; // NULL until the first read, like the unwinder
    Unwinder *unwinder;
    Sample sample;
};

SampleReader *sample_reader_new(Session *session)
{
    SampleReader *reader = g_new0(SampleReader, 1);
    reader->session = session;
    reader->scope = scope_of_process(session->image);
    return reader;
}

void sample_reader_free(SampleReader *reader)
{
    if (!reader)
        return;
    sample_clear(&reader->sample);
    unwinder_free(reader->unwinder);
    scope_free(reader->scope);
    sample_source_free(reader->source);
    g_free(reader);
}

// Writes the step's instructions to `out`, and returns the end of what it wrote.
static Instruction *list_instructions(SampleReader *reader, const UnwoundStep *step, Instruction *out)
{
    const CodeInstruction *insn = step->first_insn;
    for (uint32_t i = 0; i < step->instructions; i++) {
        if (i > 0)
            insn = code_map_next(scope_code(reader->scope, place_binary(step->first)), insn);

        // A branch may lead into the middle of an instruction, past a prefix.
        uint64_t skipped = i > 0 ? 0 : place_address(step->first) - insn->address;
        *out++ = (Instruction){.displacement = insn->displacement,
                               .length = (uint8_t)(insn->length - skipped),
                               .class = insn->class};
    }
    return out;
}

static SampleRange make_range(const SampleReader *reader, const UnwoundStep *first, const UnwoundStep *last)
{
    // Entries are newest first, so the range starts at the target of the next one.
    const BranchEntry *branch = &reader->sample.branches[last->entry];
    bool has_start = first->fault != RANGE_NO_START && first->fault != RANGE_FILTERED;
    Binary *binary = image_binary(reader->session->image, place_binary(last->source));
    return (SampleRange){
        .address = has_start ? branch[1].to : 0,
        .place = first->first,
        .fault = first->fault,
        .mode = binary_mode(binary),
        .context = last->branch_context,
        .is_partial = last->is_partial,
        .branch = *branch,
        .source = last->source,
        .target = last->target,
        .is_interrupt = last->is_interrupt,
    };
}

// The unwinder cuts a range into several steps where it runs into another function. They are joined again
// here.
static void add_ranges(SampleFlow *flow, SampleReader *reader, const Unwinding *unwinding)
{
    size_t total = 0;
    for (size_t i = 0; i < unwinding->step_count; i++)
        total += unwinding->steps[i].instructions;
    flow->ranges = g_new(SampleRange, unwinding->step_count);
    flow->instructions = g_new(Instruction, total + 1);

    Instruction *start = flow->instructions, *end = start;
    for (size_t first = 0, i = 0; i < unwinding->step_count; i++) {
        end = list_instructions(reader, &unwinding->steps[i], end);
        if (!unwinding->steps[i].has_branch)
            continue;

        SampleRange *range = &flow->ranges[flow->range_count++];
        *range = make_range(reader, &unwinding->steps[first], &unwinding->steps[i]);
        range->instructions = start;
        range->instruction_count = (uint32_t)(end - start);
        start = end;
        first = i + 1;
    }
}

SampleFlow *sample_flow_read(SampleReader *reader, const SampleRef *ref)
{
    if (!reader->source) {
        reader->source = sample_source_new(reader->session, NULL);
        reader->unwinder = sample_unwinder_new(reader->session, reader->scope);
    }

    const Sample *sample = &reader->sample;
    const MemoryMap *memory_map = sample_source_read(reader->source, ref, &reader->sample);
    const Event *event = &g_array_index(reader->session->recording->events, Event, ref->event);
    ContextTree *tree = context_tree_new();
    const Unwinding *unwinding = unwinder_run(reader->unwinder, event, memory_map, sample, tree);
    context_tree_seal(tree);

    SampleFlow *flow = g_new(SampleFlow, 1);
    *flow = (SampleFlow){
        .ref = ref,
        .thread = schedule_sample_thread(reader->session->schedule, ref),
        .repeat = sample->repeat,
        .period = sample->period,
        .ip = sample->frame_count ? sample->frames[0] : sample->ip,
        .place = unwinding->place,
        .context = unwinding->context,
        .tree = tree,
    };
    add_ranges(flow, reader, unwinding);
    return flow;
}

void sample_flow_free(SampleFlow *flow)
{
    if (!flow)
        return;
    context_tree_free(flow->tree);
    g_free(flow->ranges);
    g_free(flow->instructions);
    g_free(flow);
}
