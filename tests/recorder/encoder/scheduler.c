#include "tests/recorder/encoder/scheduler.h"

#include "tests/recorder/encoder/clock.h"
#include "tests/recorder/encoder/kernel.h"
#include "tests/recorder/encoder/options.h"
#include "tests/recorder/encoder/output.h"
#include "tests/recorder/encoder/sideband.h"

// A switch: the out record, tracing resumes, the in record, user code.
#define RESUME_TICKS 100
#define IN_RECORD_TICKS 1100
#define USER_CODE_TICKS 1000
#define OUT_RECORD_TICKS 800
#define LEAST_AWAY_TICKS 2200

typedef struct {
    Origin last; // the task that ran last, and when it stopped. Its out record waits for the next one.
    bool preempted, exited;
    Tracer *tracer;
} Cpu;

static Origin idle_task(int32_t cpu, uint64_t time)
{
    return (Origin){.cpu = cpu, .time = time};
}

// `next.time` is that of its in record. Records that are bound to a task end when it exits.
static void switch_to(Cpu *cpu, Origin next)
{
    if (!cpu->exited || options.switches == SWITCHES_CPU_WIDE)
        sideband_switch_out(cpu->last, next, cpu->preempted);
    sideband_switch_in(next, cpu->last);
    *cpu = (Cpu){.last = next, .tracer = cpu->tracer};
}

static void idle_until(Cpu *cpus, uint64_t time)
{
    for (int32_t i = 0; i < options.cpus; i++)
        if (cpus[i].last.tid != 0 && cpus[i].last.time + IN_RECORD_TICKS < time)
            switch_to(&cpus[i], idle_task(i, cpus[i].last.time + IN_RECORD_TICKS));
}

// Any idle CPU, or else the first to fall free.
static Cpu *choose_cpu(Cpu *cpus)
{
    int32_t start = g_random_int_range(0, options.cpus);
    Cpu *best = &cpus[start];
    for (int32_t i = 0; i < options.cpus && best->last.tid != 0; i++) {
        Cpu *cpu = &cpus[(start + i) % options.cpus];
        if (cpu->last.tid == 0 || cpu->last.time < best->last.time)
            best = cpu;
    }
    return best;
}

static void switch_in(Cpu *cpu, Task *task)
{
    if (cpu->last.tid == 0)
        cpu->last.time = task->ready_time;
    task->now.cpu = cpu->last.cpu;
    task->now.time = MAX(cpu->last.time, task->ready_time) + RESUME_TICKS;
    if (cpu->tracer)
        task->tracer = cpu->tracer;
    if (task->tracer)
        tracer_switch_in(task->tracer, task->now);
    task->now.time += IN_RECORD_TICKS;
    switch_to(cpu, task->now);
}

static void switch_out(Cpu *cpu, Task *task)
{
    cpu->exited = task->state == TASK_GONE;
    if (!cpu->exited)
        task->now.time += OUT_RECORD_TICKS;
    if (task->tracer)
        tracer_switch_out(task->tracer, task->now);
    cpu->last = task->now;
    task->ready_time = MAX(task->ready_time, task->now.time + LEAST_AWAY_TICKS);
}

static void run_execution(Cpu *cpu, Task *task, FILE *table)
{
    switch_in(cpu, task);
    uint64_t start = task->now.time, instructions = task->instructions;
    task->now.time += USER_CODE_TICKS;
    cpu->preempted = kernel_run_task(task);
    switch_out(cpu, task);
    task->executions++;
    fprintf(table, "[%d, %d, %d, %lu, %lu, %lu]\n", task->now.cpu, task->now.pid, task->now.tid,
            clock_nanoseconds(start), clock_nanoseconds(task->now.time), task->instructions - instructions);
}

void scheduler_run(void)
{
    g_autofree Cpu *cpus = g_new0(Cpu, (size_t)options.cpus);
    for (int32_t i = 0; i < options.cpus; i++) {
        cpus[i].last = idle_task(i, CLOCK_START);
        if (options.trace == TRACE_CPU || options.trace == TRACE_SYSTEM)
            cpus[i].tracer = tracer_new(-1, i);
    }
    FILE *table = output_open("executions.jsonl");
    for (Task *task; (task = kernel_next_task());) {
        idle_until(cpus, task->ready_time);
        perf_file_settle(task->ready_time - IN_RECORD_TICKS);
        run_execution(choose_cpu(cpus), task, table);
    }
    output_close(table);
    idle_until(cpus, UINT64_MAX);
    for (int32_t i = 0; i < options.cpus; i++)
        tracer_free(cpus[i].tracer);
}
