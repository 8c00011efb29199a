// Builds the top-down tree, by merging the contexts of all threads by their frames' names.
#include "model/contexts/call_tree.h"

#include "decode/binary/debug_info.h"
#include "decode/hash.h"
#include "model/contexts/call_tree_private.h"
#include "model/contexts/collect.h"
#include "model/stacks/hiding.h"
#include "model/stacks/overloads.h"
#include "model/stacks/range_split.h"

enum {
    NODES_PER_BLOCK = 1024,
    RECENT_STEPS = 1 << 15,
    MAX_LISTED_CHILDREN = 6, // most nodes have so few children that a list finds them sooner than a table
};

// What a node keeps of a Frame.
typedef struct {
    const char *name; // interned
    const char *plain_name;
    Place function;
    uint8_t marks;
} NodeFrame;

// A way down the tree, from any node. Contexts go the same ways again and again, and naming frames is slow.
typedef struct {
    // Without a place, the way into the callee; else the way from there to what is inlined at the place.
    FramesKey key;
    uint32_t count;
    NodeFrame frames[];
} Step;

typedef struct {
    CallTree *call_tree;
    const Image *image;
    CallTreeOptions options;
    GPtrArray *nodes;     // Node: all but the root, each after its parent
    Node *block;          // the memory that the next node comes from
    GHashTable *children; // the nodes that their parents do not list, as a set by parent and name
    // Names are interned, so that they compare as pointers. `names` is the set of interned names, and
    // `name_by_pointer` leads to them from the pointers seen so far, which saves hashing the text.
    GHashTable *name_by_pointer, *names;
    RangeSplitter *splitter;
    Hiding *hiding;
    GArray *frames;            // Frame; scratch space
    GHashTable *steps;         // a set of Step
    const Step **recent_steps; // a direct-mapped cache in front of `steps`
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

static NodeFrame node_frame(TreeMerger *merger, const Frame *frame)
{
    return (NodeFrame){.name = intern_name(merger, frame_label(frame)),
                       .plain_name = frame->name,
                       .function = frame->function,
                       .marks = frame->marks};
}

// NULL if there is none.
static Node *find_child(const TreeMerger *merger, const Node *parent, const char *name)
{
    for (Node *child = parent->listed_child; child; child = child->listed_sibling)
        if (child->shown.name == name)
            return child;
    if (parent->child_count <= MAX_LISTED_CHILDREN)
        return NULL;
    return g_hash_table_lookup(merger->children, &(CallTreeNode){.name = name, .parent = &parent->shown});
}

static Node *add_child(TreeMerger *merger, Node *parent, NodeFrame frame)
{
    if (merger->nodes->len % NODES_PER_BLOCK == 0)
        merger->block = call_tree_alloc_block(merger->call_tree, NODES_PER_BLOCK, sizeof(Node));
    Node *node = &merger->block[merger->nodes->len % NODES_PER_BLOCK];
    node->shown = (CallTreeNode){.name = frame.name,
                                 .plain_name = frame.plain_name,
                                 .parent = &parent->shown,
                                 .depth = parent->shown.depth + 1};
    g_ptr_array_add(merger->nodes, node);

    if (++parent->child_count <= MAX_LISTED_CHILDREN) {
        node->listed_sibling = parent->listed_child;
        parent->listed_child = node;
    } else {
        g_hash_table_add(merger->children, node);
    }
    return node;
}

static Node *child_for(TreeMerger *merger, Node *parent, NodeFrame frame)
{
    Node *node = find_child(merger, parent, frame.name);
    if (!node)
        node = add_child(merger, parent, frame);
    call_tree_merge_frame(node, frame.function, frame.marks);
    return node;
}

static guint step_hash(const void *step)
{
    return frames_key_hash(&((const Step *)step)->key);
}

static gboolean step_equal(const void *a, const void *b)
{
    return frames_key_equal(&((const Step *)a)->key, &((const Step *)b)->key);
}

// Names the frames of a step of the context, less the hidden ones.
static const Step *add_step(TreeMerger *merger, FramesKey key, const ContextTree *tree, ContextId context)
{
    guint skipped = key.place != NO_PLACE; // the function's own frame
    GArray *frames = g_array_set_size(merger->frames, 0);
    frames_append(frames, merger->image, tree, context, key.place);
    if (frames->len > skipped)
        hiding_remove(merger->hiding, frames, skipped);
    if (merger->options.splits_overloads)
        overloads_label_frames(merger->image, merger->options.compared, frames);

    Step *step = g_malloc(sizeof(Step) + frames->len * sizeof(NodeFrame));
    *step = (Step){.key = key};
    for (guint i = skipped; i < frames->len; i++)
        step->frames[step->count++] = node_frame(merger, &g_array_index(frames, Frame, i));
    g_hash_table_add(merger->steps, step);
    return step;
}

// Goes down into the context's function, or with a place, from there to the innermost frame inlined at the
// place.
static Node *take_step(TreeMerger *merger, Node *node, const ContextTree *tree, ContextId context,
                       Place place)
{
    Step wanted = {.key = frames_key(tree, context, place)};
    const Step **recent = &merger->recent_steps[step_hash(&wanted) % RECENT_STEPS];
    if (!*recent || !step_equal(*recent, &wanted))
        *recent = g_hash_table_lookup(merger->steps, &wanted);
    if (!*recent)
        *recent = add_step(merger, wanted.key, tree, context);

    for (uint32_t i = 0; i < (*recent)->count; i++)
        node = child_for(merger, node, (*recent)->frames[i]);
    return node;
}

static Node *enter_inlined(TreeMerger *merger, Node *node, const ContextTree *tree, ContextId context,
                           Place place)
{
    if (place == NO_PLACE || context == ROOT_CONTEXT ||
        !debug_info_exists(image_binary(merger->image, place_binary(place))))
        return node;
    return take_step(merger, node, tree, context, place);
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
    return child_for(merger, node, node_frame(merger, &frame));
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

static bool has_node(const void *nodes, ContextId id)
{
    return ((Node *const *)nodes)[id] != NULL;
}

// Finds the node of a context whose parent has one.
static void merge_context(TreeMerger *merger, const ThreadCounts *part, ContextId id, Node **nodes)
{
    const Context *context = &part->tree->contexts[id];
    Node *caller = enter_inlined(merger, nodes[context->parent], part->tree, context->parent,
                                 context_known_site(context));
    nodes[id] = take_step(merger, caller, part->tree, id, NO_PLACE);
    add_weight(merger, part, id, nodes[id]);
}

static void merge_part(TreeMerger *merger, const ThreadCounts *part)
{
    const ContextTree *tree = part->tree;
    g_autofree bool *live = find_live_contexts(part);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(ContextId));
    g_autofree Node **nodes = g_new0(Node *, tree->count); // of each context's function
    nodes[ROOT_CONTEXT] = merger->call_tree->root;
    add_weight(merger, part, ROOT_CONTEXT, nodes[ROOT_CONTEXT]);

    // Contexts that were found together lie together, so the order of their ids is kind to the CPU's caches.
    for (ContextId id = 1; id < tree->count; id++) {
        if (!live[id] || nodes[id])
            continue;
        if (!nodes[tree->contexts[id].parent]) {
            context_tree_path(tree, tree->contexts[id].parent, has_node, nodes, path);
            for (guint i = path->len; i-- > 0;)
                merge_context(merger, part, g_array_index(path, ContextId, i), nodes);
        }
        merge_context(merger, part, id, nodes);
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
        Frame frame = {.name = node->plain_name, .signature = node->name, .marks = node->marks & MARK_GAP};
        g_ptr_array_set_size(path, (gint)node->depth);
        g_ptr_array_add(path, child_for(merger, path->pdata[node->depth - 1], node_frame(merger, &frame)));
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

static TreeMerger merger_start(const Selection *selection, const Image *image, CallTreeOptions options)
{
    return (TreeMerger){
        .call_tree = call_tree_alloc(WEIGHT_INSTRUCTIONS),
        .image = image,
        .options = options,
        .nodes = g_ptr_array_new(),
        .children = g_hash_table_new(node_hash, node_equal),
        .name_by_pointer = g_hash_table_new(NULL, NULL),
        .names = g_hash_table_new(g_str_hash, g_str_equal),
        .splitter = range_splitter_new(image, false),
        .hiding = hiding_new(selection, image),
        .frames = g_array_new(false, false, sizeof(Frame)),
        .steps = g_hash_table_new_full(step_hash, step_equal, g_free, NULL),
        .recent_steps = g_new0(const Step *, RECENT_STEPS),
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
    g_hash_table_unref(merger->steps);
    g_free(merger->recent_steps);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TreeMerger, merger_clear)

static void merge_counts(TreeMerger *merger, const ContextCounts *counts)
{
    merger->call_tree->unit = counts->unit;
    for (guint i = 0; i < counts->parts->len; i++)
        merge_part(merger, &g_array_index(counts->parts, ThreadCounts, i));
}

CallTree *call_tree_new_beside(const ContextCounts *counts, const Selection *selection, const Image *image,
                               CallTree *other, const Image *other_image)
{
    CallTreeOptions options = {.splits_overloads = other != NULL, .compared = other_image};
    g_auto(TreeMerger) merger = merger_start(selection, image, options);
    merge_counts(&merger, counts);
    if (other)
        add_nodes_of(&merger, other);
    link_nodes(&merger);
    return g_steal_pointer(&merger.call_tree);
}

CallTree *call_tree_new(const ContextCounts *counts, const Selection *selection, const Image *image)
{
    return call_tree_new_beside(counts, selection, image, NULL, NULL);
}

static void take_counts(void *merger, ContextCounts *counts)
{
    merge_counts(merger, counts);
}

CallTree *call_tree_weigh(Session *session, const Selection *selection, CallTreeOptions options, Notes *notes,
                          Progress *progress, GError **error)
{
    g_auto(TreeMerger) merger = merger_start(selection, session->image, options);
    CountScope scope = {.with_debug_info = true, .sums_threads = true, .unit = options.unit};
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
    return call_tree_weigh(session, selection, (CallTreeOptions){0}, notes, progress, error);
}
