#include "ui/commands/dump/packets.h"

#include "decode/sorted.h"
#include "model/pt/walk.h"
#include "model/text/quantity.h"

typedef struct {
    Dump *dump;
    const GArray *streams; // PtStream
    GArray *blocks;        // Position of each PSB block to dump; only stream and offset are used
    DumpRow row;
    uint32_t named_stream; // the stream whose heading was printed last
} PacketDump;

static bool add_block(void *data, const Slice *slice)
{
    GArray *blocks = data;
    g_array_append_val(blocks, slice->span->position);
    return true;
}

static int by_stream_and_offset(const void *a, const void *b)
{
    const Position *one = a, *other = b;
    if (one->stream != other->stream)
        return sorted_compare(one->stream, other->stream);
    return sorted_compare(one->offset, other->offset);
}

// Decodes the flow to find the PSB blocks that contain any of the selection.
static bool list_touched_blocks(const Request *request, GArray *blocks, GError **error)
{
    g_autoptr(GArray) touched = g_array_new(false, false, sizeof(Position));
    Walk walk = {.visit = add_block, .data = touched};
    if (!walk_flow(request->session, request->selection, &walk, request->progress, error))
        return false;

    g_array_sort(touched, by_stream_and_offset);
    const Position *all = (const Position *)touched->data;
    for (guint i = 0; i < touched->len; i++)
        if (i == 0 || by_stream_and_offset(&all[i - 1], &all[i]) != 0)
            g_array_append_val(blocks, all[i]);
    return true;
}

// Whether the selection takes each buffer whole or not at all, so that no flow needs decoding.
static bool selects_by_buffer(const Selection *selection, const PtStream *stream)
{
    g_autoptr(Selection) rest = selection_copy(selection);
    g_clear_pointer(&rest->event, g_free);
    if (stream->cpu != NO_ID)
        g_array_set_size(rest->cpus, 0);
    if (stream->tid != NO_ID)
        g_array_set_size(rest->tids, 0);
    return selection_is_everything(rest);
}

static bool list_blocks(const PacketDump *state, GError **error)
{
    const Request *request = state->dump->request;
    if (!selects_by_buffer(request->selection, &g_array_index(state->streams, PtStream, 0)))
        return list_touched_blocks(request, state->blocks, error);

    for (uint32_t index = 0; index < state->streams->len; index++) {
        const PtStream *stream = &g_array_index(state->streams, PtStream, index);
        if (!selection_list_has(request->selection->cpus, stream->cpu) ||
            !selection_list_has(request->selection->tids, stream->tid))
            continue;

        g_autoptr(GArray) blocks = psb_blocks(stream);
        for (guint i = 0; i < blocks->len; i++)
            g_array_append_vals(
                state->blocks,
                &(Position){.offset = g_array_index(blocks, PsbBlock, i).offset, .stream = index}, 1);
    }
    return true;
}

static bool add_packet(void *data, const PacketText *packet)
{
    PacketDump *state = data;
    if (dump_is_printing(state->dump) && state->named_stream != state->row.stream) {
        g_autoptr(GString) owner = g_string_new(NULL);
        dump_describe_owner(owner, &state->row);
        table_comment(state->dump->table, "stream %u%s, %s", state->row.stream, owner->str,
                      quantity_bytes(g_array_index(state->streams, PtStream, state->row.stream).size).text);
        state->named_stream = state->row.stream;
    }

    state->row.packet = packet;
    dump_row(state->dump, &state->row);
    return !table_has_failed(state->dump->table);
}

static void dump_block(void *data, size_t index)
{
    PacketDump *state = data;
    Position position = g_array_index(state->blocks, Position, index);
    const PtStream *stream = &g_array_index(state->streams, PtStream, position.stream);
    PsbBlock block = psb_block_at(stream, position.offset);

    state->row =
        (DumpRow){.cpu = stream->cpu, .pid = stream->pid, .tid = stream->tid, .stream = position.stream};
    packet_text_list(state->dump->request->session->trace->config.cpu, stream, block, add_packet, state);
    if (block.next != NO_OFFSET && !block.continues && dump_is_printing(state->dump))
        table_comment(state->dump->table, "gap: %s", gap_cause_name(GAP_LOST_TRACE));
}

bool dump_packets(Dump *dump, GError **error)
{
    if (dump->request->selection->contexts->len > 0)
        return error_usage(error, "packets have no call stack, so --packets takes no --context");

    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(Position));
    PacketDump state = {.dump = dump,
                        .streams = dump->request->session->recording->streams,
                        .blocks = blocks,
                        .named_stream = NO_INDEX};
    if (!list_blocks(&state, error))
        return false;
    dump_items(dump, blocks->len, dump_block, &state);
    return true;
}
