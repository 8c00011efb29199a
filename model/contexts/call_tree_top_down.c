// Builds the top-down tree, by merging the contexts of all threads by their frames' names.
#include "model/contexts/call_tree.h"

#include "decode/binary/debug_info.h"
#include "decode/hash.h"
#include "model/contexts/call_tree_private.h"
#include "model/contexts/collect.h"
#include "model/stacks/hiding.h"
#include "model/stacks/range_split.h"

#define NODES_PER_BLOCK 1024
#define KNOWN_STEP_BITS 15

// A remembered way down the tree. Threads and contexts go the same ways again and again, and naming frames is
// slow.
typedef struct {
    const Node *from;
    Place callee;
    Place place;  // NO_PLACE for the way into the callee; else for the way from there to what is inlined at
                  // the place
    uint32_t how; // what else of the context decides its frames
    Node *to;
} KnownStep;

typedef struct {
    CallTree *call_tree;
    const Image *image;
    GPtrArray *nodes;     // Node: all but the root, each after its parent
    Node *block;          // the memory that the next node comes from
    GHashTable *children; // the same nodes, as a set by parent and name
    // Names are interned, so that they compare as pointers. `names` is the set of interned names, and
    // `name_by_pointer` leads to them from the pointers seen so far, which saves hashing the text.
    GHashTable *name_by_pointer, *names;
    RangeSplitter *splitter;
    Hiding *hiding;
    GArray *frames;         // Frame; scratch space
    KnownStep *known_steps; // direct-mapped
} TreeMerger;

static guint node_hash(const void *key)
{
    const CallTreeNode *node = key;
    return hash_three((uintptr_t)node->parent, (uintptr_t)node->name, 0);
}

static gboolean node_equal(const void *a, const void *b)
{
    const CallTreeNode *one = a, *other = b;
    return one->parent == other->parent && one->name == other->name;
}

static const char *intern_name(TreeMerger *merger, const char *name)
{
    char *interned = g_hash_table_lookup(merger->name_by_pointer, name);
    if (interned)
        return interned;

    interned = g_hash_table_lookup(merger->names, name);
    if (!interned) {
        interned = (char *)name;
        g_hash_table_add(merger->names, interned);
    }
    g_hash_table_insert(merger->name_by_pointer, (char *)name, interned);
    return interned;
}

static Node *child_for(TreeMerger *merger, Node *parent, const Frame *frame)
{
    CallTreeNode wanted = {
        .name = intern_name(merger, frame->name), .parent = &parent->shown, .depth = parent->shown.depth + 1};
    Node *node = g_hash_table_lookup(merger->children, &wanted);
    if (!node) {
        if (merger->nodes->len % NODES_PER_BLOCK == 0)
            merger->block = call_tree_alloc_block(merger->call_tree, NODES_PER_BLOCK, sizeof(Node));
        node = &merger->block[merger->nodes->len % NODES_PER_BLOCK];
        node->shown = wanted;
        parent->child_count++;
        g_ptr_array_add(merger->nodes, node);
        g_hash_table_add(merger->children, node);
    }

    call_tree_merge_frame(node, frame->function, frame->marks);
    return node;
}

// Goes down from `node` through the context's frames at `place`, less the first `skipped` and the hidden
// ones.
static Node *descend(TreeMerger *merger, Node *node, const ContextTree *tree, ContextId context, Place place,
                     guint skipped)
{
    g_array_set_size(merger->frames, 0);
    frames_append(merger->frames, merger->image, tree, context, place);
    hiding_remove(merger->hiding, merger->frames, skipped);
    for (guint i = skipped; i < merger->frames->len; i++)
        node = child_for(merger, node, &g_array_index(merger->frames, Frame, i));
    return node;
}

// Goes down from the node of the context's function to the node of the innermost frame inlined at `place`.
static Node *find_inlined(TreeMerger *merger, Node *node, const ContextTree *tree, ContextId context,
                          Place place)
{
    if (debug_info_stack(image_binary(merger->image, place_binary(place)), place_address(place)).count <= 1)
        return node;
    return descend(merger, node, tree, context, place, 1);
}

// Goes down into the context's function, or with a place, from there to the innermost frame inlined at the
// place.
static Node *take_step(TreeMerger *merger, Node *node, const ContextTree *tree, ContextId context,
                       Place place)
{
    const Context *frame = &tree->contexts[context];
    uint32_t how = frame->kind | (uint32_t)frame->flags << 8 |
                   (uint32_t)frames_entry_marks(tree, context) << 16 | (uint32_t)frame->is_merged << 24;
    KnownStep *step =
        &merger->known_steps[hash_three((uintptr_t)node, frame->callee, place) % (1 << KNOWN_STEP_BITS)];
    if (step->from != node || step->callee != frame->callee || step->place != place || step->how != how) {
        *step = (KnownStep){.from = node, .callee = frame->callee, .place = place, .how = how};
        if (place == NO_PLACE)
            step->to = descend(merger, node, tree, context, NO_PLACE, 0);
        else
            step->to = find_inlined(merger, node, tree, context, place);
    }
    return step->to;
}

static Node *enter_inlined(TreeMerger *merger, Node *node, const ContextTree *tree, ContextId context,
                           Place place)
{
    return place == NO_PLACE ? node : take_step(merger, node, tree, context, place);
}

// Which contexts have weight in or below them. A thread's tree also contains those that the selection left
// out.
static bool *find_live_contexts(const ThreadCounts *part)
{
    bool *live = g_new0(bool, part->tree->count);
    live[ROOT_CONTEXT] = true;
    for (ContextId id = 0; id < part->tree->count; id++)
        if (part->weights[id] > 0)
            for (ContextId above = id; !live[above]; above = part->tree->contexts[above].parent)
                live[above] = true;
    return live;
}

// The node that takes a context's weight: `node`, unless that is the root, which stands for no frame.
static Node *node_for_weight(TreeMerger *merger, const ThreadCounts *part, ContextId context, Node *node)
{
    if (node != merger->call_tree->root)
        return node;

    Frame frame = hiding_stand_in(merger->hiding, merger->image, part->tree, context);
    return child_for(merger, node, &frame);
}

static void add_weight(TreeMerger *merger, const ThreadCounts *part, ContextId context, Node *node)
{
    if (part->weights[context] == 0)
        return;

    node = node_for_weight(merger, part, context, node);
    node->shown.self += part->weights[context];
}

// Moves the weight of a range's inlined code from `node`, the node of the range's function, to the inlined
// frames.
static void move_inlined_weight(TreeMerger *merger, const ThreadCounts *part, const Counter *range,
                                Node *node)
{
    size_t count;
    const RangePiece *pieces = range_split(merger->splitter, range->from, range->to, &count);
    for (size_t i = 0; i < count; i++) {
        if (!pieces[i].is_inlined)
            continue;
        Node *owner = node_for_weight(merger, part, range->context, node);
        uint64_t weight =
            MIN(range_piece_weight(merger->call_tree->unit, range, pieces, count, i), owner->shown.self);
        if (weight == 0)
            continue;

        Node *inlined = enter_inlined(merger, node, part->tree, range->context, pieces[i].from);
        owner->shown.self -= weight;
        node_for_weight(merger, part, range->context, inlined)->shown.self += weight;
    }
}

// Marks the callers of each frame in which flow was found after a gap, unless returns have proven them since.
static void mark_uncertain(const ThreadCounts *part, Node **nodes)
{
    for (ContextId id = 0; part->uncertain && id < part->tree->count; id++) {
        if (!part->uncertain[id] || !nodes[id])
            continue;
        const Node *proven = nodes[context_tree_outermost_proven(part->tree, id)];
        for (Node *node = (Node *)proven->shown.parent;
             node && node->shown.parent && !(node->shown.marks & MARK_UNCERTAIN);
             node = (Node *)node->shown.parent)
            if (!(node->shown.marks & MARK_GAP))
                node->shown.marks |= MARK_UNCERTAIN;
    }
}

static void merge_part(TreeMerger *merger, const ThreadCounts *part)
{
    const ContextTree *tree = part->tree;
    g_autofree bool *live = find_live_contexts(part);
    g_autofree ContextId *order = context_tree_order(tree);
    g_autofree Node **nodes = g_new0(Node *, tree->count); // of each context's function
    nodes[ROOT_CONTEXT] = merger->call_tree->root;

    for (uint32_t i = 0; i < tree->count; i++) {
        ContextId id = order[i], parent = tree->contexts[id].parent;
        if (!live[id])
            continue;
        Node *caller =
            enter_inlined(merger, nodes[parent], tree, parent, context_known_site(&tree->contexts[id]));
        nodes[id] = take_step(merger, caller, tree, id, NO_PLACE);
        add_weight(merger, part, id, nodes[id]);
    }

    mark_uncertain(part, nodes);

    for (uint32_t i = 0; i < part->ranges->count; i++) {
        const Counter *range = &part->ranges->items[i];
        if (live[range->context])
            move_inlined_weight(merger, part, range, nodes[range->context]);
    }
}

static void add_nodes_of(TreeMerger *merger, CallTree *other)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new(); // Node, by depth
    g_ptr_array_add(path, merger->call_tree->root);
    for (const CallTreeNode *node = call_tree_next(other, call_tree_root(other), true); node;
         node = call_tree_next(other, node, true)) {
        Frame frame = {.name = node->name, .marks = node->marks & MARK_GAP};
        g_ptr_array_set_size(path, (gint)node->depth);
        g_ptr_array_add(path, child_for(merger, path->pdata[node->depth - 1], &frame));
    }
}

// Lists each node under its parent, and adds up the totals. Going backwards visits children before parents.
static void link_nodes(TreeMerger *merger)
{
    Node **lists = call_tree_alloc_block(merger->call_tree, merger->nodes->len, sizeof(Node *));
    for (guint i = merger->nodes->len; i-- > 0;) {
        Node *node = merger->nodes->pdata[i], *parent = (Node *)node->shown.parent;
        call_tree_sort_children(merger->call_tree, node);
        node->shown.total += node->shown.self;
        parent->shown.total += node->shown.total;
        if (!parent->shown.has_children) {
            parent->shown.has_children = true;
            parent->children = lists;
            lists += parent->child_count;
            parent->child_count = 0;
        }
        parent->children[parent->child_count++] = node;
    }
    call_tree_sort_children(merger->call_tree, merger->call_tree->root);
}

static TreeMerger merger_start(const Selection *selection, const Image *image)
{
    return (TreeMerger){
        .call_tree = call_tree_alloc(WEIGHT_INSTRUCTIONS),
        .image = image,
        .nodes = g_ptr_array_new(),
        .children = g_hash_table_new(node_hash, node_equal),
        .name_by_pointer = g_hash_table_new(NULL, NULL),
        .names = g_hash_table_new(g_str_hash, g_str_equal),
        .splitter = range_splitter_new(image, false),
        .hiding = hiding_new(selection, image),
        .frames = g_array_new(false, false, sizeof(Frame)),
        .known_steps = g_new0(KnownStep, 1 << KNOWN_STEP_BITS),
    };
}

static void merger_clear(TreeMerger *merger)
{
    call_tree_free(merger->call_tree);
    g_ptr_array_unref(merger->nodes);
    g_hash_table_unref(merger->children);
    g_hash_table_unref(merger->name_by_pointer);
    g_hash_table_unref(merger->names);
    range_splitter_free(merger->splitter);
    hiding_free(merger->hiding);
    g_array_unref(merger->frames);
    g_free(merger->known_steps);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TreeMerger, merger_clear)

static void merge_counts(TreeMerger *merger, const ContextCounts *counts)
{
    merger->call_tree->unit = counts->unit;
    for (guint i = 0; i < counts->parts->len; i++)
        merge_part(merger, &g_array_index(counts->parts, ThreadCounts, i));
}

CallTree *call_tree_new_beside(const ContextCounts *counts, const Selection *selection, const Image *image,
                               CallTree *other)
{
    g_auto(TreeMerger) merger = merger_start(selection, image);
    merge_counts(&merger, counts);
    if (other)
        add_nodes_of(&merger, other);
    link_nodes(&merger);
    return g_steal_pointer(&merger.call_tree);
}

CallTree *call_tree_new(const ContextCounts *counts, const Selection *selection, const Image *image)
{
    return call_tree_new_beside(counts, selection, image, NULL);
}

static void take_counts(void *merger, ContextCounts *counts)
{
    merge_counts(merger, counts);
}

CallTree *call_tree_weigh(Session *session, const Selection *selection, WeightUnit unit, Notes *notes,
                          Progress *progress, GError **error)
{
    g_auto(TreeMerger) merger = merger_start(selection, session->image);
    CountScope scope = {.with_debug_info = true, .unit = unit};
    CountsSink sink = {.take = take_counts, .data = &merger};
    g_autoptr(ContextCounts) counts =
        context_counts_stream(session, selection, &scope, &sink, progress, error);
    if (!counts)
        return NULL;

    if (notes)
        notes_merge(notes, counts->notes);
    progress_begin(progress, "naming", 0);
    merger.call_tree->unit = counts->unit;
    link_nodes(&merger);
    return g_steal_pointer(&merger.call_tree);
}

CallTree *call_tree_collect(Session *session, const Selection *selection, Notes *notes, Progress *progress,
                            GError **error)
{
    return call_tree_weigh(session, selection, WEIGHT_INSTRUCTIONS, notes, progress, error);
}
