// A plugin for qemu-x86_64 that logs what a program runs: qemu-x86_64 -plugin plugin.so,folder=DIR PROGRAM
#include "tests/recorder/plugin/mappings.h"
#include "tests/recorder/plugin/qemu.h"
#include "tests/recorder/plugin/signal_frame.h"
#include "tests/recorder/plugin/syscalls.h"
#include "tests/recorder/plugin/timer.h"
#include "tests/recorder/plugin/writer.h"

#include <err.h>
#include <glib.h>
#include <string.h>

typedef struct {
    uint64_t address;
    uint32_t id;
    InstructionClass class;
    bool is_first;
    Handling handling;
} Translated;

int qemu_plugin_version = 1;

static _Thread_local const Translated *last_begun;

static bool is_prefix(uint8_t byte)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3};
    return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof legacy);
}

static InstructionClass classify(const uint8_t *code, size_t size)
{
    for (; size > 1 && is_prefix(*code); size--)
        code++;
    uint8_t opcode = code[0], next = size > 1 ? code[1] : 0;
    if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0 || (opcode == 0x0f && (next & 0xf0) == 0x80))
        return CLASS_CONDITIONAL;
    if (opcode == 0xe9 || opcode == 0xeb)
        return CLASS_JUMP;
    if (opcode == 0xe8)
        return CLASS_CALL;
    if (opcode == 0xc2 || opcode == 0xc3)
        return CLASS_RETURN;
    if (opcode == 0xff && (next >> 3 & 7) == 2)
        return CLASS_INDIRECT_CALL;
    if (opcode == 0xff && (next >> 3 & 7) == 4)
        return CLASS_INDIRECT_JUMP;
    return opcode == 0x0f && next == 0x05 ? CLASS_SYSCALL : CLASS_PLAIN;
}

// Watching every instruction shows where a block was left early: at a fault, or at the end of a page.
static void on_instruction(G_GNUC_UNUSED unsigned cpu, void *data)
{
    last_begun = data;
    writer_begin_instruction(last_begun->id);
    timer_count_instruction();
}

// qemu starts a `rep` instruction anew for each round, and some atomic ones twice. They count once.
// It does not report signals, so a handler's first block stands for one: programs must not call handlers.
static void on_block(unsigned cpu, void *data)
{
    const Translated *first = data;
    bool is_repeat = last_begun && last_begun->class == CLASS_PLAIN && last_begun->address == first->address;
    if (first->handling != HANDLES_NOTHING) {
        writer_end_block(first->handling != HANDLES_FAULT);
        writer_add_event(EVENT_SIGNAL, 0, NULL);
        signal_frame_expect();
    } else if (!is_repeat || !last_begun->is_first) {
        writer_end_block(!is_repeat);
    }
    on_instruction(cpu, data);
}

// The return address is what a call first stores, or a return first loads. qemu goes on to report accesses
// that are not the instruction's, such as those of a signal's delivery.
static void on_access(G_GNUC_UNUSED unsigned cpu, uint32_t kind, uint64_t address, void *data)
{
    if (data == last_begun && qemu_plugin_mem_is_store(kind) == (last_begun->class != CLASS_RETURN)) {
        writer_note_slot(address);
        signal_frame_note_slot(address);
    }
}

static void watch(QemuInstruction *instruction, Translated *translated)
{
    qemu_plugin_register_vcpu_insn_exec_cb(instruction, translated->is_first ? on_block : on_instruction,
                                           QEMU_NO_REGISTERS, translated);

    // qemu 7.2 leaves a return's list of memory callbacks installed after the return, and frees the list when
    // the first new thread makes it flush its translations. An atomic instruction without a list of its own
    // would then walk the freed one and abort. So every instruction gets a list, if only for no accesses.
    InstructionClass class = translated->class;
    bool has_slot = class == CLASS_CALL || class == CLASS_INDIRECT_CALL || class == CLASS_RETURN;
    qemu_plugin_register_vcpu_mem_cb(instruction, on_access, QEMU_NO_REGISTERS,
                                     has_slot ? QEMU_LOADS_AND_STORES : QEMU_NO_ACCESSES, translated);
}

static void on_translate(G_GNUC_UNUSED uint64_t plugin, QemuBlock *block)
{
    static bool started;
    uint64_t address = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(block, 0));
    if (!started)
        mappings_start(qemu_plugin_start_code(), address);
    started = true;

    size_t count = qemu_plugin_tb_n_insns(block);
    uint32_t mapping = mappings_find(address);
    g_autofree LogInstruction *logged = g_new(LogInstruction, count);
    for (size_t i = 0; i < count; i++) {
        const QemuInstruction *instruction = qemu_plugin_tb_get_insn(block, i);
        size_t size = qemu_plugin_insn_size(instruction);
        logged[i] = (LogInstruction){qemu_plugin_insn_vaddr(instruction), mapping, (uint16_t)i, (uint8_t)size,
                                     (uint8_t)classify(qemu_plugin_insn_data(instruction), size)};
    }
    Handling handling = syscalls_handling_at(address);
    uint32_t first = writer_add_instructions(logged, count);
    Translated *translated = g_new(Translated, count); // in use until the process ends
    for (uint32_t i = 0; i < count; i++) {
        translated[i] = (Translated){logged[i].address, first + i, logged[i].class, i == 0, handling};
        watch(qemu_plugin_tb_get_insn(block, i), &translated[i]);
    }
}

int qemu_plugin_install(uint64_t plugin, G_GNUC_UNUSED const void *info, int argc, char **argv)
{
    if (argc != 1 || !g_str_has_prefix(argv[0], "folder="))
        errx(2, "the plugin takes one argument, folder=DIR");
    writer_open(argv[0] + strlen("folder="));
    syscalls_start(argv[0]);
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translate);
    qemu_plugin_register_vcpu_syscall_cb(plugin, syscalls_enter);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, syscalls_return);
    return 0;
}
