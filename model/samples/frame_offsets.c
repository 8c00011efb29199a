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
    const Layout *layout;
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

static bool is_call_to(const Spot *returned, const Spot *callee)
{
    return spot_follows_call(returned) && op_is_direct(returned->before) &&
           spot_place_of(returned, returned->before) + op_reach(returned->before) == callee->entry;
}

static Fit judge(FrameResolver *resolver, const Question *question, uint64_t address)
{
    resolver->locator.layout = question->layout;
    Spot spot = locator_find(&resolver->locator, address);
    Spot neighbour = locator_find(&resolver->locator, question->neighbour);
    Binary *binary = image_binary(resolver->locator.scope->image, place_binary(spot.place));
    if (place_binary(spot.place) == UNMAPPED_BINARY)
        return FIT_NONE;
    if (question->is_leaf && spot.entry == neighbour.entry && (spot.op || !spot.has_code))
        return FIT_PROVEN;
    if (binary_info(binary)->status != BINARY_FOUND)
        return FIT_UNTESTED;
    if (question->is_leaf ? !spot.op : !spot_follows_call(&spot))
        return FIT_NONE;
    if (!question->is_leaf && is_call_to(&spot, &neighbour))
        return FIT_PROVEN;
    if (!question->caller)
        return FIT_POSSIBLE;
    Spot caller = locator_find(&resolver->locator, address - question->printed + question->caller);
    return is_call_to(&caller, &spot) ? FIT_PROVEN : FIT_POSSIBLE;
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
    if (known->layout == question->layout && known->printed == question->printed &&
        known->neighbour == question->neighbour && known->caller == question->caller &&
        known->is_leaf == question->is_leaf)
        return answer;
    *answer = (Answer){.question = *question};
    Region nearest = layout_region(question->layout, question->neighbour);
    try_region(resolver, &nearest, answer);
    // A leaf beside the newest branch needs no second opinion.
    bool is_settled = question->is_leaf && answer->fit == FIT_PROVEN;
    for (Region region = {0}; region.end != UINT64_MAX && !is_settled;) {
        region = layout_region(question->layout, region.end);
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

static Question ask_about_leaf(const Layout *layout, const Sample *sample)
{
    return (Question){layout, .neighbour = sample->branch_count ? sample->branches[0].to : 0,
                      .is_leaf = true};
}

int frame_resolver_weigh(FrameResolver *resolver, const Layout *layout, const Sample *sample)
{
    int weight = 0;
    Question as_offset = ask_about_leaf(layout, sample), as_address = as_offset;
    for (size_t i = first_user_frame(sample); i < sample->frame_count; i++) {
        as_offset.printed = sample->frames[i];
        const Answer *answer = resolve(resolver, &as_offset);
        weight += (int)answer->fit - (int)judge(resolver, &as_address, sample->frames[i]);
        as_offset = (Question){layout, .neighbour = answer->address};
        as_address = (Question){layout, .neighbour = sample->frames[i]};
    }
    return weight;
}

bool frame_resolver_mend(FrameResolver *resolver, const Layout *layout, Sample *sample)
{
    Question question = ask_about_leaf(layout, sample);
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
        question = (Question){layout, .neighbour = answer->address};
    }
    return true;
}
