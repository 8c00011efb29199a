#include "record/pack/stream.h"

#include "record/pack/packets.h"

enum {
    SEAM_CAPACITY = 128,   // for the packets between two pieces
    ENTRY_OVERHEAD = 1024, // those, and the headers of an entry's records
    LOSS_SIZE = 1 << 20,   // a stream's offset skips this much where trace was dropped
    // Times in the file are whole nanoseconds, so a switch must be some ticks clear of the trace beside it.
    SWITCH_MARGIN = 16,
};

Stream *stream_new(int32_t tid)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){.tid = tid};
    marks_init(&stream->marks);
    return stream;
}

void stream_free(Stream *stream)
{
    marks_clear(&stream->marks);
    g_free(stream);
}

void stream_claim_marks(StreamEntry *entry)
{
    PackedPiece *piece = &entry->piece;
    for (guint i = 0; piece->marks && i < piece->marks->len; i++) {
        Mark mark = g_array_index(piece->marks, Mark, i);
        mark.cpu = entry->stand_in_cpu;
        marks_add(&entry->stream->marks, mark);
    }

    g_clear_pointer(&piece->marks, g_array_unref);
    piece->marks = marks_take(&entry->stream->marks, entry->is_end ? UINT64_MAX : piece->end.tsc);
}

size_t stream_entry_size(const StreamEntry *entry)
{
    const PackedPiece *piece = &entry->piece;
    if (entry->is_end)
        return ENTRY_OVERHEAD;
    return ENTRY_OVERHEAD + piece->size + (size_t)piece->marks->len * SWITCH_RECORD_SIZE +
           piece->pauses->len * sizeof(PauseRecord) + piece->stack_loads->len * sizeof(StackLoadRecord);
}

static void write_switch(PerfFile *file, const StreamEntry *entry, uint64_t tsc, Turn turn)
{
    Stream *stream = entry->stream;
    RecordOrigin origin = {.pid = entry->pid, .tid = stream->tid, .tsc = tsc};
    sideband_switch(file, origin, stream->cpu, turn);
    stream->is_on_cpu = turn == TURN_BEGINS;
}

// Where there is no trace, only the switch that ends the last execution in the file is written.
static void take_mark(PerfFile *file, const StreamEntry *entry, Mark mark, bool has_trace)
{
    Stream *stream = entry->stream;
    if (mark.is_code)
        return;
    stream->cpu = mark.cpu;
    if (has_trace || (stream->is_on_cpu && mark.turn != TURN_BEGINS))
        write_switch(file, entry, MAX(mark.tsc, stream->state.tsc + 1), mark.turn);
}

// Returns whether a mark lies before the piece's start.
static bool write_marks(PerfFile *file, const StreamEntry *entry)
{
    Stream *stream = entry->stream;
    const GArray *marks = entry->piece.marks;
    uint64_t start = entry->piece.start.tsc;
    if (!stream->is_open && !stream->is_on_cpu && entry->stand_in_cpu != NO_STAND_IN_CPU)
        stream->cpu = entry->stand_in_cpu;

    guint before = 0;
    for (; before < marks->len && g_array_index(marks, Mark, before).tsc <= start; before++)
        take_mark(file, entry, g_array_index(marks, Mark, before), stream->is_open);
    if (!stream->is_on_cpu)
        write_switch(file, entry, start - SWITCH_MARGIN, TURN_BEGINS);

    for (guint i = before; i < marks->len; i++)
        take_mark(file, entry, g_array_index(marks, Mark, i), true);
    return before > 0;
}

static void write_trace(StreamOutput *output, Stream *stream, struct iovec seam, struct iovec packets)
{
    if (stream->offset == 0)
        stream->index = output->stream_count++;
    TraceData trace = {
        .stream = stream->index,
        .tid = stream->tid,
        .offset = stream->offset,
        .tsc = stream->state.tsc,
        .head = seam,
        .body = packets,
    };
    perf_file_add_trace(output->file, &trace);
    stream->offset += seam.iov_len + packets.iov_len;
}

static struct iovec bytes_so_far(uint8_t *seam, const PacketWriter *writer)
{
    return (struct iovec){seam, (size_t)(writer->at - seam)};
}

// A piece that ends in a pause leaves the trace on, in case the next goes straight on.
static void end_pause(PacketWriter *writer, PackState *state)
{
    if (!state->is_on || !state->is_paused)
        return;
    writer->last_ip = state->address ^ UINT64_C(1) << 47; // unknown here, so the address is written in full
    packets_interrupt(writer, state->address);
    state->is_on = false;
}

static void close_trace(StreamOutput *output, Stream *stream)
{
    uint8_t seam[SEAM_CAPACITY];
    PacketWriter writer = {.at = seam};
    end_pause(&writer, &stream->state);
    if (writer.at > seam)
        write_trace(output, stream, bytes_so_far(seam, &writer), (struct iovec){0});
    stream->is_open = false;
}

static void write_pauses(PerfFile *file, const Stream *stream, const PackedPiece *piece)
{
    PauseRecord between = {stream->state.tsc, piece->start.tsc};
    if (stream->is_open && stream->state.is_paused && between.start < between.end)
        g_array_prepend_val(piece->pauses, between);
    annotate_pauses(file, stream->tid, piece->pauses);
}

static void skip_loss(PerfFile *file, Stream *stream)
{
    if (!stream->has_loss)
        return;
    annotate_hole(file, stream->tid, stream->hole);
    stream->offset += LOSS_SIZE;
    stream->has_loss = false;
}

static void write_piece(StreamOutput *output, const StreamEntry *entry)
{
    Stream *stream = entry->stream;
    const PackedPiece *piece = &entry->piece;
    PackState *state = &stream->state;
    bool was_absent = write_marks(output->file, entry);
    write_pauses(output->file, stream, piece);
    annotate_stack_loads(output->file, stream->tid, piece->stack_loads);
    skip_loss(output->file, stream);

    uint8_t seam[SEAM_CAPACITY];
    PacketWriter writer = {.at = seam, .tsc = piece->start.tsc};
    if (state->is_on && state->is_paused && state->address == piece->start.address && !was_absent) {
        packets_sync(&writer, piece->start.address);
    } else {
        end_pause(&writer, state);
        packets_sync(&writer, 0);
        packets_enable(&writer, piece->start.tsc, piece->start.address);
    }

    *state = piece->end;
    stream->is_open = true;
    write_trace(output, stream, bytes_so_far(seam, &writer),
                (struct iovec){(void *)piece->packets, piece->size});
}

static void skip_entry(StreamOutput *output, const StreamEntry *entry)
{
    close_trace(output, entry->stream);
    for (guint i = 0; i < entry->piece.marks->len; i++)
        take_mark(output->file, entry, g_array_index(entry->piece.marks, Mark, i), false);
}

static void write_end(StreamOutput *output, const StreamEntry *entry)
{
    Stream *stream = entry->stream;
    bool is_in_kernel = !stream->state.is_on && !stream->state.is_paused;
    skip_entry(output, entry);
    if (stream->is_on_cpu && (entry->has_exited || is_in_kernel))
        write_switch(output->file, entry, MAX(stream->state.tsc + SWITCH_MARGIN, entry->ran_until),
                     TURN_BLOCKS);

    // Readers see a loss only between two stretches of trace.
    if (stream->has_loss) {
        uint8_t seam[SEAM_CAPACITY];
        PacketWriter writer = {.at = seam, .tsc = stream->state.tsc};
        packets_sync(&writer, 0);
        skip_loss(output->file, stream);
        write_trace(output, stream, bytes_so_far(seam, &writer), (struct iovec){0});
    }
}

void stream_write(StreamOutput *output, const StreamEntry *entry)
{
    if (entry->is_end)
        write_end(output, entry);
    else
        write_piece(output, entry);
}

void stream_drop(StreamOutput *output, const StreamEntry *entry)
{
    if (entry->is_end) {
        write_end(output, entry);
        return;
    }

    Stream *stream = entry->stream;
    if (stream->is_open)
        stream->hole.start = entry->piece.start.tsc;
    stream->hole.end = entry->piece.end.tsc;
    stream->has_loss |= stream->is_open;
    skip_entry(output, entry);
}
