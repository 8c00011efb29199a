#include "model/export/formats.h"

#include "model/export/afdo.h"
#include "model/export/bolt.h"
#include "model/export/chrome.h"
#include "model/export/folded.h"
#include "model/export/lcov.h"
#include "model/export/llvm.h"
#include "model/export/pprof.h"

#include <string.h>

static const ExportFormat formats[] = {
    {
        .name = "folded",
        .description = "folded stacks, for flame graphs",
        .file_name = "profile.folded",
        .takes_measure = true,
        .write = folded_write,
    },
    {
        .name = "llvm",
        .description = "an LLVM sample profile, by probe or by line",
        .file_name = "profile.llvm",
        .layouts = 1U << LAYOUT_CONTEXT | 1U << LAYOUT_NESTED | 1U << LAYOUT_FLAT,
        .is_compiler_profile = true,
        .can_merge_cold = true,
        .write = llvm_profile_write,
    },
    {
        .name = "llvm-ranges",
        .description = "range and branch counts, as llvm-profgen reads them",
        .file_name = "profile.ranges",
        .layouts = 1U << LAYOUT_CONTEXT | 1U << LAYOUT_FLAT,
        .is_compiler_profile = true,
        .write = llvm_ranges_write,
    },
    {
        .name = "chrome",
        .description = "calls over time, for Perfetto",
        .file_name = "calls.json",
        .takes_one_trace = true,
        .lists_calls = true,
        .write = chrome_write,
    },
    {
        .name = "pprof",
        .description = "a profile for pprof, with lines and threads",
        .file_name = "profile.pb.gz",
        .is_binary = true,
        .takes_measure = true,
        .write = pprof_write,
    },
    {
        .name = "bolt",
        .description = "branch counts, for llvm-bolt --pa",
        .file_name = "profile.bolt",
        .is_compiler_profile = true,
        .write = bolt_write,
    },
    {
        .name = "afdo",
        .description = "a profile by line, for gcc -fauto-profile",
        .file_name = "profile.afdo",
        .is_compiler_profile = true,
        .is_binary = true,
        .write = afdo_write,
    },
    {
        .name = "lcov",
        .description = "line, function and branch coverage (PT only)",
        .file_name = "coverage.info",
        .is_compiler_profile = true,
        .write = lcov_write,
    },
};

const ExportFormat *export_formats(size_t *count)
{
    *count = G_N_ELEMENTS(formats);
    return formats;
}

const ExportFormat *export_find_format(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_strcmp0(formats[i].name, name) == 0)
            return &formats[i];
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", formats[i].name);
    }

    if (name)
        error_usage(error, "there is no format '%s'; choose from %s", name, names->str);
    else
        error_usage(error, "an export needs a --format; choose from %s", names->str);
    return NULL;
}

const char *export_layout_name(ExportLayout layout)
{
    static const char *const names[LAYOUT_COUNT] = {
        [LAYOUT_CONTEXT] = "context", [LAYOUT_NESTED] = "nested", [LAYOUT_FLAT] = "flat"};
    return names[layout];
}

bool export_find_layout(const ExportFormat *format, const char *name, ExportLayout *layout, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (ExportLayout each = LAYOUT_DEFAULT + 1; each < LAYOUT_COUNT; each++) {
        if (!(format->layouts & 1U << each))
            continue;
        if (strcmp(export_layout_name(each), name) == 0) {
            *layout = each;
            return true;
        }
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", export_layout_name(each));
    }

    if (names->len == 0)
        return error_usage(error, "--format %s has no layouts", format->name);
    return error_usage(error, "--format %s has no layout '%s'; choose from %s", format->name, name,
                       names->str);
}
