#include "tests/support/pt_writer.h"

void pt_write(PtWriter *writer, struct pt_packet packet)
{
    uint8_t buffer[32];
    struct pt_config config = {.size = sizeof config, .begin = buffer, .end = buffer + sizeof buffer};
    struct pt_encoder *encoder = pt_alloc_encoder(&config);
    int size = pt_enc_next(encoder, &packet);
    pt_free_encoder(encoder);
    g_assert_cmpint(size, >, 0);
    g_byte_array_append(writer->bytes, buffer, (guint)size);
}

void pt_write_bare(PtWriter *writer, enum pt_packet_type type)
{
    pt_write(writer, (struct pt_packet){.type = type});
    if (type == ppt_psb)
        writer->last_ip = 0;
}

void pt_write_ip(PtWriter *writer, enum pt_packet_type type, uint64_t ip)
{
    uint64_t changed = ip ^ writer->last_ip;
    enum pt_ip_compression compression = ip == 0                             ? pt_ipc_suppressed
                                         : changed >> 16 == 0                ? pt_ipc_update_16
                                         : changed >> 32 == 0                ? pt_ipc_update_32
                                         : ip % 3 == 0                       ? pt_ipc_full
                                         : ip % 3 == 1 && changed >> 48 == 0 ? pt_ipc_update_48
                                                                             : pt_ipc_sext_48;
    pt_write(writer, (struct pt_packet){.type = type, .payload.ip = {compression, ip}});
    writer->last_ip = ip ? ip : writer->last_ip;
}

void pt_write_tnt(PtWriter *writer, uint64_t bits, unsigned count)
{
    if (count > 0)
        pt_write(writer, (struct pt_packet){.type = count > 6 ? ppt_tnt_64 : ppt_tnt_8,
                                            .payload.tnt = {(uint8_t)count, bits}});
}

void pt_write_mode(PtWriter *writer, enum pt_exec_mode mode)
{
    pt_write(writer, (struct pt_packet){.type = ppt_mode,
                                        .payload.mode = {pt_mol_exec, .bits.exec = pt_set_exec_mode(mode)}});
}

void pt_write_tsc(PtWriter *writer, uint64_t tsc)
{
    pt_write(writer, (struct pt_packet){.type = ppt_tsc, .payload.tsc.tsc = tsc});
}
