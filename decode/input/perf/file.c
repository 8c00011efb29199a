#include "decode/input/perf/file.h"

#include "decode/input/perf/directory.h"
#include "decode/input/perf/features.h"

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    SECTION_SIZE = 16,
    FEATURE_WORDS = 4,
};

static const char MAGIC[] = "PERFILE2", BIG_ENDIAN_MAGIC[] = "2ELIFREP";

// Where a part of the file lies.
typedef struct {
    uint64_t offset, size;
} FileSection;

typedef struct {
    uint64_t attr_size;
    FileSection attrs, data;
    uint64_t features[FEATURE_WORDS];
} FileHeader;

// A file that ends within the magic number counts too, so that it is reported as truncated.
static bool begins_like(Bytes content, const char *magic)
{
    size_t size = MIN(bytes_left(&content), MAGIC_SIZE);
    return memcmp(content.at, magic, size) == 0;
}

bool perf_file_recognise(Bytes content)
{
    return begins_like(content, MAGIC) || begins_like(content, BIG_ENDIAN_MAGIC);
}

static FileSection read_section(Bytes *bytes)
{
    FileSection section;
    section.offset = bytes_u64(bytes);
    section.size = bytes_u64(bytes);
    return section;
}

// Reads a section's offset and size from `bytes`, and gives that part of `content`.
static Bytes follow_section(Bytes content, Bytes *bytes)
{
    FileSection section = read_section(bytes);
    return bytes->failed ? *bytes : bytes_slice(content, section.offset, section.size);
}

static bool has_feature(const FileHeader *header, unsigned feature)
{
    return header->features[feature / 64] >> (feature % 64) & 1;
}

static FileHeader read_header(Bytes *bytes)
{
    FileHeader header;
    header.attr_size = bytes_u64(bytes);
    header.attrs = read_section(bytes);
    header.data = read_section(bytes);
    read_section(bytes); // event types, long unused
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        header.features[i] = bytes_u64(bytes);

    // The bits are an array of longs, of 32 or 64 bits. perf always sets FEATURE_HOST, which tells which.
    if (bytes->big_endian && !has_feature(&header, FEATURE_HOST))
        for (size_t i = 0; i < FEATURE_WORDS; i++)
            header.features[i] = header.features[i] << 32 | header.features[i] >> 32;
    return header;
}

static bool read_attrs(PerfReader *reader, Bytes content, const FileHeader *header, GError **error)
{
    const char *path = reader->recording->path;
    if (header->attr_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || header->attrs.size < header->attr_size)
        return error_fail(error, "%s: the header is damaged: it describes no event", path);

    Bytes table = bytes_slice(content, header->attrs.offset, header->attrs.size);
    // In a damaged file, lists of ids could overlap and so name far more ids than the file has bytes.
    size_t room_for_ids = bytes_left(&content);
    do {
        Bytes attr = bytes_cut(&table, header->attr_size - SECTION_SIZE);
        Bytes ids = follow_section(content, &table);
        if (ids.failed || __builtin_sub_overflow(room_for_ids, bytes_left(&ids), &room_for_ids))
            return error_fail(error, "%s: the file is truncated or damaged: its list of events is not whole",
                              path);
        perf_attrs_add(&reader->attrs, attr, ids);
    } while (bytes_left(&table) >= header->attr_size);
    return true;
}

static void read_features(PerfReader *reader, Bytes content, const FileHeader *header, Bytes table)
{
    for (unsigned feature = 0; feature < 64 * FEATURE_WORDS; feature++) {
        if (!has_feature(header, feature))
            continue;
        Bytes body = follow_section(content, &table);
        if (body.failed)
            reader->is_cut_short = true;
        else if (!perf_features_read(reader, feature, body))
            notes_count(reader->recording->notes, 1, "header sections read in part because they are damaged");
    }
}

static bool read_sections(PerfReader *reader, Bytes content, const FileHeader *header, GError **error)
{
    if (!read_attrs(reader, content, header, error))
        return false;

    Bytes rest = content;
    bytes_skip(&rest, header->data.offset);
    // perf writes the size of the data, and the features, only when it ends in good order.
    if (header->data.size == 0 || header->data.size > bytes_left(&rest)) {
        reader->is_cut_short = true;
        return perf_reader_walk(reader, rest, error);
    }

    Bytes data = bytes_cut(&rest, header->data.size);
    read_features(reader, content, header, rest);
    return perf_reader_walk(reader, data, error);
}

bool perf_file_read(Recording *recording, Bytes content, GError **error)
{
    content.big_endian = begins_like(content, BIG_ENDIAN_MAGIC);
    PerfReader *reader = perf_reader_new(recording);

    Bytes rest = content;
    bytes_skip(&rest, MAGIC_SIZE);
    if (bytes_u64(&rest) == PIPE_HEADER_SIZE)
        return perf_reader_walk(reader, rest, error) && perf_reader_finish(reader, error);

    FileHeader header = read_header(&rest);
    if (rest.failed)
        return error_fail(error, "%s: the file is truncated: it ends within the header", recording->path);
    return read_sections(reader, content, &header, error) &&
           perf_directory_read(reader, has_feature(&header, FEATURE_DATA_FILES), content.big_endian, error) &&
           perf_reader_finish(reader, error);
}
