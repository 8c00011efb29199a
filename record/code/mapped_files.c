#include "record/code/mapped_files.h"

#include "record/code/build_id_cache.h"
#include "record/code/elf_facts.h"
#include "record/file/annotation.h"
#include "record/file/features.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define VDSO_NAME "[vdso]"

struct MappedFiles {
    const char *trigger;
    GHashTable *by_identity; // MappedFile
    MappedFile vdso;
    GByteArray *build_ids;
    BuildIdCache *cache;
};

static void mapped_file_free(void *data)
{
    MappedFile *file = data;
    g_free(file->path);
    g_free(file->copy);
    g_clear_pointer(&file->triggers, g_array_unref);
    g_free(file);
}

// Every 64-bit process has the same vdso as the recorder.
static void save_vdso(MappedFiles *files, PerfFile *output)
{
    files->vdso.path = VDSO_NAME;
    const Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (!header)
        return;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize; // the headers come last
    annotate_vdso(output, header, size);

    g_autofree void *image = g_memdup2(header, size);
    g_autoptr(Elf) elf = elf_facts_open_memory(image, size);
    files->vdso.build_id = elf_facts_build_id(elf);
    if (!files->vdso.build_id.size)
        return;
    g_autofree char *id = elf_facts_id_text(&files->vdso.build_id);
    build_id_cache_add_vdso(files->cache, id, header, size);
    features_list_build_id(files->build_ids, VDSO_NAME, &files->vdso.build_id);
}

MappedFiles *mapped_files_new(PerfFile *file, const char *trigger)
{
    MappedFiles *files = g_new(MappedFiles, 1);
    *files = (MappedFiles){
        .trigger = trigger,
        .by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mapped_file_free),
        .build_ids = g_byte_array_new(),
        .cache = build_id_cache_new(),
    };
    save_vdso(files, file);
    return files;
}

bool mapped_files_close(MappedFiles *files, GError **error)
{
    bool has_copies = build_id_cache_close(files->cache, error);
    g_hash_table_unref(files->by_identity);
    g_byte_array_unref(files->build_ids);
    g_free(files);
    return has_copies;
}

static void read_file(MappedFiles *files, MappedFile *file, int descriptor, const char *identity)
{
    g_autoptr(Elf) elf = elf_facts_open(descriptor);
    file->build_id = elf_facts_build_id(elf);
    if (files->trigger)
        file->triggers = elf_facts_find_function(elf, files->trigger);

    if (file->build_id.size) {
        g_autofree char *id = elf_facts_id_text(&file->build_id);
        g_free(build_id_cache_add(files->cache, file->path, id, descriptor));
        features_list_build_id(files->build_ids, file->path, &file->build_id);
    } else if (elf) {
        g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA1, identity, -1);
        file->copy = build_id_cache_add(files->cache, file->path, id, descriptor);
    }
}

// A build may put a new file at the same path, and with the same inode. NULL if the file is not the mapped
// one.
static char *identity_of(int descriptor, const char *path, uint64_t device, uint64_t inode)
{
    struct stat file;
    if (descriptor < 0 || fstat(descriptor, &file) != 0 || file.st_dev != device || file.st_ino != inode)
        return NULL;
    return g_strdup_printf("%" PRIu64 " %ld %ld.%ld %s", inode, file.st_size, file.st_ctim.tv_sec,
                           file.st_ctim.tv_nsec, path);
}

const MappedFile *mapped_files_add(MappedFiles *files, const char *path, uint64_t device, uint64_t inode)
{
    if (g_str_equal(path, VDSO_NAME))
        return &files->vdso;

    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    g_autofree char *identity = identity_of(descriptor, path, device, inode);
    const char *key = identity ? identity : path;
    MappedFile *file = g_hash_table_lookup(files->by_identity, key);
    if (!file) {
        file = g_new0(MappedFile, 1);
        file->path =
            g_strconcat(path, identity || g_str_has_suffix(path, " (deleted)") ? "" : " (deleted)", NULL);
        g_hash_table_insert(files->by_identity, g_strdup(key), file);
        if (identity)
            read_file(files, file, descriptor, identity);
    }

    if (descriptor >= 0)
        close(descriptor);
    return file;
}

GByteArray *mapped_files_build_ids(const MappedFiles *files)
{
    return files->build_ids;
}
