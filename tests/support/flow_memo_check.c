#include "tests/support/flow_memo_check.h"

#include "model/pt/trace.h"

// A span with its fragments written out.
typedef struct {
    GArray *path;   // BlockId
    GArray *events; // FlowEvent, counting the blocks of that path
    uint64_t fragment_blocks;
} Expansion;

static void expansion_clear(Expansion *expansion)
{
    g_array_unref(expansion->path);
    g_array_unref(expansion->events);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Expansion, expansion_clear)

static void expand_fragments(Expansion *expansion, const Flow *flow, const FlowEvent *run)
{
    uint32_t instructions = run->instructions;
    for (uint32_t i = run->from; i < run->to; i++) {
        const Fragment *fragment = &flow->fragments->fragments[flow->fragment_ids[i]];
        const FlowEvent *event = flow->fragments->events + fragment->first_event;
        for (; event->kind != FLOW_FRAGMENTS_END; event++) {
            FlowEvent moved = *event;
            moved.instructions += instructions;
            moved.blocks += expansion->path->len;
            g_array_append_val(expansion->events, moved);
        }

        instructions += event->instructions;
        g_array_append_vals(expansion->path, flow->fragments->path + fragment->first_block, fragment->blocks);
        expansion->fragment_blocks += fragment->blocks;
    }
    g_assert_cmpuint(instructions, ==, run[1].instructions);
}

static Expansion expand(const Flow *flow, const FlowSpan *span)
{
    Expansion expansion = {.path = g_array_new(false, false, sizeof(BlockId)),
                           .events = g_array_new(false, false, sizeof(FlowEvent))};
    uint32_t done = span->first_block;
    for (const FlowEvent *event = flow->events + span->first_event; event < flow->events + span->end_event;
         event++) {
        g_array_append_vals(expansion.path, flow->path + done, event->blocks - done);
        done = event->blocks;

        // Fragments keep neither times nor changes of bias.
        if (event->kind == FLOW_FRAGMENTS) {
            expand_fragments(&expansion, flow, event);
        } else if (event->kind != FLOW_FRAGMENTS_END && event->kind != FLOW_TIME &&
                   event->kind != FLOW_REBASE) {
            FlowEvent moved = *event;
            moved.blocks = expansion.path->len;
            g_array_append_val(expansion.events, moved);
        }
    }
    return expansion;
}

static uint64_t compare_span(const Flow *memoised, const Flow *plain, guint index)
{
    const FlowSpan *span = &g_array_index(memoised->spans, FlowSpan, index);
    const FlowSpan *plain_span = &g_array_index(plain->spans, FlowSpan, index);
    g_assert_cmpuint(span->timeslice, ==, plain_span->timeslice);
    g_assert_cmpuint(span->start_time, ==, plain_span->start_time);
    g_assert_cmpuint(span->end_time, ==, plain_span->end_time);
    g_assert_cmpuint(span->end_instruction, ==, plain_span->end_instruction);
    g_assert_cmpuint(span->gaps, ==, plain_span->gaps);

    g_auto(Expansion) ours = expand(memoised, span);
    g_auto(Expansion) theirs = expand(plain, plain_span);
    g_assert_cmpuint(ours.path->len, ==, theirs.path->len);
    for (guint i = 0; i < theirs.path->len; i++)
        g_assert_cmpuint(g_array_index(ours.path, BlockId, i), ==, g_array_index(theirs.path, BlockId, i));

    g_assert_cmpuint(ours.events->len, ==, theirs.events->len);
    for (guint i = 0; i < theirs.events->len; i++) {
        const FlowEvent *event = &g_array_index(ours.events, FlowEvent, i),
                        *expected = &g_array_index(theirs.events, FlowEvent, i);
        g_assert_cmpuint(event->kind, ==, expected->kind);
        g_assert_cmphex(event->value, ==, expected->value);
        g_assert_cmpuint(event->instructions, ==, expected->instructions);
        g_assert_cmpuint(event->blocks, ==, expected->blocks);
    }
    return ours.fragment_blocks;
}

uint64_t flow_memo_check(Session *session)
{
    g_autoptr(FlowDecoder) memoising = flow_decoder_new(session->trace->graph);
    g_autoptr(FlowDecoder) plain = flow_decoder_new(session->trace->graph);
    const GArray *blocks = trace_all_blocks(session, NULL, NULL);
    uint64_t fragment_blocks = 0;
    for (guint i = 0; i < 2 * blocks->len; i++) {
        const TimedBlock *block = &g_array_index(blocks, TimedBlock, i % blocks->len);
        flow_decoder_use_memo(memoising);
        const Flow *ours = trace_decode(session, memoising, block),
                   *theirs = trace_decode(session, plain, block);
        g_assert_cmpuint(ours->spans->len, ==, theirs->spans->len);
        for (guint span = 0; span < theirs->spans->len; span++)
            fragment_blocks += compare_span(ours, theirs, span);
    }
    return fragment_blocks;
}
