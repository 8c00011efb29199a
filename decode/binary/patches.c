#include "decode/binary/patches.h"

#include <string.h>

// A range in which patches, and the instructions that may reach into them, overlap or touch.
typedef struct {
    uint64_t start, end;
    GArray *patches; // CodePatch, by time
} Site;
ASSERT_SORTED_BY(Site, start);

struct KernelPatches {
    GArray *sites; // Site, by address
};

typedef struct {
    uint64_t start, end;
} Reach;
ASSERT_SORTED_BY(Reach, start);

static Reach reach_of(const CodePatch *patch)
{
    return (Reach){.start = patch->address - (LONGEST_INSTRUCTION - 1),
                   .end = patch->address + MAX(patch->old_size, patch->new_size)};
}

static GArray *find_sites(const GArray *patches)
{
    g_autoptr(GArray) reaches = g_array_new(false, false, sizeof(Reach));
    for (guint i = 0; i < patches->len; i++) {
        Reach reach = reach_of(&g_array_index(patches, CodePatch, i));
        g_array_append_val(reaches, reach);
    }
    sorted_order(reaches);

    GArray *sites = g_array_new(false, false, sizeof(Site));
    for (guint i = 0; i < reaches->len; i++) {
        Reach reach = g_array_index(reaches, Reach, i);
        Site *last = sites->len ? &g_array_index(sites, Site, sites->len - 1) : NULL;
        if (last && reach.start <= last->end) {
            last->end = MAX(last->end, reach.end);
        } else {
            Site site = {.start = reach.start,
                         .end = reach.end,
                         .patches = g_array_new(false, false, sizeof(CodePatch))};
            g_array_append_val(sites, site);
        }
    }
    return sites;
}

KernelPatches *kernel_patches_new(const Recording *recording)
{
    if (!recording->patches)
        return NULL;

    KernelPatches *patches = g_new(KernelPatches, 1);
    patches->sites = find_sites(recording->patches);
    for (guint i = 0; i < recording->patches->len; i++) {
        const CodePatch *patch = &g_array_index(recording->patches, CodePatch, i);
        const Site *site = sorted_floor(patches->sites, reach_of(patch).start);
        g_array_append_vals(site->patches, patch, 1);
    }
    return patches;
}

void kernel_patches_free(KernelPatches *patches)
{
    if (!patches)
        return;
    for (guint i = 0; i < patches->sites->len; i++)
        g_array_unref(g_array_index(patches->sites, Site, i).patches);
    g_array_unref(patches->sites);
    g_free(patches);
}

uint64_t kernel_patches_distance(const KernelPatches *patches, uint64_t address)
{
    const Site *first = (const Site *)patches->sites->data, *before = sorted_floor(patches->sites, address);
    if (before && address < before->end)
        return 0;

    const Site *next = before ? before + 1 : first;
    return next < first + patches->sites->len ? next->start - address : UINT64_MAX;
}

// Copies those of a patch's bytes that lie in the code at `address`, and marks them in `known`.
static void overlay(PatchedCode *code, bool *known, uint64_t address, const CodePatch *patch, bool is_new)
{
    const uint8_t *bytes = patch->bytes + (is_new ? patch->old_size : 0);
    size_t size = is_new ? patch->new_size : patch->old_size;
    for (size_t i = 0; i < LONGEST_INSTRUCTION; i++) {
        uint64_t offset = address + i - patch->address;
        if (offset < size) {
            code->bytes[i] = bytes[offset];
            known[i] = true;
        }
    }
}

void kernel_patches_apply(const KernelPatches *patches, uint64_t address, uint64_t time, PatchedCode *code)
{
    const Site *site = sorted_floor(patches->sites, address);
    g_assert(site && address < site->end);
    const CodePatch *all = (const CodePatch *)site->patches->data,
                    *latest = sorted_floor(site->patches, time);
    size_t past = latest ? (size_t)(latest - all) + 1 : 0;

    bool known[LONGEST_INSTRUCTION + 1] = {0};
    memset(known, true, code->size);

    // The copy may be from any time, so later patches are undone, and earlier ones are made.
    for (size_t i = site->patches->len; i-- > past;)
        overlay(code, known, address, &all[i], false);
    for (size_t i = 0; i < past; i++)
        overlay(code, known, address, &all[i], true);

    while (known[code->size])
        code->size++;
    code->version = (uint32_t)past + 1;
}
