// Writes PT packets with libipt's encoder, compressing addresses as a CPU does.
#pragma once

#include <glib.h>
#include <intel-pt.h>
#include <stdbool.h>

typedef struct {
    GByteArray *bytes;
    uint64_t last_ip;
} PtWriter;

void pt_write(PtWriter *writer, struct pt_packet packet);
void pt_write_bare(PtWriter *writer, enum pt_packet_type type);
// An address of 0 is suppressed.
void pt_write_ip(PtWriter *writer, enum pt_packet_type type, uint64_t ip);
void pt_write_tnt(PtWriter *writer, uint64_t bits, unsigned count);
void pt_write_mode(PtWriter *writer, enum pt_exec_mode mode);
void pt_write_tsc(PtWriter *writer, uint64_t tsc);
