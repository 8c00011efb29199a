// Recognises code that changes to another stack, as longjmp and the switches of coroutines do. A trace does
// not contain the stack pointer, so the code is the only evidence.
#pragma once

#include "decode/x86/instruction.h"

// Whether the return or indirect jump that lies `offset` bytes into this 64-bit code runs on a stack pointer
// that was loaded from elsewhere. The code must begin at an instruction, best at the start of a function.
bool stack_pointer_is_replaced(InstructionReader *reader, const uint8_t *code, size_t offset, bool is_return);

// Whether the function with this 64-bit code stores its stack pointer and then loads another, and so parks
// its caller. setjmp only stores, and longjmp only loads.
bool stack_pointer_is_swapped(InstructionReader *reader, const uint8_t *code, size_t size);

#define LONGEST_EPILOGUE_START 3 // bytes

// Whether the `offset` bytes at `code`, at least one, are the start of an epilogue.
// stack_pointer_is_replaced() must see such bytes, or it takes the rest of the epilogue for a switch.
bool stack_pointer_is_in_epilogue(const uint8_t *code, size_t offset);
