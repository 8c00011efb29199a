#include "decode/x86/prologue.h"

#include <string.h>

static bool saves_frame_pointer(const uint8_t *code, size_t length)
{
    static const uint8_t push = 0x55;                        // push rbp
    static const uint8_t store[] = {0x48, 0x89, 0x6c, 0x24}; // mov [rsp + BYTE], rbp
    return code[0] == push || (length > sizeof store && memcmp(code, store, sizeof store) == 0);
}

bool prologue_saves_frame_pointer(const uint8_t *code, const uint8_t *lengths, size_t count)
{
    for (size_t i = 0; i < count; code += lengths[i++])
        if (saves_frame_pointer(code, lengths[i]))
            return true;
    return false;
}
