#include "unwind/lbr/frame_builder.h"

#include "decode/hash.h"
#include "unwind/lbr/tail_call_path.h"

enum {
    CACHE_BITS = 12,
    MAX_TAIL_CALLS = 32,
    FIRST_CAPACITY = 64,
};

typedef struct {
    Place from, to;
    TailCallPaths paths;
} CachedPaths;

typedef struct {
    Place place;
    FramePointer state;
} CachedFramePointer;

// Direct-mapped caches of what the code says, and room for frame_builder_intern().
struct FrameBuilderCache {
    CachedPaths paths[1 << CACHE_BITS];
    CachedFramePointer pointers[1 << CACHE_BITS];
    GArray *chain; // FrameId
};

FrameBuilder *frame_builder_new(Locator *locator)
{
    FrameBuilder *builder = g_new0(FrameBuilder, 1);
    builder->locator = locator;
    builder->cache = g_new0(FrameBuilderCache, 1);
    builder->cache->chain = g_array_new(false, false, sizeof(FrameId));
    return builder;
}

void frame_builder_free(FrameBuilder *builder)
{
    if (!builder)
        return;
    g_array_unref(builder->cache->chain);
    g_free(builder->cache);
    g_free(builder->frames);
    g_free(builder);
}

static FrameId add_frame(FrameBuilder *builder, Place callee, uint8_t flags)
{
    if (builder->count == builder->capacity) {
        builder->capacity = MAX(FIRST_CAPACITY, builder->capacity * 2);
        builder->frames = g_renew(PendingFrame, builder->frames, builder->capacity);
    }

    builder->frames[builder->count] = (PendingFrame){
        .link = {.callee = callee, .parent = NO_FRAME, .kind = FRAME_UNCALLED, .flags = flags},
        .replacement = NO_FRAME,
    };
    return builder->count++;
}

static bool is_stub(const LocatedAddress *located)
{
    return located->role == FUNCTION_STUB || located->role == FUNCTION_LAZY_STUB;
}

FrameId frame_builder_add(FrameBuilder *builder, const LocatedAddress *located)
{
    return add_frame(builder, located->entry, is_stub(located) ? CONTEXT_STUB : 0);
}

static void set_link(FrameBuilder *builder, FrameId frame, FrameId parent, Place site, uint8_t length,
                     FrameKind kind)
{
    Context *link = &builder->frames[frame].link;
    link->parent = parent;
    link->site = site;
    link->site_length = length;
    link->kind = (uint8_t)kind;
}

void frame_builder_link(FrameBuilder *builder, FrameId frame, FrameId parent, const LocatedAddress *site,
                        FrameKind kind)
{
    uint8_t length = site->insn && kind != FRAME_INTERRUPT ? site->insn->length : 0;
    set_link(builder, frame, parent, site->insn ? site->place : NO_PLACE, length, kind);
}

static void copy_link(FrameBuilder *builder, FrameId to, FrameId from)
{
    const Context *link = &builder->frames[from].link;
    set_link(builder, to, link->parent, link->site, link->site_length, link->kind);
}

void frame_builder_replace(FrameBuilder *builder, FrameId stub, FrameId frame)
{
    copy_link(builder, frame, stub);
    builder->frames[stub].replacement = frame;
}

static TailCallPaths find_paths(FrameBuilder *builder, Place from, Place to)
{
    CachedPaths *known = &builder->cache->paths[hash_word(hash_three(from, to, 0), CACHE_BITS)];
    if (known->from != from || known->to != to)
        *known = (CachedPaths){
            .from = from, .to = to, .paths = tail_call_paths_find(builder->locator->scope, from, to)};
    return known->paths;
}

static void link_by_path(FrameBuilder *builder, FrameId frame, FrameId parent, TailCallPath path)
{
    BinaryId binary = place_binary(builder->frames[parent].link.callee);
    set_link(builder, frame, parent, path.is_only ? place_make(binary, path.insn->address) : NO_PLACE,
             path.is_only ? path.insn->length : 0,
             code_instruction_is_call(path.insn) ? FRAME_CALL : FRAME_TAIL_CALL);
}

// Links the frame to `parent` along the direct branches in the code. Returns NO_FRAME if they lead all the
// way, and otherwise the frame in which they end.
static FrameId link_by_code(FrameBuilder *builder, FrameId frame, FrameId parent, bool may_be_call)
{
    Place goal = builder->frames[frame].link.callee;
    for (unsigned i = 0; i < MAX_TAIL_CALLS; i++) {
        TailCallPaths paths = find_paths(builder, builder->frames[parent].link.callee, goal);
        TailCallPath path = may_be_call && paths.call.insn && i == 0 ? paths.call : paths.jump;
        if (!path.insn)
            break;

        Place reached =
            place_make(place_binary(goal), path.insn->address + code_instruction_reach(path.insn));
        FrameId next = frame;
        if (reached != goal)
            next = add_frame(builder, reached, 0);
        link_by_path(builder, next, parent, path);
        if (next == frame)
            return NO_FRAME;
        parent = next;
    }
    return parent;
}

// Makes a new frame the caller of `frame`, to stand for unknown callers. Returns the new frame.
static FrameId add_gap(FrameBuilder *builder, FrameId frame)
{
    FrameId gap = add_frame(builder, NO_PLACE, 0);
    set_link(builder, frame, gap, NO_PLACE, 0, FRAME_UNCALLED);
    return gap;
}

bool frame_builder_link_across(FrameBuilder *builder, FrameId frame, FrameId parent,
                               const LocatedAddress *site, uint64_t target, bool may_skip)
{
    if (!target && site->insn && code_instruction_is_direct(site->insn))
        target = site->address + code_instruction_reach(site->insn);
    LocatedAddress called = {0};
    if (target)
        called = locator_find(builder->locator, target);

    bool is_straight = target && called.entry == builder->frames[frame].link.callee;
    if (!is_straight && target && !is_stub(&called) && located_has_function(&called)) {
        FrameId middle = frame_builder_add(builder, &called);
        frame_builder_link(builder, middle, parent, site, FRAME_CALL);
        middle = link_by_code(builder, frame, middle, may_skip);
        if (middle != NO_FRAME)
            set_link(builder, add_gap(builder, frame), middle, NO_PLACE, 0, FRAME_GAP);
    } else if (!is_straight && may_skip) {
        frame_builder_link(builder, add_gap(builder, frame), parent, site, FRAME_GAP);
    } else {
        frame_builder_link(builder, frame, parent, site, FRAME_CALL);
    }
    return is_straight;
}

LocatedAddress frame_builder_call_before(FrameBuilder *builder, const LocatedAddress *returned)
{
    return locator_find(builder->locator,
                        returned->address - (returned->before ? returned->before->length : 1));
}

bool frame_builder_returns_to(FrameBuilder *builder, FrameId frame, const LocatedAddress *located)
{
    const Context *link = &builder->frames[frame].link;
    if (link->parent == NO_FRAME || link->kind == FRAME_TAIL_CALL)
        return false;
    if (link->site != NO_PLACE)
        return link->site + link->site_length == located->place;
    return builder->frames[link->parent].link.callee == located->entry;
}

FramePointer frame_builder_frame_pointer(FrameBuilder *builder, Place place)
{
    if (place == NO_PLACE)
        return FRAME_POINTER_UNKNOWN;

    CachedFramePointer *known = &builder->cache->pointers[hash_word(place, CACHE_BITS)];
    if (known->place != place) {
        Binary *binary = image_binary(builder->locator->scope->image, place_binary(place));
        // The kernel unwinds its own frames exactly, with frame pointers or without.
        bool is_kernel = binary_info(binary)->kind == BINARY_KERNEL;
        known->place = place;
        known->state = is_kernel ? FRAME_POINTER_UNKNOWN : binary_frame_pointer(binary, place_address(place));
    }
    return known->state;
}

void frame_builder_finish(FrameBuilder *builder)
{
    for (FrameId frame = builder->count; frame-- > 0;) {
        if (builder->frames[frame].replacement != NO_FRAME)
            copy_link(builder, frame, builder->frames[frame].replacement);
        // A stub gives its weight to its caller; without one it must stand for itself.
        if (builder->frames[frame].link.kind == FRAME_UNCALLED)
            builder->frames[frame].link.flags = 0;
    }
}

ContextId frame_builder_intern(FrameBuilder *builder, FrameId frame, ContextTree *tree)
{
    PendingFrame *frames = builder->frames;
    if (frames[frame].id != ROOT_CONTEXT)
        return frames[frame].id;

    GArray *chain = builder->cache->chain;
    if (chain->len < builder->count)
        g_array_set_size(chain, builder->capacity);
    size_t depth = 0;
    for (FrameId at = frame; at != NO_FRAME && frames[at].id == ROOT_CONTEXT; at = frames[at].link.parent)
        g_array_index(chain, FrameId, depth++) = at;

    while (depth-- > 0) {
        PendingFrame *next = &frames[g_array_index(chain, FrameId, depth)];
        Context wanted = next->link;
        wanted.parent = ROOT_CONTEXT;
        if (next->link.parent != NO_FRAME) {
            wanted.parent = frames[next->link.parent].id;
            next->is_rooted = frames[next->link.parent].is_rooted;
        }
        next->id = context_tree_intern(tree, &wanted);
    }
    return frames[frame].id;
}
