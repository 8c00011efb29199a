#include "record/code/code_space.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    PAGE_SIZE = 4096
};

// A forked process shares its parent's pages until one of the two changes them.
typedef struct {
    unsigned owners;
    uint8_t bytes[PAGE_SIZE];
    uint8_t is_known[PAGE_SIZE / 8]; // a bit for each byte
    uint8_t is_seam[PAGE_SIZE / 8];  // the same: a saved piece begins here, or ends just before
} Page;

struct CodeSpace {
    GArray *mappings;  // CodeMapping; later ones hide earlier ones
    GHashTable *pages; // Page, by address: those in which generated code has run
    bool has_generated_code;
};

static void page_release(void *data)
{
    Page *page = data;
    if (--page->owners == 0)
        g_free(page);
}

CodeSpace *code_space_new(const CodeSpace *parent)
{
    CodeSpace *space = g_new(CodeSpace, 1);
    *space = (CodeSpace){
        .mappings = parent ? g_array_copy(parent->mappings) : g_array_new(false, false, sizeof(CodeMapping)),
        .pages = g_hash_table_new_full(NULL, NULL, NULL, page_release),
    };
    if (!parent)
        return space;

    GHashTableIter pages;
    g_hash_table_iter_init(&pages, parent->pages);
    for (void *address, *page; g_hash_table_iter_next(&pages, &address, &page);) {
        ((Page *)page)->owners++;
        g_hash_table_insert(space->pages, address, page);
    }
    return space;
}

void code_space_free(CodeSpace *space)
{
    if (!space)
        return;
    g_array_unref(space->mappings);
    g_hash_table_unref(space->pages);
    g_free(space);
}

static bool covers(const CodeMapping *mapping, uint64_t address)
{
    return address - mapping->start < mapping->size;
}

static gboolean is_page_in(void *address, G_GNUC_UNUSED void *page, void *mapping)
{
    return covers(mapping, GPOINTER_TO_SIZE(address));
}

void code_space_map(CodeSpace *space, const CodeMapping *mapping)
{
    g_array_append_vals(space->mappings, mapping, 1);
    g_hash_table_foreach_remove(space->pages, is_page_in, (void *)mapping);
}

// Code in a file's pages is reported too once they have been writable. Where it is still the file's, it
// keeps the file's names.
static Page *page_from_file(const CodeSpace *space, uint64_t address)
{
    Page *page = g_new0(Page, 1);
    page->owners = 1;
    for (guint i = space->mappings->len; i-- > 0;) {
        const CodeMapping *mapping = &g_array_index(space->mappings, CodeMapping, i);
        if (!covers(mapping, address))
            continue;

        int descriptor = open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor < 0)
            break;
        ssize_t size =
            pread(descriptor, page->bytes, PAGE_SIZE, (off_t)(mapping->offset + address - mapping->start));
        memset(page->is_known, UINT8_MAX, (size_t)MAX(size, 0) / 8);
        close(descriptor);
        break;
    }
    return page;
}

static Page *page_at(CodeSpace *space, uint64_t address)
{
    void *key = GSIZE_TO_POINTER(address - address % PAGE_SIZE);
    Page *page = g_hash_table_lookup(space->pages, key);
    if (page && page->owners == 1)
        return page;

    page = page ? g_memdup2(page, sizeof *page) : page_from_file(space, GPOINTER_TO_SIZE(key));
    page->owners = 1;
    g_hash_table_insert(space->pages, key, page);
    return page;
}

static bool has_bit(const uint8_t *bits, uint64_t address)
{
    return bits[address % PAGE_SIZE / 8] >> address % 8 & 1;
}

static void set_bit(uint8_t *bits, uint64_t address, bool value)
{
    uint8_t *byte = &bits[address % PAGE_SIZE / 8];
    *byte = (uint8_t)((*byte & ~(1U << address % 8)) | (unsigned)value << address % 8);
}

// A reader takes an instruction from the piece in which it begins, so code across a seam is news too.
static bool is_news(CodeSpace *space, uint64_t address, const uint8_t *code, size_t size)
{
    const Page *page = NULL;
    for (uint64_t at = address; at < address + size; at++) {
        if (!page || at % PAGE_SIZE == 0)
            page = page_at(space, at);
        if (!has_bit(page->is_known, at) || page->bytes[at % PAGE_SIZE] != code[at - address] ||
            (at > address && has_bit(page->is_seam, at)))
            return true;
    }
    return false;
}

bool code_space_put(CodeSpace *space, uint64_t address, const uint8_t *code, size_t size)
{
    if (!is_news(space, address, code, size))
        return false;

    Page *page = NULL;
    for (uint64_t at = address; at < address + size; at++) {
        if (!page || at % PAGE_SIZE == 0)
            page = page_at(space, at);
        page->bytes[at % PAGE_SIZE] = code[at - address];
        set_bit(page->is_known, at, true);
        set_bit(page->is_seam, at, at == address);
    }

    set_bit(page_at(space, address + size)->is_seam, address + size, true);
    space->has_generated_code = true;
    return true;
}

size_t code_space_get(CodeSpace *space, uint64_t address, uint8_t *code, size_t capacity)
{
    for (size_t i = 0; i < capacity; i++) {
        const Page *page = page_at(space, address + i);
        if (!has_bit(page->is_known, address + i))
            return i;
        code[i] = page->bytes[(address + i) % PAGE_SIZE];
    }
    return capacity;
}

bool code_space_has_generated_code(const CodeSpace *space)
{
    return space->has_generated_code;
}
