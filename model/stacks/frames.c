#include "model/stacks/frames.h"

#include "decode/binary/debug_info.h"
#include "model/session/context_pattern.h"

static bool is_stub(const ContextTree *tree, ContextId context)
{
    return context != ROOT_CONTEXT && (tree->contexts[context].flags & CONTEXT_STUB);
}

uint8_t frames_entry_marks(const ContextTree *tree, ContextId context)
{
    // Stubs are not shown, so a function that was reached through stubs counts as entered like the first
    // stub.
    while (tree->contexts[context].kind == FRAME_TAIL_CALL && is_stub(tree, tree->contexts[context].parent))
        context = tree->contexts[context].parent;

    switch (tree->contexts[context].kind) {
    case FRAME_TAIL_CALL:
        return MARK_TAIL_CALL;
    case FRAME_INTERRUPT:
        return MARK_INTERRUPT;
    default:
        return 0;
    }
}

// The source frames at `place`. Empty if `place` lies outside `function`, since another function's lines
// would mislead under this function's name.
static SourceStack source_within(const Image *image, Place function, Place place)
{
    if (place == NO_PLACE)
        return (SourceStack){0};

    SourceStack source = debug_info_stack(image_binary(image, place_binary(place)), place_address(place));
    if (source.count == 0 || image_function_entry(image, place) != function)
        return (SourceStack){0};
    return source;
}

// NULL for a frame that is a function's.
static const char *stand_in_name(FrameKind kind)
{
    switch (kind) {
    case FRAME_GAP:
        return "[gap]";
    case FRAME_FOLDED:
        return "[tail calls]";
    case FRAME_OMITTED:
        return "[folded]";
    default:
        return NULL;
    }
}

void frames_append(GArray *frames, const Image *image, const ContextTree *tree, ContextId context,
                   Place place)
{
    if (context == ROOT_CONTEXT || is_stub(tree, context))
        return;

    const Context *own = &tree->contexts[context];
    const char *stand_in = stand_in_name(own->kind);
    if (stand_in) {
        Frame gap = {.name = stand_in, .context = context, .marks = MARK_GAP};
        g_array_append_val(frames, gap);
        return;
    }

    Frame frame = {.name = image_callee_name(image, own->callee),
                   .place = place,
                   .function = own->callee,
                   .context = context,
                   .marks = frames_entry_marks(tree, context)};
    if (own->is_merged)
        frame.marks |= MARK_MERGED;

    SourceStack source = source_within(image, own->callee, place);
    if (source.count == 0)
        g_array_append_val(frames, frame);
    for (size_t i = 0; i < source.count; i++) {
        if (source.frames[i].is_rejoined) {
            g_array_set_size(frames, frames->len - 1);
        } else if (i > 0) {
            frame.name = source.frames[i].name;
            frame.inlined_symbol = source.frames[i].symbol;
            frame.marks = MARK_INLINED;
        }
        frame.file = source.frames[i].file;
        frame.line = source.frames[i].line;
        g_array_append_val(frames, frame);
    }
}

FramesKey frames_key(const ContextTree *tree, ContextId context, Place place)
{
    const Context *own = &tree->contexts[context];
    uint32_t marks = frames_entry_marks(tree, context) | (own->is_merged ? MARK_MERGED : 0);
    uint32_t is_root = context == ROOT_CONTEXT;
    return (FramesKey){.callee = own->callee,
                       .place = place,
                       .how = own->kind | (uint32_t)own->flags << 8 | marks << 16 | is_root << 24};
}

Frame frames_stand_in(const Image *image, const ContextTree *tree, ContextId context)
{
    if (context == ROOT_CONTEXT)
        return (Frame){.name = "[unknown]", .marks = MARK_GAP};

    Place stub = tree->contexts[context].callee;
    return (Frame){.name = image_function_name(image, stub), .function = stub, .context = context};
}

GArray *frames_of_stack(const Image *image, const ContextTree *tree, ContextId context, Place place)
{
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(ContextId));
    context_tree_path(tree, context, NULL, NULL, chain);

    GArray *frames = g_array_sized_new(false, false, sizeof(Frame), chain->len);
    for (guint i = chain->len; i-- > 0;) {
        Place at =
            i > 0 ? context_known_site(&tree->contexts[g_array_index(chain, ContextId, i - 1)]) : place;
        frames_append(frames, image, tree, g_array_index(chain, ContextId, i), at);
    }

    if (frames->len == 0) {
        Frame frame = frames_stand_in(image, tree, context);
        g_array_append_val(frames, frame);
    }
    return frames;
}

char *frames_pattern(const Frame *frames, size_t count, PatternDetail detail)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            g_string_append_c(text, ';');
        context_pattern_append_name(text, frames[i].name);
        if (detail == PATTERN_CALL_LINES && frames[i].line != 0 && i + 1 < count)
            g_string_append_printf(text, ":%u", frames[i].line);
    }
    return g_string_free(text, false);
}

char *frames_describe_marks(uint8_t marks)
{
    static const struct {
        uint8_t mark;
        const char *words;
    } names[] = {{MARK_TAIL_CALL, "tail call"},
                 {MARK_INLINED, "inlined"},
                 {MARK_INTERRUPT, "interrupt"},
                 {MARK_UNCERTAIN, "uncertain"},
                 {MARK_MERGED, "call sites merged"}};

    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (marks & names[i].mark)
            g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", names[i].words);
    return g_string_free(text, false);
}
