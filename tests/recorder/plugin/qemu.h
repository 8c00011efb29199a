// What the recorder uses of version 1 of qemu's plugin interface, for which Debian ships no header.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QEMU_EXPORT __attribute__((visibility("default")))
#define QEMU_SYSCALL_RESTARTS (-512) // a result: the call was not made, as a signal came first
#define QEMU_NO_REGISTERS 0
#define QEMU_NO_ACCESSES 0
#define QEMU_LOADS_AND_STORES 3

typedef struct QemuBlock QemuBlock;
typedef struct QemuInstruction QemuInstruction;

typedef void QemuOnTranslate(uint64_t plugin, QemuBlock *block);
typedef void QemuOnExecute(unsigned cpu, void *data);
typedef void QemuOnAccess(unsigned cpu, uint32_t kind, uint64_t address, void *data);
typedef void QemuOnSyscall(uint64_t plugin, unsigned cpu, int64_t number, uint64_t a1, uint64_t a2,
                           uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8);
typedef void QemuOnSyscallReturn(uint64_t plugin, unsigned cpu, int64_t number, int64_t result);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, QemuOnTranslate *callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, QemuOnSyscall *callback);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, QemuOnSyscallReturn *callback);
void qemu_plugin_register_vcpu_insn_exec_cb(QemuInstruction *instruction, QemuOnExecute *callback, int flags,
                                            void *data);
void qemu_plugin_register_vcpu_mem_cb(QemuInstruction *instruction, QemuOnAccess *callback, int flags,
                                      int accesses, void *data);

size_t qemu_plugin_tb_n_insns(const QemuBlock *block);
QemuInstruction *qemu_plugin_tb_get_insn(const QemuBlock *block, size_t index);
const void *qemu_plugin_insn_data(const QemuInstruction *instruction);
size_t qemu_plugin_insn_size(const QemuInstruction *instruction);
uint64_t qemu_plugin_insn_vaddr(const QemuInstruction *instruction);
bool qemu_plugin_mem_is_store(uint32_t kind);
uint64_t qemu_plugin_start_code(void);

QEMU_EXPORT extern int qemu_plugin_version;
QEMU_EXPORT int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv);
