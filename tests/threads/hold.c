// Linked into a copy of ptview for the tests, to keep a stage of background work from ending. It looks at two
// files in the working folder:
//   hold     names a stage as the progress bar does. Work that begins it waits until the file goes.
//   pass     lets one such piece of work go on, which removes the file.
// Work that is cancelled always goes on.
#include "model/work/progress.h"

#include <unistd.h>

#define POLL_US 2000

// The linker's --wrap gives these names their meaning.
__typeof__(progress_begin) real_progress_begin __asm__("__real_progress_begin");
__typeof__(progress_begin) held_progress_begin __asm__("__wrap_progress_begin");

static bool is_held(const char *stage)
{
    g_autofree char *held = NULL;
    return g_file_get_contents("hold", &held, NULL, NULL) && g_str_equal(held, stage);
}

void held_progress_begin(Progress *progress, const char *stage, uint64_t total)
{
    real_progress_begin(progress, stage, total);

    while (progress && is_held(stage)) {
        // In this order, work that was cancelled before the pass was issued cannot take it.
        bool has_pass = access("pass", F_OK) == 0;
        if (!progress_check(progress, NULL) || (has_pass && unlink("pass") == 0))
            return;
        g_usleep(POLL_US);
    }
}
