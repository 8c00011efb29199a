#include "record/code/mapped_files.h"

#include "record/code/build_id_cache.h"
#include "record/code/elf_facts.h"
#include "record/file/annotation.h"
#include "record/file/features.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <unistd.h>

#define VDSO_NAME "[vdso]"
// Readers see through the kernel's " (deleted)", and would take a file of that name beside the recording.
#define LOST_MARK " (not saved)"

enum {
    // File times move in steps, of up to two seconds, and two versions within one step may have one stamp.
    SETTLED_SECONDS = 3,
    // A file that is this large and has lain this long is unlikely to be rewritten, and not worth a wait.
    LARGE_SIZE = 16 << 20,
    OLD_SECONDS = 600,
    READ_STEP = 64 << 10,
};

struct MappedFiles {
    const char *trigger;
    Observer *observer;
    GPtrArray *all;          // MappedFile, which it owns
    GHashTable *by_identity; // the newest MappedFile with that stamp and path
    GHashTable *lost;        // MappedFile, by the path that was reported
    MappedFile *vdso;
    BuildIdCache *cache;
};

static MappedFile *mapped_file_new(const char *path)
{
    MappedFile *file = g_new0(MappedFile, 1);
    file->path = g_strdup(path);
    return file;
}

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
    const Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (!header)
        return;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize; // the headers come last
    annotate_vdso(output, header, size);

    g_autofree void *image = g_memdup2(header, size);
    g_autoptr(Elf) elf = elf_facts_open_memory(image, size);
    files->vdso->build_id = elf_facts_build_id(elf);
    if (!files->vdso->build_id.size)
        return;
    g_autofree char *id = elf_facts_id_text(&files->vdso->build_id);
    build_id_cache_add_vdso(files->cache, id, header, size);
}

MappedFiles *mapped_files_new(PerfFile *file, const char *trigger, Observer *observer)
{
    MappedFiles *files = g_new(MappedFiles, 1);
    *files = (MappedFiles){
        .trigger = trigger,
        .observer = observer,
        .all = g_ptr_array_new_with_free_func(mapped_file_free),
        .by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .lost = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .vdso = mapped_file_new(VDSO_NAME),
        .cache = build_id_cache_new(observer),
    };
    g_ptr_array_add(files->all, files->vdso);
    save_vdso(files, file);
    return files;
}

void mapped_files_free(MappedFiles *files)
{
    build_id_cache_free(files->cache);
    g_hash_table_unref(files->by_identity);
    g_hash_table_unref(files->lost);
    g_ptr_array_unref(files->all);
    g_free(files);
}

static bool is_older_than(const FileStamp *stamp, int seconds)
{
    return stamp->changed + (uint64_t)seconds * STAMP_SECOND < (uint64_t)g_get_real_time() * 1000;
}

static bool still_fits(const FileStamp *stamp, int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && file_stamp_fits(stamp, &status);
}

// The path may name a device by now, which must not be opened.
static int open_if_it_fits(const FileStamp *stamp, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !file_stamp_fits(stamp, &status))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

// The thread's descriptor also reaches a file that was unlinked meanwhile, or that lies under another root.
static int open_reported(const FileReport *report)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", report->tid, report->descriptor);
    int descriptor = open_if_it_fits(&report->stamp, link);
    return descriptor >= 0 ? descriptor : open_if_it_fits(&report->stamp, report->path);
}

static char *checksum_of_content(int descriptor)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    g_autofree uint8_t *bytes = g_malloc(READ_STEP);
    ssize_t size;
    for (off_t offset = 0; (size = pread(descriptor, bytes, READ_STEP, offset)) > 0; offset += size)
        g_checksum_update(checksum, bytes, size);
    return g_strdup(g_checksum_get_string(checksum));
}

// What the cache keeps the file under. Without a build id the identity serves, if it can be trusted.
static char *cache_id_of(const MappedFile *file, int descriptor, const char *trusted_identity)
{
    if (file->build_id.size)
        return elf_facts_id_text(&file->build_id);
    return trusted_identity ? g_compute_checksum_for_string(G_CHECKSUM_SHA1, trusted_identity, -1)
                            : checksum_of_content(descriptor);
}

static void read_file(MappedFiles *files, MappedFile *file, const FileStamp *stamp, int descriptor,
                      const char *trusted_identity)
{
    g_autoptr(Elf) elf = elf_facts_open(descriptor);
    file->build_id = elf_facts_build_id(elf);
    if (files->trigger)
        file->triggers = elf_facts_find_function(elf, files->trigger);
    if (!elf)
        return;

    // Should a late copy fail, only a build id keeps a reader from taking another version.
    g_autofree char *id = cache_id_of(file, descriptor, trusted_identity);
    OriginalFile original = {.path = file->path, .id = id, .descriptor = descriptor, .stamp = *stamp};
    if (file->build_id.size && stamp->size >= LARGE_SIZE && is_older_than(stamp, OLD_SECONDS))
        build_id_cache_add_later(files->cache, &original);
    else
        file->copy = build_id_cache_add(files->cache, &original);
}

// NULL if the version that was mapped cannot be had.
static MappedFile *take_file(MappedFiles *files, const FileReport *report, const char *identity,
                             bool is_known)
{
    int descriptor = open_reported(report);
    if (descriptor < 0)
        return NULL;

    // A file that was first read before it had settled keeps the id of its content, or it would count as two.
    MappedFile *file = mapped_file_new(report->path);
    file->is_settled = is_older_than(&report->stamp, SETTLED_SECONDS);
    read_file(files, file, &report->stamp, descriptor, file->is_settled && !is_known ? identity : NULL);
    if (!still_fits(&report->stamp, descriptor))
        g_clear_pointer(&file, mapped_file_free);
    close(descriptor);
    return file;
}

static const MappedFile *lose_file(MappedFiles *files, const char *path)
{
    MappedFile *file = g_hash_table_lookup(files->lost, path);
    if (file)
        return file;

    observer_warn(files->observer,
                  "%s changed or was out of reach once it was loaded, so its code shows as a gap", path);
    g_autofree char *marked = g_strconcat(path, LOST_MARK, NULL);
    file = mapped_file_new(marked);
    g_ptr_array_add(files->all, file);
    g_hash_table_insert(files->lost, g_strdup(path), file);
    return file;
}

const MappedFile *mapped_files_add(MappedFiles *files, const FileReport *report)
{
    if (g_str_equal(report->path, VDSO_NAME))
        return files->vdso;

    const FileStamp *stamp = &report->stamp;
    g_autofree char *identity =
        g_strdup_printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s", stamp->device,
                        stamp->inode, stamp->size, stamp->modified, stamp->changed, report->path);
    const MappedFile *known = g_hash_table_lookup(files->by_identity, identity);
    if (known && known->is_settled)
        return known;

    MappedFile *file = take_file(files, report, identity, known != NULL);
    if (!file)
        return lose_file(files, report->path);
    g_ptr_array_add(files->all, file);
    g_hash_table_insert(files->by_identity, g_steal_pointer(&identity), file);
    return file;
}

// Readers give a listed id to each mapping of that path that has none. So a path is left out if any of its
// versions has none.
GByteArray *mapped_files_build_ids(const MappedFiles *files)
{
    g_autoptr(GHashTable) unlisted = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < files->all->len; i++) {
        const MappedFile *file = files->all->pdata[i];
        if (!file->build_id.size)
            g_hash_table_add(unlisted, file->path);
    }

    GByteArray *table = g_byte_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < files->all->len; i++) {
        const MappedFile *file = files->all->pdata[i];
        g_autofree char *id = elf_facts_id_text(&file->build_id);
        if (!g_hash_table_contains(unlisted, file->path) &&
            g_hash_table_add(listed, g_strconcat(id, " ", file->path, NULL)))
            features_list_build_id(table, file->path, &file->build_id);
    }
    return table;
}
