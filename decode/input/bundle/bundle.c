#include "decode/input/bundle/bundle.h"

#include "decode/input/bundle/json_node.h"
#include "decode/input/perf/sideband.h"
#include "decode/input/pt_stream.h"
#include "decode/input/text.h"

#define DEFAULT_KERNEL_ADDRESS UINT64_C(0xffffffff81000000)
#define CHECKSUM_SIZE 4

typedef struct {
    Recording *recording;
    GHashTable *buffers; // the int32_t id of each CPU or thread that has a trace
    bool is_per_cpu;
} Bundle;

static int32_t read_id(JsonNode node)
{
    return (int32_t)json_node_number(&node, INT32_MAX);
}

static const char *read_path(const Bundle *bundle, const JsonNode *node)
{
    const char *name = json_node_string(node), *directory = bundle->recording->folder;
    bool is_relative = directory && !g_path_is_absolute(name);
    g_autofree char *path = g_build_filename(is_relative ? directory : "", name, NULL);
    return storage_string(bundle->recording, path);
}

static Bytes read_file(const Bundle *bundle, const JsonNode *node)
{
    const char *path = read_path(bundle, node);
    Bytes content = bytes_of(NULL, 0);
    g_autoptr(GError) error = NULL;
    if (!*node->fault && !storage_load(bundle->recording, path, &content, &error))
        json_node_fail(node, "%s", error->message);
    return content;
}

static JsonNode trace_file_of(const JsonNode *owner)
{
    return json_node_member(owner, "iptTrace", "traceBuffer", "traceFile");
}

static void read_buffer(Bundle *bundle, const JsonNode *owner, int32_t cpu, int32_t pid, int32_t tid)
{
    int32_t id = bundle->is_per_cpu ? cpu : tid;
    if (!g_hash_table_add(bundle->buffers, g_memdup2(&id, sizeof id)))
        json_node_fail(owner, "%s %d has a trace already", bundle->is_per_cpu ? "CPU" : "thread", id);

    JsonNode file = trace_file_of(owner);
    Bytes trace = read_file(bundle, &file);
    if (bytes_left(&trace) == 0) {
        notes_count(bundle->recording->notes, 1, "trace files that are empty");
        return;
    }

    g_autoptr(GError) error = NULL;
    PtStream *stream = pt_stream_add(bundle->recording, cpu, pid, tid, &error);
    if (stream)
        pt_stream_append(stream, trace, 0, false);
    else
        json_node_fail(owner, "%s", error->message);
}

// A switch file contains perf's records, each with a trailer of ids and time.
static void read_switches(Recording *recording, Bytes records, int32_t cpu)
{
    while (bytes_left(&records) > 0) {
        PerfRecord record = perf_record_next(&records);
        Bytes fields = record.body;
        bytes_u64(&fields); // the other task, or the event that lost records
        if (record.type == PERF_RECORD_LOST)
            storage_note_lost_records(recording, bytes_u64(&fields));
        if (record.type != PERF_RECORD_SWITCH_CPU_WIDE)
            continue;

        PerfOrigin origin = {.cpu = cpu};
        origin.pid = bytes_i32(&fields);
        origin.tid = bytes_i32(&fields);
        origin.time = bytes_u64(&fields);
        storage_saw_time(recording, origin.time);
        if (fields.failed || !perf_sideband_read_switch(recording, record, origin))
            notes_count(recording->notes, 1, "switch records skipped because they are damaged or cut short");
    }
}

static void read_cpu(Bundle *bundle, const JsonNode *cpu)
{
    int32_t id = read_id(json_node_member(cpu, "id", "coreId"));
    read_buffer(bundle, cpu, id, NO_ID, NO_ID);
    JsonNode switches = json_node_member(cpu, "contextSwitchTrace");
    read_switches(bundle->recording, read_file(bundle, &switches), id);
}

// LLDB writes a build id with dashes. For a file without one it writes a checksum, which is of no use.
static BuildId read_uuid(const JsonNode *uuid)
{
    const char *string = uuid->value ? json_node_string(uuid) : "";
    Bytes text = bytes_of(string, strlen(string));
    BuildId id = text_build_id(&text);
    if (bytes_left(&text) > 0 && id.size < sizeof id.bytes)
        json_node_fail(uuid, "expected pairs of hexadecimal digits");
    return id.size > CHECKSUM_SIZE ? id : (BuildId){0};
}

static void read_module(Bundle *bundle, const JsonNode *module, int32_t pid)
{
    JsonNode system_path = json_node_member(module, "systemPath"), file = json_node_member(module, "file");
    JsonNode address = json_node_member(module, "loadAddress"), uuid = json_node_member(module, "uuid");

    TaskChange map = {.kind = TASK_MAP, .pid = pid, .tid = pid, .is_whole_module = true};
    map.name = storage_string(bundle->recording, json_node_string(&system_path));
    if (file.value || !g_path_is_absolute(map.name))
        map.copy = read_path(bundle, file.value ? &file : &system_path);
    map.start = json_node_number(&address, UINT64_MAX);
    map.build_id = read_uuid(&uuid);
    g_array_append_val(bundle->recording->changes, map);
}

static void read_thread(Bundle *bundle, const JsonNode *thread, int32_t pid)
{
    int32_t tid = read_id(json_node_member(thread, "tid"));
    JsonNode file = trace_file_of(thread);
    if (file.value && bundle->is_per_cpu)
        json_node_fail(&file, "a thread has no trace of its own in a bundle with \"cpus\"");
    else if (file.value)
        read_buffer(bundle, thread, NO_ID, pid, tid);
}

static void read_process(Bundle *bundle, const JsonNode *process)
{
    int32_t pid = read_id(json_node_member(process, "pid"));
    JsonNode threads = json_node_member(process, "threads"), modules = json_node_member(process, "modules");
    for (size_t i = 0; i < json_node_length(&threads); i++) {
        JsonNode thread = json_node_item(&threads, i);
        read_thread(bundle, &thread, pid);
    }
    for (size_t i = 0; i < json_node_length(&modules); i++) {
        JsonNode module = json_node_item(&modules, i);
        read_module(bundle, &module, pid);
    }
}

static void read_kernel(Bundle *bundle, const JsonNode *kernel)
{
    if (!bundle->is_per_cpu)
        json_node_fail(kernel, "a kernel trace needs \"cpus\"");

    JsonNode file = json_node_member(kernel, "file"), address = json_node_member(kernel, "loadAddress");
    TaskChange map = {
        .kind = TASK_MAP, .pid = NO_ID, .tid = NO_ID, .is_kernel = true, .is_whole_module = true};
    map.name = map.copy = read_path(bundle, &file);
    map.start = address.value ? json_node_number(&address, UINT64_MAX) : DEFAULT_KERNEL_ADDRESS;
    g_array_append_val(bundle->recording->changes, map);
    bundle->recording->pt.traces_kernel = true;
}

static uint64_t read_number(const JsonNode *object, const char *key, uint64_t most)
{
    JsonNode member = json_node_member(object, key);
    return json_node_number(&member, most);
}

static TscClock read_clock(const JsonNode *conversion)
{
    TscClock clock;
    clock.multiplier = (uint32_t)read_number(conversion, "timeMult", UINT32_MAX);
    clock.shift = (uint8_t)read_number(conversion, "timeShift", 63);
    clock.zero = read_number(conversion, "timeZero", UINT64_MAX);
    if (clock.multiplier == 0)
        json_node_fail(conversion, "timeMult must not be 0");
    return clock;
}

// Checks the bundle's type and gives its CPU. Early bundles keep both in an object named "trace".
static CpuModel read_type_and_cpu(const JsonNode *root)
{
    JsonNode trace = json_node_member(root, "trace");
    const JsonNode *holder = trace.value ? &trace : root;
    JsonNode type = json_node_member(holder, "type");
    if (!type.value)
        json_node_fail(&type, "missing, so this JSON is not an LLDB trace bundle");
    if (!g_str_equal(json_node_string(&type), "intel-pt"))
        json_node_fail(&type, "only \"intel-pt\" can be decoded");

    JsonNode info = json_node_member(holder, "cpuInfo", "pt_cpu"), vendor = json_node_member(&info, "vendor");
    CpuModel cpu;
    cpu.known = g_strv_contains((const char *[]){"GenuineIntel", "intel", NULL}, json_node_string(&vendor));
    cpu.family = (uint16_t)read_number(&info, "family", UINT16_MAX);
    cpu.model = (uint8_t)read_number(&info, "model", UINT8_MAX);
    cpu.stepping = (uint8_t)read_number(&info, "stepping", UINT8_MAX);
    return cpu;
}

static void read_each(Bundle *bundle, const JsonNode *array, void (*read_one)(Bundle *, const JsonNode *))
{
    for (size_t i = 0; i < json_node_length(array); i++) {
        JsonNode item = json_node_item(array, i);
        read_one(bundle, &item);
    }
}

static void read_description(Recording *recording, const JsonNode *root)
{
    recording->pt.cpu = read_type_and_cpu(root);
    JsonNode cpus = json_node_member(root, "cpus", "cores"), processes = json_node_member(root, "processes");
    JsonNode kernel = json_node_member(root, "kernel"),
             clock = json_node_member(root, "tscPerfZeroConversion");

    g_autoptr(GHashTable) buffers = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
    Bundle bundle = {.recording = recording, .buffers = buffers, .is_per_cpu = json_node_length(&cpus) > 0};
    if (clock.value || bundle.is_per_cpu)
        recording->pt.clock = read_clock(&clock);

    read_each(&bundle, &processes, read_process);
    if (kernel.value)
        read_kernel(&bundle, &kernel);
    read_each(&bundle, &cpus, read_cpu);
    if (g_hash_table_size(buffers) == 0)
        json_node_fail(&processes, "no thread has an \"iptTrace\", and there are no \"cpus\"");
}

bool bundle_read(Recording *recording, Bytes description, GError **error)
{
    recording->format = FORMAT_LLDB_BUNDLE;
    pt_assume_settings(recording);
    g_autoptr(GError) fault = NULL;
    g_auto(JsonNode) root = json_node_parse(description, &fault);
    read_description(recording, &root);
    if (fault)
        return error_fail(error, "%s: %s", recording->path, fault->message);
    return true;
}
