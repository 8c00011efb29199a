#include "unwind/lbr/frame_builder.h"

#include "unwind/lbr/tail_call_path.h"

#define MEMORY_BITS 12
#define LONGEST_CHAIN 32

typedef struct {
    Place from, to;
    Ways ways;
} KnownWays;

typedef struct {
    Place place;
    FramePointer state;
} KnownPointer;

struct SketchMemory {
    KnownWays ways[1 << MEMORY_BITS];
    KnownPointer pointers[1 << MEMORY_BITS];
    GArray *path; // FrameId
};

Sketch *sketch_new(Locator *locator)
{
    Sketch *sketch = g_new0(Sketch, 1);
    sketch->locator = locator;
    sketch->memory = g_new0(SketchMemory, 1);
    sketch->memory->path = g_array_new(false, false, sizeof(FrameId));
    return sketch;
}

void sketch_free(Sketch *sketch)
{
    if (!sketch)
        return;
    g_array_unref(sketch->memory->path);
    g_free(sketch->memory);
    g_free(sketch->frames);
    g_free(sketch);
}

static FrameId add_frame(Sketch *sketch, Place callee, uint8_t flags)
{
    if (sketch->count == sketch->capacity) {
        sketch->capacity = MAX(64, sketch->capacity * 2);
        sketch->frames = g_renew(SketchFrame, sketch->frames, sketch->capacity);
    }
    sketch->frames[sketch->count] = (SketchFrame){
        .link = {.callee = callee, .parent = NO_FRAME, .kind = FRAME_UNCALLED, .flags = flags},
        .heir = NO_FRAME,
    };
    return sketch->count++;
}

static bool is_stub(const Spot *spot)
{
    return spot->role == ROLE_STUB || spot->role == ROLE_LAZY_STUB;
}

FrameId sketch_add(Sketch *sketch, const Spot *spot)
{
    return add_frame(sketch, spot->entry, is_stub(spot) ? CONTEXT_STUB : 0);
}

static void set_link(Sketch *sketch, FrameId frame, FrameId parent, Place site, uint8_t length,
                     FrameKind kind)
{
    Context *link = &sketch->frames[frame].link;
    link->parent = parent;
    link->site = site;
    link->site_length = length;
    link->kind = (uint8_t)kind;
}

void sketch_link(Sketch *sketch, FrameId frame, FrameId parent, const Spot *site, FrameKind kind)
{
    uint8_t length = site->op && kind != FRAME_INTERRUPT ? site->op->length : 0;
    set_link(sketch, frame, parent, site->op ? site->place : NO_PLACE, length, kind);
}

static void copy_link(Sketch *sketch, FrameId to, FrameId from)
{
    const Context *link = &sketch->frames[from].link;
    set_link(sketch, to, link->parent, link->site, link->site_length, link->kind);
}

void sketch_replace(Sketch *sketch, FrameId stub, FrameId frame)
{
    copy_link(sketch, frame, stub);
    sketch->frames[stub].heir = frame;
}

static Ways find_ways(Sketch *sketch, Place from, Place to)
{
    KnownWays *known = &sketch->memory->ways[cache_slot(from * 31 + to, MEMORY_BITS)];
    if (known->from != from || known->to != to)
        *known = (KnownWays){from, to, ways_find(sketch->locator->scope, from, to)};
    return known->ways;
}

static void link_by_way(Sketch *sketch, FrameId frame, FrameId parent, Way way)
{
    BinaryId binary = place_binary(sketch->frames[parent].link.callee);
    set_link(sketch, frame, parent, way.is_only ? place_make(binary, way.op->address) : NO_PLACE,
             way.is_only ? way.op->length : 0, op_is_call(way.op) ? FRAME_CALL : FRAME_TAIL_CALL);
}

// Links the frame to `parent` by the branches in the code. Where they do not lead all the way, it returns the
// frame that they end in, and otherwise NO_FRAME.
static FrameId link_by_code(Sketch *sketch, FrameId frame, FrameId parent, bool may_be_call)
{
    Place goal = sketch->frames[frame].link.callee;
    for (unsigned i = 0; i < LONGEST_CHAIN; i++) {
        Ways ways = find_ways(sketch, sketch->frames[parent].link.callee, goal);
        Way way = may_be_call && ways.call.op && i == 0 ? ways.call : ways.jump;
        if (!way.op)
            break;
        Place reached = place_make(place_binary(goal), way.op->address + op_reach(way.op));
        FrameId next = reached == goal ? frame : add_frame(sketch, reached, 0);
        link_by_way(sketch, next, parent, way);
        if (next == frame)
            return NO_FRAME;
        parent = next;
    }
    return parent;
}

// Puts a gap above the frame, and returns it.
static FrameId add_gap(Sketch *sketch, FrameId frame)
{
    FrameId gap = add_frame(sketch, NO_PLACE, 0);
    set_link(sketch, frame, gap, NO_PLACE, 0, FRAME_UNCALLED);
    return gap;
}

bool sketch_link_across(Sketch *sketch, FrameId frame, FrameId parent, const Spot *site, uint64_t target,
                        bool may_skip)
{
    if (!target && site->op && op_is_direct(site->op))
        target = site->address + op_reach(site->op);
    Spot called = target ? locator_find(sketch->locator, target) : (Spot){0};
    bool is_straight = target && called.entry == sketch->frames[frame].link.callee;
    if (!is_straight && target && !is_stub(&called) && spot_has_function(&called)) {
        FrameId middle = sketch_add(sketch, &called);
        sketch_link(sketch, middle, parent, site, FRAME_CALL);
        middle = link_by_code(sketch, frame, middle, may_skip);
        if (middle != NO_FRAME)
            set_link(sketch, add_gap(sketch, frame), middle, NO_PLACE, 0, FRAME_GAP);
    } else if (!is_straight && may_skip) {
        sketch_link(sketch, add_gap(sketch, frame), parent, site, FRAME_GAP);
    } else {
        sketch_link(sketch, frame, parent, site, FRAME_CALL);
    }
    return is_straight;
}

Spot sketch_call_before(Sketch *sketch, const Spot *returned)
{
    return locator_find(sketch->locator,
                        returned->address - (returned->before ? returned->before->length : 1));
}

bool sketch_returns_to(Sketch *sketch, FrameId frame, const Spot *spot)
{
    const Context *link = &sketch->frames[frame].link;
    if (link->parent == NO_FRAME || link->kind == FRAME_TAIL_CALL)
        return false;
    if (link->site != NO_PLACE)
        return link->site + link->site_length == spot->place;
    return sketch->frames[link->parent].link.callee == spot->entry;
}

FramePointer sketch_frame_pointer(Sketch *sketch, Place place)
{
    if (place == NO_PLACE)
        return FRAME_POINTER_UNKNOWN;
    KnownPointer *known = &sketch->memory->pointers[cache_slot(place, MEMORY_BITS)];
    if (known->place != place) {
        Binary *binary = image_binary(sketch->locator->scope->image, place_binary(place));
        // The kernel unwinds its own frames exactly, with frame pointers or without.
        bool is_kernel = binary_info(binary)->kind == BINARY_KERNEL;
        known->place = place;
        known->state = is_kernel ? FRAME_POINTER_UNKNOWN : binary_frame_pointer(binary, place_address(place));
    }
    return known->state;
}

void sketch_finish(Sketch *sketch)
{
    for (FrameId frame = sketch->count; frame-- > 0;) {
        if (sketch->frames[frame].heir != NO_FRAME)
            copy_link(sketch, frame, sketch->frames[frame].heir);
        // A stub gives its weight to its caller; without one it must stand for itself.
        if (sketch->frames[frame].link.kind == FRAME_UNCALLED)
            sketch->frames[frame].link.flags = 0;
    }
}

ContextId sketch_intern(Sketch *sketch, FrameId frame, ContextTree *tree)
{
    SketchFrame *frames = sketch->frames;
    if (frames[frame].id != ROOT_CONTEXT)
        return frames[frame].id;
    GArray *path = sketch->memory->path;
    if (path->len < sketch->count)
        g_array_set_size(path, sketch->capacity);
    size_t depth = 0;
    for (FrameId at = frame; at != NO_FRAME && frames[at].id == ROOT_CONTEXT; at = frames[at].link.parent)
        g_array_index(path, FrameId, depth++) = at;
    while (depth-- > 0) {
        SketchFrame *next = &frames[g_array_index(path, FrameId, depth)];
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
