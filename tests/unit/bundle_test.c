#include "decode/input/open/open.h"
#include "tests/support/perf_builder.h"
#include "tests/support/recording_checks.h"
#include "tests/support/specimen.h"

// The descriptions here are written with single quotes.
#define KIND "'type':'intel-pt','cpuInfo':{'vendor':'GenuineIntel','family':6,'model':79,'stepping':1},"
#define CLOCK "'tscPerfZeroConversion':{'timeMult':3,'timeShift':1,'timeZero':18446744073709551000},"
#define CPUS "'cpus':[{'id':5,'iptTrace':'a.pt','contextSwitchTrace':'switches'}]"
#define PROCESS(thread, module) "'processes':[{'pid':7,'threads':[{" thread "}],'modules':[" module "]}]"
#define TRACED "'tid':8,'iptTrace':'a.pt'"

static Recording *open_bundle(Scene *scene, const char *description, GError **error)
{
    static const uint64_t switches[] = {
        PAIR(PERF_RECORD_SWITCH_CPU_WIDE, 32 << 16),
        PAIR(0, 0),
        PAIR(7, 8),
        1000, //
        PAIR(PERF_RECORD_LOST, 24 << 16),
        1,
        9, //
        PAIR(PERF_RECORD_SWITCH_CPU_WIDE, 32 << 16 | PERF_RECORD_MISC_SWITCH_OUT),
        PAIR(0, 0),
        PAIR(7, 8),
        2000,
    };
    g_autofree char *json = g_strdelimit(g_strdup(description), "'", '"');
    scene_write(scene, "trace.json", json, -1);
    scene_write(scene, "a.pt", "trace", -1);
    scene_write(scene, "switches", (const char *)switches, sizeof switches);
    return recording_open(scene->folder, error);
}

static void test_per_thread(void)
{
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(Recording) recording = open_bundle(
        scene,
        "{" KIND "'cpus':null," PROCESS(
            TRACED,
            "{'systemPath':'/bin/a','file':'m/a','loadAddress':'0xffff800000000001','uuid':'0102-0304-05'},"
            "{'systemPath':'/bin/b','loadAddress':18446744073709551001,'uuid':'01020304'},"
            "{'systemPath':'c','file':null,'loadAddress':4096.0}") "}",
        NULL);
    const PtStream *stream = &g_array_index(recording->streams, PtStream, 0);
    g_assert_true(stream->pid == 7 && stream->tid == 8 && stream->cpu == NO_ID && stream->size == 5);
    g_assert_true(recording->pt.cpu.known && recording->pt.cpu.model == 79 && recording->files->len == 2);

    const TaskChange *maps = &g_array_index(recording->changes, TaskChange, 0);
    g_assert_true(maps[0].is_whole_module && maps[0].pid == 7 && maps[0].start == 0xffff800000000001);
    g_assert_true(maps[0].build_id.size == 5 && maps[0].build_id.bytes[4] == 5);
    g_assert_cmpstr(maps[0].copy, ==, scene_path(scene, "m/a"));
    g_assert_true(maps[1].start == UINT64_C(18446744073709551001) && !maps[1].copy &&
                  maps[1].build_id.size == 0);
    g_assert_cmpuint(maps[2].start, ==, 4096);
    g_assert_cmpstr(maps[2].copy, ==, scene_path(scene, "c"));
}

static void test_per_cpu(void)
{
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(Recording) recording =
        open_bundle(scene, "{" KIND CLOCK CPUS "," PROCESS("'tid':8", "") "}", NULL);
    g_assert_cmpint(g_array_index(recording->streams, PtStream, 0).cpu, ==, 5);
    g_assert_cmpuint(tsc_to_ns(&recording->pt.clock, 1000), ==, 1500 - 616);
    g_assert_cmpuint(recording->switches->len, ==, 2);
    const Switch *out = &g_array_index(recording->switches, Switch, 1);
    g_assert_true(out->kind == SWITCH_OUT && out->cpu == 5 && out->pid == 7 && out->tid == 8 &&
                  out->time == 2000);
    g_assert_cmpuint(note_count(recording, "records lost"), ==, 9);
}

static void test_kernel(void)
{
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(Recording) recording =
        open_bundle(scene, "{" KIND CLOCK CPUS ",'kernel':{'file':'vmlinux'}}", NULL);
    const TaskChange *map = &g_array_index(recording->changes, TaskChange, 0);
    g_assert_true(map->is_kernel && map->start == 0xffffffff81000000 && recording->pt.traces_kernel);
}

static void test_early_keys(void)
{
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(Recording) recording =
        open_bundle(scene,
                    "\xef\xbb\xbf\r\n// "
                    "saved\r\n{'trace':{'type':'intel-pt','pt_cpu':{'vendor':'intel','family':6,'model':79,"
                    "'stepping':1}}," PROCESS("'tid':'8','traceFile':'a.pt'", "") "}\r\n",
                    NULL);
    g_assert_true(recording->pt.cpu.known && recording->streams->len == 1);
}

static void test_errors_name_the_path(void)
{
    static const char *const cases[][2] = {
        {"{'name':1}", "type: missing"},
        {"{'type':'etm'}", "type: only"},
        {"{'type':'intel-pt','cpuInfo':{'vendor':'x'}}", "cpuInfo.family: missing"},
        {"{" KIND "'processes':[1]}", "processes[0]: expected an object"},
        {"{" KIND "'processes':{}}", "processes: expected an array"},
        {"{" KIND "'processes':[]}", "processes: no thread"},
        {"{" KIND PROCESS("'tid':-8", "") "}", "processes[0].threads[0].tid: expected an integer"},
        {"{" KIND PROCESS(TRACED "},{" TRACED, "") "}",
         "processes[0].threads[1]: thread 8 has a trace already"},
        {"{" KIND PROCESS("'tid':8,'iptTrace':'b.pt'", "") "}", "processes[0].threads[0].iptTrace: /"},
        {"{" KIND PROCESS(TRACED, "{'systemPath':'a','loadAddress':18446744073709551616}") "}",
         "[0].loadAddress: "},
        {"{" KIND PROCESS(TRACED, "{'systemPath':'a','loadAddress':4e18}") "}", "modules[0].loadAddress: "},
        {"{" KIND PROCESS(TRACED, "{'systemPath':'a','loadAddress':0,'uuid':'xyz'}") "}",
         "modules[0].uuid: "},
        {"{" KIND CPUS "}", "tscPerfZeroConversion: missing"},
        {"{" KIND CLOCK CPUS "," PROCESS(TRACED, "") "}",
         "threads[0].iptTrace: a thread has no trace of its own"},
        {"{" KIND "'kernel':{'file':'vmlinux'}}", "kernel: a kernel trace needs"},
        {"{\n'type' 1}", "line 2: not valid JSON"},
        {"{}\n\n{}", "line 3: not valid JSON"},
        {"{" KIND, "truncated"},
    };
    g_autoptr(Scene) scene = scene_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(open_bundle(scene, cases[i][0], &error));
        if (!strstr(error->message, "trace.json: ") || !strstr(error->message, cases[i][1]))
            g_error("'%s' lacks '%s'", error->message, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/bundle/per-thread", test_per_thread);
    g_test_add_func("/bundle/per-cpu", test_per_cpu);
    g_test_add_func("/bundle/kernel", test_kernel);
    g_test_add_func("/bundle/early-keys", test_early_keys);
    g_test_add_func("/bundle/errors-name-the-path", test_errors_name_the_path);
    return g_test_run();
}
