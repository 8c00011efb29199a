#include "model/stacks/hiding.h"

#include <string.h>

// Remembered answers. A hash table gives UNDECIDED for a key that it lacks.
typedef enum {
    UNDECIDED,
    SHOWN,
    HIDDEN,
} Decision;

struct Hiding {
    const Image *image;
    bool hides_system, hides_kernel, hides_headers, hides_inlined;
    GPtrArray *names;        // char *: the patterns that are no class
    uint8_t *binaries;       // Decision, by BinaryId
    GHashTable *by_name;     // a frame's name, by its pointer -> Decision
    GHashTable *by_function; // a function's entry -> Decision
};

const char *const hiding_foreign_classes[] = {HIDE_SYSTEM, HIDE_KERNEL, HIDE_HEADERS, NULL};

bool hiding_check_pattern(const char *pattern, GError **error)
{
    static const char *const classes[] = {HIDE_SYSTEM, HIDE_KERNEL, HIDE_HEADERS, HIDE_INLINED, NULL};
    if (*pattern == '\0')
        return error_usage(
            error,
            "--hide takes a binary, a function, a prefix such as 'std::*', or a class such as " HIDE_SYSTEM);
    if (*pattern == '@' && !g_strv_contains(classes, pattern))
        return error_usage(error,
                           "--hide has no class '%s'; choose from " HIDE_SYSTEM ", " HIDE_KERNEL
                           ", " HIDE_HEADERS ", " HIDE_INLINED,
                           pattern);
    return true;
}

Hiding *hiding_new(const Selection *selection, const Image *image)
{
    if (selection->hidden->len == 0)
        return NULL;

    Hiding *hiding = g_new(Hiding, 1);
    *hiding = (Hiding){
        .image = image,
        .names = g_ptr_array_new_with_free_func(g_free),
        .binaries = g_new0(uint8_t, image_binary_count(image)),
        .by_name = g_hash_table_new(NULL, NULL),
        .by_function = g_hash_table_new(NULL, NULL),
    };

    for (guint i = 0; i < selection->hidden->len; i++) {
        const char *pattern = selection->hidden->pdata[i];
        if (g_str_equal(pattern, HIDE_SYSTEM))
            hiding->hides_system = true;
        else if (g_str_equal(pattern, HIDE_KERNEL))
            hiding->hides_kernel = true;
        else if (g_str_equal(pattern, HIDE_HEADERS))
            hiding->hides_headers = true;
        else if (g_str_equal(pattern, HIDE_INLINED))
            hiding->hides_inlined = true;
        else
            g_ptr_array_add(hiding->names, g_strdup(pattern));
    }
    return hiding;
}

void hiding_free(Hiding *hiding)
{
    if (!hiding)
        return;

    g_ptr_array_unref(hiding->names);
    g_free(hiding->binaries);
    g_hash_table_unref(hiding->by_name);
    g_hash_table_unref(hiding->by_function);
    g_free(hiding);
}

static bool matches_a_pattern(const Hiding *hiding, const char *name)
{
    for (guint i = 0; i < hiding->names->len; i++) {
        const char *pattern = hiding->names->pdata[i];
        size_t length = strlen(pattern);
        if (pattern[length - 1] == '*' ? strncmp(name, pattern, length - 1) == 0 : g_str_equal(name, pattern))
            return true;
    }
    return false;
}

// A library is mapped under its whole version, as libz.so.1.2.13, but known by less of it.
static bool names_library(const char *pattern, const char *name)
{
    return strstr(pattern, ".so") && g_str_has_prefix(name, pattern) && name[strlen(pattern)] == '.';
}

static bool matches_binary(const Hiding *hiding, const BinaryInfo *binary)
{
    for (guint i = 0; i < hiding->names->len; i++)
        if (names_library(hiding->names->pdata[i], binary->name))
            return true;
    return matches_a_pattern(hiding, binary->name);
}

static void note_if_no_library(const char *pattern, const Image *image, Notes *notes)
{
    const char *meant = NULL;
    for (size_t id = 0; id < image_binary_count(image); id++) {
        const char *name = binary_info(image_binary(image, (BinaryId)id))->name;
        if (g_str_equal(name, pattern) || names_library(pattern, name))
            return;
        if (g_str_has_prefix(name, pattern) && g_str_has_prefix(name + strlen(pattern), ".so"))
            meant = name;
    }

    if (meant)
        notes_remark(notes, "--hide %s names no binary; did you mean %s?", pattern, meant);
    else if (g_str_has_suffix(pattern, ".so") || strstr(pattern, ".so."))
        notes_remark(notes, "--hide %s names no binary; `ptview info` lists them", pattern);
}

void hiding_note_wrong_libraries(const Selection *selection, const Image *image, Notes *notes)
{
    for (guint i = 0; i < selection->hidden->len; i++)
        if (!g_str_has_suffix(selection->hidden->pdata[i], "*"))
            note_if_no_library(selection->hidden->pdata[i], image, notes);
}

// The loader, the vdso, and the libraries in the distribution's directories. A program is never one of them,
// wherever it is installed.
static bool is_system_code(const BinaryInfo *binary)
{
    static const char *const directories[] = {"/lib/",     "/lib32/",     "/lib64/",
                                              "/usr/lib/", "/usr/lib32/", "/usr/lib64/"};
    if (binary->kind == BINARY_VDSO)
        return true;
    if (binary->kind != BINARY_FILE || binary->is_main)
        return false;

    for (size_t i = 0; i < G_N_ELEMENTS(directories); i++)
        if (g_str_has_prefix(binary->path, directories[i]))
            return true;
    return false;
}

// clang names the C++ library's headers by a path through its own directory, and rustc by a made-up one.
static bool is_system_header(const char *file)
{
    bool is_beside_compiler = g_str_has_prefix(file, "/usr/lib") || g_str_has_prefix(file, "/usr/bin/");
    return g_str_has_prefix(file, "/usr/include/") || (is_beside_compiler && strstr(file, "/include/")) ||
           g_str_has_prefix(file, "/rustc/");
}

static bool covers_binary(Hiding *hiding, BinaryId id)
{
    if (hiding->binaries[id] == UNDECIDED) {
        const BinaryInfo *binary = binary_info(image_binary(hiding->image, id));
        bool is_hidden = (hiding->hides_kernel && binary->kind == BINARY_KERNEL) ||
                         (hiding->hides_system && is_system_code(binary)) || matches_binary(hiding, binary);
        hiding->binaries[id] = is_hidden ? HIDDEN : SHOWN;
    }
    return hiding->binaries[id] == HIDDEN;
}

static bool covers_name(Hiding *hiding, const char *name)
{
    if (hiding->names->len == 0)
        return false;

    Decision decision = GPOINTER_TO_UINT(g_hash_table_lookup(hiding->by_name, name));
    if (decision == UNDECIDED) {
        decision = matches_a_pattern(hiding, name) ? HIDDEN : SHOWN;
        g_hash_table_insert(hiding->by_name, (char *)name, GUINT_TO_POINTER(decision));
    }
    return decision == HIDDEN;
}

bool hiding_covers(Hiding *hiding, const Frame *frame)
{
    if (!hiding || frame->marks & MARK_GAP)
        return false;
    if (hiding->hides_inlined && frame->marks & MARK_INLINED)
        return true;
    if (hiding->hides_headers && frame->marks & MARK_INLINED && frame->file && is_system_header(frame->file))
        return true;
    return covers_binary(hiding, place_binary(frame->function)) || covers_name(hiding, frame->name);
}

bool hiding_covers_function(Hiding *hiding, Place function)
{
    if (!hiding || function == NO_PLACE)
        return false;
    if (covers_binary(hiding, place_binary(function)))
        return true;
    if (hiding->names->len == 0)
        return false;

    void *key = GSIZE_TO_POINTER(function);
    Decision decision = GPOINTER_TO_UINT(g_hash_table_lookup(hiding->by_function, key));
    if (decision == UNDECIDED) {
        decision = covers_name(hiding, image_callee_name(hiding->image, function)) ? HIDDEN : SHOWN;
        g_hash_table_insert(hiding->by_function, key, GUINT_TO_POINTER(decision));
    }
    return decision == HIDDEN;
}

void hiding_remove(Hiding *hiding, GArray *frames, guint first)
{
    if (!hiding)
        return;

    guint kept = first;
    for (guint i = first; i < frames->len; i++)
        if (!hiding_covers(hiding, &g_array_index(frames, Frame, i)))
            g_array_index(frames, Frame, kept++) = g_array_index(frames, Frame, i);
    g_array_set_size(frames, kept);
}

static Frame hidden_frame(ContextId context)
{
    return (Frame){.name = HIDDEN_NAME, .context = context, .marks = MARK_GAP};
}

void hiding_apply(Hiding *hiding, GArray *stack)
{
    if (stack->len == 0)
        return;

    Frame stand_in = hidden_frame(g_array_index(stack, Frame, stack->len - 1).context);
    hiding_remove(hiding, stack, 0);
    if (stack->len == 0)
        g_array_append_val(stack, stand_in);
}

Frame hiding_stand_in(const Hiding *hiding, const Image *image, const ContextTree *tree, ContextId context)
{
    if (hiding && context != ROOT_CONTEXT)
        return hidden_frame(context);
    return frames_stand_in(image, tree, context);
}
