#include "tests/recorder/encoder/module.h"

#include "tests/recorder/encoder/options.h"

#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

const Function unknown_function = {.name = "?"};

static GList *modules;

static void read_build_id(Module *module, Elf_Data *data)
{
    GElf_Nhdr note;
    size_t name, body;
    for (size_t offset = 0; (offset = gelf_getnote(data, offset, &note, &name, &body));) {
        if (note.n_type == NT_GNU_BUILD_ID && g_str_equal((char *)data->d_buf + name, "GNU")) {
            module->build_id_size = (uint8_t)MIN(note.n_descsz, sizeof module->build_id);
            memcpy(module->build_id, (char *)data->d_buf + body, module->build_id_size);
        }
    }
}

static void read_symbols(GArray *functions, Elf *elf, Elf_Scn *section, bool is_program)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
        Function function = {symbol.st_value, symbol.st_value + symbol.st_size,
                             elf_strptr(elf, elf64_getshdr(section)->sh_link, symbol.st_name), is_program};
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size && symbol.st_shndx != SHN_UNDEF)
            g_array_append_val(functions, function);
    }
}

static int by_start(const void *left, const void *right)
{
    const Function *a = left, *b = right;
    return a->start != b->start ? (a->start < b->start ? -1 : 1) : strcmp(a->name, b->name);
}

static GArray *without_aliases(GArray *functions)
{
    GArray *distinct = g_array_new(false, false, sizeof(Function));
    g_array_sort(functions, by_start);
    uint64_t covered = 0;
    for (guint i = 0; i < functions->len; i++) {
        const Function *function = &g_array_index(functions, Function, i);
        if (function->start >= covered) {
            g_array_append_vals(distinct, function, 1);
            covered = function->end;
        }
    }
    return distinct;
}

static Module *read_module(const char *path, bool is_program)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(open(path, O_RDONLY), ELF_C_READ_MMAP, NULL);
    const Elf64_Ehdr *header = elf64_getehdr(elf);
    if (!header)
        errx(1, "%s is not a 64-bit ELF file", path);
    Module *module = g_new0(Module, 1);
    module->path = module->recorded_path = path;
    if (g_strcmp0(strrchr(path, '/') + 1, options.misplace) == 0)
        module->recorded_path = g_strconcat("/nonexistent/", options.misplace, NULL);
    module->is_relocatable = header->e_type == ET_DYN;
    const Elf64_Phdr *segments = elf64_getphdr(elf);
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_X))
            module->code = segments[i];
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(Function));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        uint32_t type = elf64_getshdr(section)->sh_type;
        if (type == SHT_NOTE)
            read_build_id(module, elf_getdata(section, NULL));
        else if (type == SHT_SYMTAB || type == SHT_DYNSYM)
            read_symbols(functions, elf, section, is_program);
    }
    module->functions = without_aliases(functions);
    return module;
}

const Module *module_get(const char *path, bool is_program)
{
    for (GList *item = modules; item; item = item->next)
        if (g_str_equal(((Module *)item->data)->path, path))
            return item->data;
    Module *module = read_module(path, is_program);
    modules = g_list_append(modules, module);
    return module;
}

GList *module_list(void)
{
    return modules;
}

static int by_containment(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Function *function = element;
    return address < function->start ? -1 : address >= function->end;
}

const Function *module_function_at(const Module *module, uint64_t link_address)
{
    const Function *found = bsearch(&link_address, module->functions->data, module->functions->len,
                                    sizeof(Function), by_containment);
    return found ? found : &unknown_function;
}
