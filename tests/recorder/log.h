// The files in which the plugin tells the encoder about a run. All lie in one folder:
//   instructions  a LogInstruction for each instruction that qemu translated; its index is its id
//   mappings      a LogMapping for each stretch of code that was mapped, likewise
//   thread-TID    a LogHeader, then words; `first-thread` is a link to the one that started the run
#pragma once

#include <stdint.h>

typedef enum {
    CLASS_PLAIN,
    CLASS_CONDITIONAL,
    CLASS_JUMP,
    CLASS_INDIRECT_JUMP,
    CLASS_CALL,
    CLASS_INDIRECT_CALL,
    CLASS_RETURN,
    CLASS_SYSCALL,
} InstructionClass;

typedef struct {
    uint64_t address;
    uint32_t mapping;
    uint16_t index; // in its block, whose instructions have consecutive ids
    uint8_t length;
    uint8_t class; // InstructionClass
} LogInstruction;

typedef struct {
    uint64_t address, file_offset; // of some byte of its code
    uint32_t is_program;
    uint32_t place; // libraries that are loaded at the same time have different places
    char path[1000];
} LogMapping;

typedef struct {
    uint64_t words;
    uint32_t pending; // the id of an instruction that has begun and is not in the words yet, or 0
    uint32_t unused;
} LogHeader;

// A word is an id with flags. It says that the instruction's block ran from its start up to there.
#define WORD_ID ((UINT32_C(1) << 29) - 1)
#define WORD_UNFINISHED (UINT32_C(1) << 29) // the instruction itself began but did not complete
#define WORD_SLOT (UINT32_C(1) << 30)       // two words follow: where the call or return had its address
#define WORD_EVENT (UINT32_C(1) << 31)      // no id; a LogEvent follows

typedef enum {
    EVENT_EXEC,          // `name` is the program's
    EVENT_RENAME,        // to `name`
    EVENT_MAP,           // `value` is the mapping's id
    EVENT_THREAD,        // started the thread whose tid is `value`
    EVENT_FORK,          // started the process whose pid is `value`
    EVENT_SIGNAL,        // a handler comes next
    EVENT_SIGNAL_RETURN, // `value` is where the signal came, if the handler sent the thread elsewhere; else 0
    EVENT_SLEEP,         // for `value` nanoseconds
    EVENT_WAKE,          // may have woken others; `value` numbers the wake-ups of the run, from 1
    EVENT_WAIT,          // was blocked until wake-up `value`
    EVENT_EXIT,          // of this thread alone
} LogEventKind;

typedef struct {
    uint64_t kind; // LogEventKind
    uint64_t value;
    char name[16];
} LogEvent;
