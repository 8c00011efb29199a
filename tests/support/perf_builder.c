#include "tests/support/perf_builder.h"

#include "tests/support/recording_checks.h"

#include <zstd.h>

enum {
    RECORD_ATTR = 64,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_PADDED = 83,
    PT_PMU = 8,
    HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    FLAGS_WORD = 5,
};

#define MAGIC UINT64_C(0x32454c4946524550)

PerfBuilder *perf_builder_new(void)
{
    PerfBuilder *builder = g_new0(PerfBuilder, 1);
    builder->attr_size = sizeof(struct perf_event_attr);
    builder->attrs = g_array_new(false, false, sizeof(struct perf_event_attr));
    builder->data = g_byte_array_new();
    return builder;
}

void perf_builder_free(PerfBuilder *builder)
{
    g_array_unref(builder->attrs);
    g_byte_array_unref(builder->data);
    for (size_t i = 0; i < G_N_ELEMENTS(builder->features); i++)
        g_clear_pointer(&builder->features[i], g_byte_array_unref);
    g_free(builder);
}

static void put(const PerfBuilder *builder, GByteArray *out, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        g_byte_array_append(out, &(uint8_t){(uint8_t)(value >> 8 * (builder->big_endian ? size - 1 - i : i))},
                            1);
}

static void put_words(const PerfBuilder *builder, GByteArray *out, Words words, const char *text)
{
    for (size_t i = 0; i < words.count; i++)
        put(builder, out, words.at[i], 8);
    if (!text)
        return;
    g_byte_array_append(out, (const uint8_t *)text, (guint)strlen(text));
    put(builder, out, 0, 8 - strlen(text) % 8);
}

static void put_record(const PerfBuilder *builder, GByteArray *out, uint32_t type, uint16_t misc,
                       const GByteArray *body)
{
    put(builder, out, type, 4);
    put(builder, out, misc, 2);
    put(builder, out, body->len + 8, 2);
    g_byte_array_append(out, body->data, body->len);
}

static uint64_t pair(const PerfBuilder *builder, int32_t first, int32_t second)
{
    return builder->big_endian ? PAIR(second, first) : PAIR(first, second);
}

void perf_builder_event(PerfBuilder *builder, struct perf_event_attr attr)
{
    attr.sample_id_all = 1;
    g_array_append_val(builder->attrs, attr);
}

void perf_builder_pt_event(PerfBuilder *builder, uint64_t config, bool is_snapshot)
{
    perf_builder_event(
        builder, (struct perf_event_attr){
                     .type = PT_PMU, .config = config, .sample_type = USUAL_FIELDS, .exclude_kernel = 1});
    perf_builder_record(builder, RECORD_AUXTRACE_INFO, 0,
                        WORDS(PAIR(1, 0), PT_PMU, 10, 1024, PT_TIME_ZERO, 1, 0x400, 0x800, 3, is_snapshot, 1,
                              0x200, 0x3c000, 100, 2, 0x2, 0, 0),
                        NULL);
}

void perf_builder_at(PerfBuilder *builder, uint64_t time, int32_t cpu, int32_t pid, int32_t tid)
{
    builder->time = time;
    builder->cpu = cpu;
    builder->pid = pid;
    builder->tid = tid;
}

static void put_trailer(const PerfBuilder *builder, GByteArray *out)
{
    uint64_t fields = g_array_index(builder->attrs, struct perf_event_attr, builder->event).sample_type;
    if (fields & PERF_SAMPLE_TID)
        put(builder, out, pair(builder, builder->pid, builder->tid), 8);
    if (fields & PERF_SAMPLE_TIME)
        put(builder, out, builder->time, 8);
    if (fields & PERF_SAMPLE_ID)
        put(builder, out, EVENT_ID(builder->event), 8);
    if (fields & PERF_SAMPLE_CPU)
        put(builder, out, pair(builder, builder->cpu, 0), 8);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        put(builder, out, EVENT_ID(builder->event), 8);
}

void perf_builder_record(PerfBuilder *builder, uint32_t type, uint16_t misc, Words words, const char *text)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    put_words(builder, body, words, text);
    if (type != PERF_RECORD_SAMPLE && type < RECORD_ATTR)
        put_trailer(builder, body);
    put_record(builder, builder->data, type, misc, body);
}

void perf_builder_sample(PerfBuilder *builder, uint64_t ip, Words more)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    put_words(builder, body,
              WORDS(EVENT_ID(builder->event), ip, pair(builder, builder->pid, builder->tid), builder->time,
                    pair(builder, builder->cpu, 0)),
              NULL);
    put_words(builder, body, more, NULL);
    put_record(builder, builder->data, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body);
}

void perf_builder_trace(PerfBuilder *builder, int32_t cpu, int32_t tid, uint64_t offset, const void *bytes,
                        size_t size)
{
    unsigned padding = -size % 8;
    perf_builder_record(
        builder, RECORD_AUXTRACE, 0,
        WORDS(size + padding, offset, builder->time, pair(builder, cpu, tid), pair(builder, cpu, 0)), NULL);
    g_byte_array_append(builder->data, bytes, (guint)size);
    put(builder, builder->data, 0, padding);
}

void perf_builder_compress(PerfBuilder *builder, size_t step, bool is_padded)
{
    g_autoptr(GByteArray) plain = builder->data;
    builder->data = g_byte_array_new();
    ZSTD_CCtx *context = ZSTD_createCCtx();
    for (size_t at = 0; at < plain->len; at += step) {
        uint8_t piece[4096];
        ZSTD_inBuffer in = {plain->data + at, MIN(step, plain->len - at), 0};
        ZSTD_outBuffer out = {piece, sizeof piece, 0};
        g_assert_cmpuint(ZSTD_compressStream2(context, &out, &in, ZSTD_e_flush), ==, 0);
        g_autoptr(GByteArray) body = g_byte_array_new();
        put(builder, body, out.pos, is_padded ? 8 : 0);
        g_byte_array_append(body, piece, (guint)out.pos);
        put(builder, body, UINT64_MAX, is_padded ? -out.pos % 8 : 0);
        put_record(builder, builder->data, is_padded ? RECORD_COMPRESSED_PADDED : RECORD_COMPRESSED, 0, body);
    }
    ZSTD_freeCCtx(context);
}

static GByteArray *feature_section(PerfBuilder *builder, unsigned feature)
{
    if (!builder->features[feature])
        builder->features[feature] = g_byte_array_new();
    return builder->features[feature];
}

void perf_builder_feature(PerfBuilder *builder, unsigned feature, Words words, const char *text)
{
    put_words(builder, feature_section(builder, feature), words, text);
}

void perf_builder_string_feature(PerfBuilder *builder, unsigned feature, const char *text)
{
    put(builder, feature_section(builder, feature), strlen(text) / 8 * 8 + 8, 4);
    perf_builder_feature(builder, feature, NO_WORDS, text);
}

static uint64_t reverse_bits(uint64_t word)
{
    uint64_t reversed = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        reversed = reversed << 1 | (word >> bit & 1);
    return reversed;
}

static void put_attr(const PerfBuilder *builder, GByteArray *out, size_t index)
{
    const struct perf_event_attr *attr = &g_array_index(builder->attrs, struct perf_event_attr, index);
    uint64_t words[32] = {0};
    memcpy(words, attr, sizeof *attr);
    words[0] = pair(builder, (int32_t)attr->type, (int32_t)builder->attr_size);
    if (builder->big_endian)
        words[FLAGS_WORD] = reverse_bits(words[FLAGS_WORD]);
    put_words(builder, out, (Words){words, builder->attr_size / 8}, NULL);
}

static void put_features(const PerfBuilder *builder, GByteArray *out, uint64_t present)
{
    uint64_t offset = out->len + SECTION_SIZE * (uint64_t)__builtin_popcountll(present);
    for (size_t i = 0; i < G_N_ELEMENTS(builder->features); i++)
        if (builder->features[i]) {
            put_words(builder, out, WORDS(offset, builder->features[i]->len), NULL);
            offset += builder->features[i]->len;
        }
    for (size_t i = 0; i < G_N_ELEMENTS(builder->features); i++)
        if (builder->features[i])
            g_byte_array_append(out, builder->features[i]->data, builder->features[i]->len);
}

GBytes *perf_builder_file(const PerfBuilder *builder)
{
    uint64_t count = builder->attrs->len, stride = builder->attr_size + SECTION_SIZE, features = 0;
    uint64_t attrs_at = HEADER_SIZE + 8 * count, data_at = attrs_at + count * stride;
    for (size_t i = 0; i < G_N_ELEMENTS(builder->features); i++)
        features |= (uint64_t)(builder->features[i] != NULL) << i;
    GByteArray *out = g_byte_array_new();
    put_words(builder, out,
              WORDS(MAGIC, HEADER_SIZE, stride, attrs_at, count * stride, data_at, builder->data->len, 0, 0,
                    features, 0, 0, 0),
              NULL);
    for (size_t i = 0; i < count; i++)
        put(builder, out, EVENT_ID(i), 8);
    for (size_t i = 0; i < count; i++) {
        put_attr(builder, out, i);
        put_words(builder, out, WORDS(HEADER_SIZE + 8 * i, 8), NULL);
    }
    g_byte_array_append(out, builder->data->data, builder->data->len);
    put_features(builder, out, features);
    return g_byte_array_free_to_bytes(out);
}

GBytes *perf_builder_pipe(const PerfBuilder *builder)
{
    GByteArray *out = g_byte_array_new();
    put_words(builder, out, WORDS(MAGIC, 16), NULL);
    for (size_t i = 0; i < builder->attrs->len; i++) {
        g_autoptr(GByteArray) body = g_byte_array_new();
        put_attr(builder, body, i);
        put(builder, body, EVENT_ID(i), 8);
        put_record(builder, out, RECORD_ATTR, 0, body);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(builder->features); i++) {
        if (!builder->features[i])
            continue;
        g_autoptr(GByteArray) body = g_byte_array_new();
        put(builder, body, i, 8);
        g_byte_array_append(body, builder->features[i]->data, builder->features[i]->len);
        put_record(builder, out, RECORD_FEATURE, 0, body);
    }
    g_byte_array_append(out, builder->data->data, builder->data->len);
    return g_byte_array_free_to_bytes(out);
}

Recording *perf_builder_open(const PerfBuilder *builder)
{
    g_autoptr(GBytes) file = perf_builder_file(builder);
    return open_bytes(file);
}
