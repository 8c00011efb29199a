#include "decode/pt/errata.h"

struct pt_errata errata_of(CpuModel cpu)
{
    struct pt_cpu intel = {
        .vendor = pcv_intel, .family = cpu.family, .model = cpu.model, .stepping = cpu.stepping};
    struct pt_errata errata = {0};
    if (!cpu.known || pt_cpu_errata(&errata, &intel) < 0)
        return (struct pt_errata){.bdm64 = 1};
    return errata;
}
