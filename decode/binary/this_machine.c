#include "decode/binary/this_machine.h"

#include "decode/elf/build_id.h"
#include "decode/regular_file.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

bool this_machine_is_foreign(const Recording *recording)
{
    return recording->host && strcmp(recording->host, g_get_host_name()) != 0;
}

static BuildId kernel_build_id(void)
{
    BuildId id = {0};
    size_t size = 0;
    g_autofree char *contents = regular_file_read("/sys/kernel/notes", &size, NULL);
    for (Bytes notes = bytes_of(contents, size); bytes_left(&notes);) {
        uint32_t name_size = bytes_u32(&notes), body_size = bytes_u32(&notes), type = bytes_u32(&notes);
        Bytes name = bytes_cut(&notes, (name_size + 3) & ~3U); // both are padded to four bytes
        Bytes body = bytes_cut(&notes, (body_size + 3) & ~3U);
        if (type == NT_GNU_BUILD_ID && strcmp(bytes_string(&name), ELF_NOTE_GNU) == 0) {
            id.size = (uint8_t)MIN(body_size, sizeof id.bytes);
            bytes_copy(&body, id.bytes, id.size);
        }
    }
    return id;
}

bool this_machine_runs_kernel(const Recording *recording, const BuildId *id)
{
    if (id->size) {
        BuildId running = kernel_build_id();
        return build_id_matches(id, &running);
    }

    struct utsname system;
    return recording->host && !this_machine_is_foreign(recording) && uname(&system) == 0 &&
           g_strcmp0(recording->kernel_release, system.release) == 0;
}

ElfFile *this_machine_vdso(void)
{
    const ElfW(Ehdr) *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (!header)
        return NULL;

    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize; // the headers come last
    return elf_file_from_memory("the running kernel's vdso", header, size);
}
