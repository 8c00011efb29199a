#include "decode/binary/jitdump.h"

#include "decode/regular_file.h"

#define MAGIC 0x4a695444 // "JiTD"
#define FLAG_TSC 1

enum {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_HEADER_SIZE = 16,
    IDS_AND_START_SIZE = 16, // a pid, a tid, and the start of the mapping, which perf ignores too
};

// `by_number` maps each function's number to its index in the dump.
static void read_load(Jitdump *dump, Bytes *body, uint64_t time, GHashTable *by_number)
{
    JitFunction function = {.time = time, .address = bytes_u64(body)};
    function.size = bytes_u64(body);
    uint64_t number = bytes_u64(body);
    function.name = bytes_string(body);
    bytes_skip(body, bytes_left(body) - MIN(function.size, bytes_left(body))); // the code comes last
    function.bytes = bytes_take(body, function.size);
    if (body->failed || function.size == 0 || function.address + function.size < function.address)
        return;

    g_hash_table_insert(by_number, GSIZE_TO_POINTER(number), GUINT_TO_POINTER(dump->functions->len));
    g_array_append_val(dump->functions, function);
}

static void read_move(Jitdump *dump, Bytes *body, uint64_t time, GHashTable *by_number)
{
    bytes_u64(body); // the old address
    uint64_t address = bytes_u64(body);
    bytes_u64(body); // the size
    void *index;
    if (!g_hash_table_lookup_extended(by_number, GSIZE_TO_POINTER(bytes_u64(body)), NULL, &index) ||
        body->failed)
        return;

    JitFunction function = g_array_index(dump->functions, JitFunction, GPOINTER_TO_UINT(index));
    function.address = address;
    function.time = time;
    if (address + function.size > address)
        g_array_append_val(dump->functions, function);
}

static void read_records(Jitdump *dump, Bytes records)
{
    g_autoptr(GHashTable) by_number = g_hash_table_new(NULL, NULL);
    while (bytes_left(&records) > 0 && !dump->is_cut_short) {
        uint32_t type = bytes_u32(&records), size = bytes_u32(&records);
        uint64_t time = bytes_u64(&records);
        if (size == 0 && !records.failed)
            return; // room that the JIT had reserved

        Bytes body = bytes_cut(&records, (uint64_t)size - RECORD_HEADER_SIZE);
        if (type == RECORD_LOAD || type == RECORD_MOVE)
            bytes_skip(&body, IDS_AND_START_SIZE);
        if (type == RECORD_LOAD)
            read_load(dump, &body, time, by_number);
        else if (type == RECORD_MOVE)
            read_move(dump, &body, time, by_number);
        dump->is_cut_short = body.failed;
    }
}

// Steps over the header. False if the bytes are not a jitdump file.
static bool read_header(Jitdump *dump, Bytes *bytes)
{
    Bytes header = *bytes;
    uint32_t magic = bytes_u32(&header);
    header.big_endian = bytes->big_endian = magic != MAGIC;
    bytes_u32(&header); // the version
    bytes_skip(bytes, bytes_u32(&header));
    dump->machine = bytes_u32(&header);
    bytes_u64(&header); // padding, and the pid as the process's own namespace has it
    dump->start_time = bytes_u64(&header);
    dump->counts_tsc = bytes_u64(&header) & FLAG_TSC;
    return (magic == MAGIC || magic == GUINT32_SWAP_LE_BE(MAGIC)) && !header.failed && !bytes->failed;
}

Jitdump *jitdump_open(const char *path, GError **error)
{
    g_autoptr(Jitdump) dump = g_new0(Jitdump, 1);
    dump->functions = g_array_new(false, false, sizeof(JitFunction));
    dump->file = regular_file_map(path, error);
    if (!dump->file)
        return NULL;

    Bytes bytes = bytes_of(g_mapped_file_get_contents(dump->file), g_mapped_file_get_length(dump->file));
    if (!read_header(dump, &bytes)) {
        error_fail(error, "%s: not a jitdump file", path);
        return NULL;
    }
    read_records(dump, bytes);
    return g_steal_pointer(&dump);
}

void jitdump_free(Jitdump *dump)
{
    if (!dump)
        return;
    g_clear_pointer(&dump->file, g_mapped_file_unref);
    g_array_unref(dump->functions);
    g_free(dump);
}
