#include "decode/pt/errata.h"

#include <string.h>

#define FAMILY_CORE 6
#define FAMILY_DIAMOND_RAPIDS 19

struct pt_errata errata_of(CpuModel cpu)
{
    struct pt_cpu intel = {
        .vendor = pcv_intel, .family = cpu.family, .model = cpu.model, .stepping = cpu.stepping};
    struct pt_errata errata = {0};
    if (cpu.known && pt_cpu_errata(&errata, &intel) >= 0)
        return errata;

    // A model that libipt does not know is newer than libipt, and every core since Skylake has SKD022.
    return (struct pt_errata){.bdm64 = 1, .skd022 = cpu.known};
}

bool errata_has_skz84(CpuModel cpu)
{
    // The Xeons from Skylake to Granite Rapids.
    static const uint8_t models[] = {0x55, 0x6a, 0x6c, 0x8f, 0xcf, 0xad, 0xae};
    if (!cpu.known || cpu.family == FAMILY_DIAMOND_RAPIDS)
        return true;
    return cpu.family == FAMILY_CORE && memchr(models, cpu.model, sizeof models);
}
