// An address as text has it: "4005c8", "0x4005c8 (/opt/shop)", or with its binary's build id,
// "b9d0fd70:0x4005c8".
#pragma once

#include "decode/input/text.h"

typedef struct {
    uint64_t number;
    Bytes label;    // what follows it: any symbol, and "(FILE)"
    Bytes build_id; // hex digits; empty for none
} PrintedAddress;

// Turns a printed address into a run-time one, or only takes note of it.
typedef struct {
    uint64_t (*visit)(PrintedAddress address, void *context);
    void *context;
} AddressVisitor;

// Steps over "BUILD_ID:" before a number, and gives the id's digits. Empty if no such thing comes next.
static inline Bytes address_take_build_id(Bytes *text)
{
    enum {
        FEWEST_DIGITS = 4 // a register, as in "AX:0x10", is shorter
    };
    Bytes id = *text, rest = *text;
    while (bytes_left(&rest) > 0 && g_ascii_isxdigit(*rest.at))
        rest.at++;
    id.end = rest.at;
    if (bytes_left(&id) < FEWEST_DIGITS || !text_accept(&rest, ":") || bytes_left(&rest) == 0 ||
        !g_ascii_isxdigit(*rest.at))
        return bytes_of(NULL, 0);

    *text = rest;
    return id;
}

// Whether the whole word is an address.
static inline bool address_read_word(Bytes word, PrintedAddress *address)
{
    Bytes rest = word;
    *address = (PrintedAddress){.label = bytes_of(NULL, 0), .build_id = bytes_of(NULL, 0)};
    if (text_hex(&rest, &address->number) && bytes_left(&rest) == 0)
        return true;

    address->build_id = address_take_build_id(&word);
    return bytes_left(&address->build_id) > 0 && text_hex(&word, &address->number) && bytes_left(&word) == 0;
}
