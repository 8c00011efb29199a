#include "tests/support/scenario.h"

#include "model/open/open.h"
#include "model/pt/trace.h"
#include "model/pt/walk.h"
#include "model/stacks/frames.h"
#include "tests/support/perf_builder.h"
#include "tests/support/pt_writer.h"
#include "tests/support/specimen.h"

#include <inttypes.h>

#define GENERATED "generated;"
#define USER_BASE UINT64_C(0x400000)
#define KERNEL_BASE UINT64_C(0xffffffff81000000)

enum {
    PID = 7,
    CODE_SIZE = 0x10000,
    CODE_OFFSET = 0x1000,
    CONFIG_TSC_MTC_CYC = 0x400 | 0x200 | 0x2,
};

static const char prelude[] = ".intel_syntax noprefix\n"
                              ".macro fn name\n .type \\name, @function\n \\name:\n .endm\n"
                              ".macro end name\n .size \\name, . - \\name\n .endm\n";

static void read_labels(Scenario *scenario, const char *path)
{
    g_autofree char *listing = specimen_run("nm -S --defined-only %s", path);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(listing), "\n", 0);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) columns = g_strsplit(*line, " ", 0);
        guint count = g_strv_length(columns);
        void *address = GSIZE_TO_POINTER(g_ascii_strtoull(columns[0], NULL, 16));
        char *name = g_strdup(columns[count - 1]);
        g_hash_table_replace(scenario->addresses, name, address);
        if (count == 3 && name[0] != '_') // no size, so no function
            g_hash_table_insert(scenario->labels, address, name);
    }
}

static char *assemble(Scenario *scenario, const char *name, const char *code, uint64_t base)
{
    char *path = g_build_filename(scenario->folder, name, NULL);
    g_autofree char *source = g_strconcat(path, ".s", NULL);
    g_autofree char *text =
        g_strconcat(prelude, base == KERNEL_BASE ? "_text: _stext:" : "", code, "\n", NULL);
    g_assert_true(g_file_set_contents_full(source, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_free(specimen_run("cc -nostdlib -static -Wl,--build-id=none,-e,0,-Ttext=%#" PRIx64 " -o %s %s", base,
                        path, source));
    read_labels(scenario, path);
    return path;
}

typedef struct {
    Scenario *scenario;
    PerfBuilder *perf;
    PtWriter writer;
    uint64_t written;
    int32_t cpu;
    enum pt_exec_mode mode;
} Script;

static uint64_t address_of(const Script *script, const char *label)
{
    if (!label)
        return 0;
    uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(script->scenario->addresses, label));
    if (address == 0)
        g_assert_true(g_str_has_prefix(label, "0x") && (address = g_ascii_strtoull(label, NULL, 16)));
    return address;
}

static void flush_trace(Script *script, uint64_t flags)
{
    GByteArray *bytes = script->writer.bytes;
    perf_builder_at(script->perf, 1, script->cpu, PID, PID);
    if (flags)
        perf_builder_record(script->perf, PERF_RECORD_AUX, 0, WORDS(script->written, bytes->len, flags),
                            NULL);
    perf_builder_trace(script->perf, script->cpu, script->cpu == NO_ID ? PID : NO_ID, script->written,
                       bytes->data, bytes->len);
    script->written += bytes->len;
    g_byte_array_set_size(bytes, 0);
}

static void write_psb(Script *script, uint64_t address, uint64_t time)
{
    pt_write_bare(&script->writer, ppt_psb);
    if (address) {
        pt_write_mode(&script->writer, script->mode);
        pt_write_ip(&script->writer, ppt_fup, address);
    }
    if (time) // after the address, as real CPUs send it
        pt_write_tsc(&script->writer, time - PT_TIME_ZERO);
    pt_write_bare(&script->writer, ppt_psbend);
}

static bool write_flow_word(Script *script, const char *word, const char *value, uint64_t time)
{
    static const struct {
        const char *word;
        enum pt_packet_type type;
    } with_address[] = {{"tip", ppt_tip}, {"fup", ppt_fup}, {"pge", ppt_tip_pge}, {"pgd", ppt_tip_pgd}};
    PtWriter *writer = &script->writer;
    for (size_t i = 0; i < G_N_ELEMENTS(with_address); i++) {
        if (g_str_equal(word, with_address[i].word)) {
            pt_write_ip(writer, with_address[i].type, address_of(script, value));
            return true;
        }
    }
    if (g_str_equal(word, "psb")) {
        write_psb(script, address_of(script, value), time);
    } else if (g_str_equal(word, "tnt") && value) {
        uint64_t bits = 0;
        for (const char *bit = value; *bit; bit++)
            bits = bits << 1 | (*bit == 'T');
        pt_write_tnt(writer, bits, (unsigned)strlen(value));
    } else if (g_str_equal(word, "ovf")) {
        pt_write_bare(writer, ppt_ovf);
    } else if (g_str_equal(word, "psbstart") || g_str_equal(word, "psbend")) {
        pt_write_bare(writer, g_str_equal(word, "psbend") ? ppt_psbend : ppt_psb);
    } else if (word[0] == 'x') {
        struct pt_packet_mode_tsx state = {.intx = g_str_equal(word, "xbegin"),
                                           .abrt = g_str_equal(word, "xabort")};
        pt_write(writer,
                 (struct pt_packet){.type = ppt_mode, .payload.mode = {pt_mol_tsx, .bits.tsx = state}});
    } else if (g_str_equal(word, "tsc")) {
        pt_write_tsc(writer, time - PT_TIME_ZERO);
    } else if (g_str_equal(word, "loss")) {
        flush_trace(script, PERF_AUX_FLAG_TRUNCATED);
    } else {
        return false;
    }
    return true;
}

static void write_word_with_value(Script *script, const char *word, const char *value, uint64_t time)
{
    PtWriter *writer = &script->writer;
    uint64_t number = g_ascii_strtoull(value, NULL, 10);
    if (g_str_equal(word, "mode")) {
        pt_write_mode(writer, script->mode = number == 32 ? ptem_32bit : ptem_64bit);
    } else if (g_str_has_prefix(word, "ptw")) {
        pt_write(writer, (struct pt_packet){.type = ppt_ptw,
                                            .payload.ptw = {number, number >> 32 != 0, word[3] == 'i'}});
    } else if (g_str_equal(word, "tma")) {
        pt_write(writer, (struct pt_packet){.type = ppt_tma, .payload.tma.ctc = (uint16_t)number});
    } else if (g_str_equal(word, "mtc")) {
        pt_write(writer, (struct pt_packet){.type = ppt_mtc, .payload.mtc.ctc = (uint8_t)number});
    } else if (g_str_equal(word, "cbr")) {
        pt_write(writer, (struct pt_packet){.type = ppt_cbr, .payload.cbr.ratio = (uint8_t)number});
    } else if (g_str_equal(word, "cyc")) {
        pt_write(writer, (struct pt_packet){.type = ppt_cyc, .payload.cyc.value = number});
    } else if (g_str_equal(word, "raw")) {
        for (; *value; value += 2)
            g_byte_array_append(
                writer->bytes,
                &(uint8_t){(uint8_t)(g_ascii_xdigit_value(value[0]) * 16 + g_ascii_xdigit_value(value[1]))},
                1);
    } else if (g_str_equal(word, "filter")) {
        g_auto(GStrv) ends = g_strsplit(value, ":", 2);
        uint64_t start = address_of(script, ends[0]);
        script->scenario->filter =
            g_strdup_printf("filter %#" PRIx64 "/%#" PRIx64 "@%s/program", start - USER_BASE + CODE_OFFSET,
                            address_of(script, ends[1]) - start, script->scenario->folder);
    } else if (g_str_equal(word, "poke")) {
        g_auto(GStrv) parts = g_strsplit(value, ":", 2);
        uint32_t bytes = GUINT32_FROM_BE((uint32_t)g_ascii_strtoull(parts[1], NULL, 16));
        perf_builder_at(script->perf, time, 0, PID, PID);
        perf_builder_record(script->perf, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL,
                            WORDS(address_of(script, parts[0]), PAIR(2 | 2 << 16, bytes)), NULL);
    } else if (g_str_equal(word, "cpu")) {
        g_autofree char *id = g_strdelimit(g_strconcat("GenuineIntel,", value, NULL), "/", ',');
        perf_builder_string_feature(script->perf, 9, id);
    } else {
        g_assert_true(g_str_equal(word, "in") || g_str_equal(word, "out"));
        perf_builder_at(script->perf, time, 0, number ? PID : 0, (int32_t)number);
        perf_builder_record(script->perf, PERF_RECORD_SWITCH,
                            word[0] == 'o' ? PERF_RECORD_MISC_SWITCH_OUT : 0, NO_WORDS, NULL);
    }
}

static void write_words(Script *script, const char *words)
{
    g_auto(GStrv) list = g_strsplit(words, " ", 0);
    for (char **word = list; *word; word++) {
        char *time = strchr(*word, '@'), *value = strchr(*word, ':');
        if (time)
            *time++ = '\0';
        if (value)
            *value++ = '\0';
        uint64_t ns = time ? g_ascii_strtoull(time, NULL, 10) : 0;
        if (!write_flow_word(script, *word, value, ns))
            write_word_with_value(script, *word, value ? value : "", ns);
    }
    flush_trace(script, 0);
}

Scenario *scenario_new(const char *code, const char *words)
{
    Scenario *scenario = g_new0(Scenario, 1);
    scenario->folder = g_dir_make_tmp("ptview-XXXXXX", NULL);
    scenario->addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    scenario->labels = g_hash_table_new(NULL, NULL);
    bool is_generated = g_str_has_prefix(code, GENERATED);
    g_auto(GStrv) parts = g_strsplit(code + (is_generated ? strlen(GENERATED) : 0), "kernel;", 2);
    g_autofree char *program =
        assemble(scenario, is_generated ? "jitted-7-1.so" : "program", parts[0], USER_BASE);
    g_autofree char *kernel =
        parts[1] && *parts[1] ? assemble(scenario, "vmlinux", parts[1], KERNEL_BASE) : NULL;

    g_autoptr(PerfBuilder) perf = perf_builder_new();
    perf_builder_pt_event(perf, CONFIG_TSC_MTC_CYC, false);
    g_array_index(perf->attrs, struct perf_event_attr, 0).exclude_kernel = !parts[1];
    perf_builder_at(perf, 0, 0, PID, PID);
    perf_builder_record(perf, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
                        WORDS(PAIR(PID, PID), USER_BASE, CODE_SIZE, CODE_OFFSET), program);
    perf_builder_record(perf, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
                        WORDS(PAIR(-1, 0), KERNEL_BASE, CODE_SIZE, KERNEL_BASE), "[kernel.kallsyms]_text");
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    bool is_per_cpu = strstr(words, "in:") || strstr(words, "out:");
    write_words(&(Script){scenario, perf, {bytes, 0}, .cpu = is_per_cpu ? 0 : NO_ID, .mode = ptem_64bit},
                words);

    g_autofree char *path = g_build_filename(scenario->folder, "perf.data", NULL);
    g_autoptr(GBytes) file = perf_builder_file(perf);
    g_assert_true(g_file_set_contents_full(path, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file),
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(GError) error = NULL;
    scenario->session =
        session_open(path, &(SessionOptions){.image.binaries = (char *[]){kernel, NULL}}, &error);
    g_assert_no_error(error);
    scenario->session->trace->config.nominal_ratio = 10;
    scenario->session->trace->config.address_filter = scenario->filter;
    return scenario;
}

void scenario_free(Scenario *scenario)
{
    if (!scenario)
        return;
    session_free(scenario->session);
    g_free(specimen_run("rm -r %s", scenario->folder));
    g_free(scenario->folder);
    g_free(scenario->filter);
    g_hash_table_unref(scenario->labels);
    g_hash_table_unref(scenario->addresses);
    g_free(scenario);
}

typedef struct {
    const Scenario *scenario;
    unsigned show;
    GString *text, *stack;
    uint32_t thread;
    uint64_t time;
} Narrator;

static void tell_stack(Narrator *narrator, const Span *span, const Run *run)
{
    g_autoptr(GArray) frames =
        frames_of_stack(narrator->scenario->session->image, span->tree, run->context, NO_PLACE);
    g_autoptr(GString) stack = g_string_new(NULL);
    for (guint i = 0; i < frames->len; i++) {
        const Frame *frame = &g_array_index(frames, Frame, i);
        bool is_uncertain =
            !(frame->marks & MARK_GAP) && span->tree->contexts[frame->context].depth <= run->uncertain_depth;
        g_string_append_printf(stack, "%s%s%s%s", i ? ";" : "", frame->marks & MARK_TAIL_CALL ? "~" : "",
                               frame->name, is_uncertain ? "?" : "");
    }
    if (!g_string_equal(stack, narrator->stack))
        g_string_append_printf(narrator->text, "[%s] ", g_string_assign(narrator->stack, stack->str)->str);
}

static const char *label_at(const Narrator *narrator, uint64_t address)
{
    return g_hash_table_lookup(narrator->scenario->labels, GSIZE_TO_POINTER(address));
}

static void tell_run(Narrator *narrator, const Span *span, const Run *run)
{
    static const char *const events[] = {[RUN_INTERRUPT] = "interrupt",
                                         [RUN_TRANSACTION_BEGIN] = "begin",
                                         [RUN_TRANSACTION_COMMIT] = "commit",
                                         [RUN_TRANSACTION_ABORT] = "abort"};
    if (narrator->show & SHOW_TIMES && run->time != narrator->time)
        g_string_append_printf(narrator->text, "@%" PRIu64 " ", narrator->time = run->time);
    if (narrator->show & SHOW_STACKS && run->kind == RUN_CODE)
        tell_stack(narrator, span, run);
    uint64_t address = run->address;
    for (unsigned i = 0; i < run->instructions; address += run->lengths[i++])
        if (label_at(narrator, address))
            g_string_append_printf(narrator->text, "%s ", label_at(narrator, address));
    if (run->kind == RUN_PTWRITE)
        g_string_append_printf(narrator->text, "<%" PRIu64 "> ", run->value);
    else if (run->kind != RUN_CODE && !run->goes_on)
        g_string_append_printf(narrator->text, "<%s> ",
                               run->kind == RUN_GAP ? gap_cause_name(run->cause) : events[run->kind]);
}

static bool tell_slice(void *data, const Slice *slice)
{
    Narrator *narrator = data;
    const Span *span = slice->span;
    int32_t tid = schedule_thread(narrator->scenario->session->schedule, span->thread)->tid;
    if (narrator->show & SHOW_THREADS && span->thread != narrator->thread) {
        g_string_append_printf(narrator->text, tid == NO_ID ? "-: " : "%d: ", tid);
        g_string_truncate(narrator->stack, 0);
    }
    narrator->thread = span->thread;
    for (size_t i = slice->first_run; i < slice->end_run; i++)
        tell_run(narrator, span, &span->runs[i]);
    return true;
}

void assert_flow(const char *code, const char *words, unsigned show, const char *expected)
{
    g_autoptr(Scenario) scenario = scenario_new(code, words);
    g_autoptr(Selection) everything = selection_new();
    // The lazy walk searches for spans and the other reads them from the history, so both are held to it.
    for (int needs_stacks = (show & SHOW_STACKS) != 0; needs_stacks < 2; needs_stacks++) {
        g_autoptr(GString) text = g_string_new(NULL), stack = g_string_new(NULL);
        Narrator narrator = {scenario, show, text, stack, .thread = NO_INDEX};
        Walk walk = {.needs_stacks = needs_stacks, .visit = tell_slice, .data = &narrator};
        g_assert_true(walk_flow(scenario->session, everything, &walk, NULL, NULL));
        if (!g_str_equal(g_strchomp(text->str), expected))
            g_test_fail_printf("\npackets:  %s\nexpected: %s\ngot:      %s", words, expected, text->str);
    }
}

static void *tag_every_call(void *data, G_GNUC_UNUSED Place function)
{
    return data;
}

void scenario_follow_calls(const Scenario *scenario, CallWatcher watcher)
{
    g_autoptr(Selection) everything = selection_new();
    g_autoptr(Notes) notes = notes_new();
    watcher.tag = tag_every_call;
    g_assert_true(calls_follow(scenario->session, everything, &watcher, notes, NULL, NULL));
}
