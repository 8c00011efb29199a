#include "model/samples/frame_offsets.h"

#include "unwind/lbr/locator.h"

#define MEMORY_BITS 14
#define UNKNOWN_FRAME 1 // no process maps it

typedef enum {
    FIT_NONE,
    FIT_UNTESTED, // mapped, but the code is missing
    FIT_POSSIBLE,
    FIT_PROVEN, // it also agrees with a frame next to it, or with the newest branch
} Fit;

// A frame as printed, with what is known of its surroundings.
typedef struct {
    const MemoryMap *memory_map;
    uint64_t printed;
    uint64_t neighbour; // the run-time address of the frame that it called; for a leaf, of the newest target
    uint64_t caller;    // the next frame as printed; 0 unless the rest has proved too little
    bool is_leaf;       // where code was interrupted, not a return address
} Question;

typedef struct {
    Question question;
    uint64_t address;
    Fit fit;
    bool is_ambiguous;
} Answer;

struct FrameResolver {
    Locator locator;
    Answer answers[1 << MEMORY_BITS];
};

FrameResolver *frame_resolver_new(const Image *image)
{
    FrameResolver *resolver = g_new0(FrameResolver, 1);
    resolver->locator.scope = scope_of_process(image);
    return resolver;
}

void frame_resolver_free(FrameResolver *resolver)
{
    if (!resolver)
        return;
    scope_free(resolver->locator.scope);
    g_free(resolver);
}

static bool is_call_to(const LocatedAddress *returned, const LocatedAddress *callee)
{
    return located_follows_call(returned) && code_instruction_is_direct(returned->before) &&
           located_place_of(returned, returned->before) + code_instruction_reach(returned->before) ==
               callee->entry;
}

static Fit judge(FrameResolver *resolver, const Question *question, uint64_t address)
{
    resolver->locator.memory_map = question->memory_map;
    LocatedAddress located = locator_find(&resolver->locator, address);
    LocatedAddress neighbour = locator_find(&resolver->locator, question->neighbour);
    Binary *binary = image_binary(resolver->locator.scope->image, place_binary(located.place));
    if (place_binary(located.place) == UNMAPPED_BINARY)
        return FIT_NONE;
    if (question->is_leaf && located.entry == neighbour.entry && (located.insn || !located.has_code))
        return FIT_PROVEN;
    if (binary_info(binary)->status != BINARY_FOUND)
        return FIT_UNTESTED;
    if (question->is_leaf ? !located.insn : !located_follows_call(&located))
        return FIT_NONE;
    if (!question->is_leaf && is_call_to(&located, &neighbour))
        return FIT_PROVEN;
    if (!question->caller)
        return FIT_POSSIBLE;
    LocatedAddress caller = locator_find(&resolver->locator, address - question->printed + question->caller);
    return is_call_to(&caller, &located) ? FIT_PROVEN : FIT_POSSIBLE;
}

static void try_region(FrameResolver *resolver, const Region *region, Answer *answer)
{
    Binary *binary = image_binary(resolver->locator.scope->image, region->binary);
    BinaryKind kind = binary_info(binary)->kind;
    uint64_t address;
    if ((kind != BINARY_FILE && kind != BINARY_VDSO) ||
        !binary_address_of_offset(binary, answer->question.printed, &address))
        return;
    address += region->bias;
    Fit fit = address >= region->start && address < region->end ? judge(resolver, &answer->question, address)
                                                                : FIT_NONE;
    if (fit > answer->fit)
        *answer = (Answer){answer->question, address, fit, false};
    else if (fit == answer->fit && fit != FIT_NONE)
        answer->is_ambiguous = true;
}

static const Answer *resolve(FrameResolver *resolver, const Question *question)
{
    Answer *answer = &resolver->answers[cache_slot(
        (question->printed * 31 + question->caller) * 31 + question->neighbour, MEMORY_BITS)];
    const Question *known = &answer->question;
    if (known->memory_map == question->memory_map && known->printed == question->printed &&
        known->neighbour == question->neighbour && known->caller == question->caller &&
        known->is_leaf == question->is_leaf)
        return answer;
    *answer = (Answer){.question = *question};
    Region nearest = memory_map_region(question->memory_map, question->neighbour);
    try_region(resolver, &nearest, answer);
    // A leaf beside the newest branch needs no second opinion.
    bool is_settled = question->is_leaf && answer->fit == FIT_PROVEN;
    for (Region region = {0}; region.end != UINT64_MAX && !is_settled;) {
        region = memory_map_region(question->memory_map, region.end);
        if (region.end != nearest.end)
            try_region(resolver, &region, answer);
    }
    // Which missing binary it lies in matters to no profile.
    if (answer->fit == FIT_NONE || (answer->fit == FIT_UNTESTED && answer->is_ambiguous))
        *answer = (Answer){*question, UNKNOWN_FRAME, answer->fit, false};
    return answer;
}

// The kernel's frames are printed as they are.
static size_t first_user_frame(const Sample *sample)
{
    size_t i = 0;
    while (i < sample->frame_count && (int64_t)sample->frames[i] < 0)
        i++;
    return i;
}

static Question ask_about_leaf(const MemoryMap *memory_map, const Sample *sample)
{
    return (Question){memory_map, .neighbour = sample->branch_count ? sample->branches[0].to : 0,
                      .is_leaf = true};
}

int frame_resolver_weigh(FrameResolver *resolver, const MemoryMap *memory_map, const Sample *sample)
{
    int weight = 0;
    Question as_offset = ask_about_leaf(memory_map, sample), as_address = as_offset;
    for (size_t i = first_user_frame(sample); i < sample->frame_count; i++) {
        as_offset.printed = sample->frames[i];
        const Answer *answer = resolve(resolver, &as_offset);
        weight += (int)answer->fit - (int)judge(resolver, &as_address, sample->frames[i]);
        as_offset = (Question){memory_map, .neighbour = answer->address};
        as_address = (Question){memory_map, .neighbour = sample->frames[i]};
    }
    return weight;
}

bool frame_resolver_mend(FrameResolver *resolver, const MemoryMap *memory_map, Sample *sample)
{
    Question question = ask_about_leaf(memory_map, sample);
    for (size_t i = first_user_frame(sample); i < sample->frame_count; i++) {
        question.printed = sample->frames[i];
        const Answer *answer = resolve(resolver, &question);
        if (answer->is_ambiguous && i + 1 < sample->frame_count) {
            question.caller = sample->frames[i + 1];
            answer = resolve(resolver, &question);
        }
        if (i == 0)
            sample->ip = answer->is_ambiguous ? 0 : answer->address;
        if (answer->is_ambiguous) {
            sample->frame_count = i;
            return false;
        }
        sample->frames[i] = answer->address;
        question = (Question){memory_map, .neighbour = answer->address};
    }
    return true;
}
