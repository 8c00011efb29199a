#include "record/software/runtime_image.h"

#include "record/log/shared.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

// Since Linux 6.3, which may otherwise refuse to run the file. Older kernels refuse the flag.
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

// In runtime_bytes.S.
extern const uint8_t runtime_bytes[];
extern const uint64_t runtime_size;

int runtime_image_open(int32_t segment_id, GError **error)
{
    int descriptor = memfd_create("ptview-runtime", MFD_CLOEXEC | MFD_EXEC);
    if (descriptor < 0 && errno == EINVAL)
        descriptor = memfd_create("ptview-runtime", MFD_CLOEXEC);

    errno = descriptor < 0 ? errno : EFBIG; // what a short write means
    if (descriptor >= 0 && write(descriptor, runtime_bytes, runtime_size) == (ssize_t)runtime_size &&
        pwrite(descriptor, &segment_id, sizeof segment_id, RUNTIME_SEGMENT_ID_OFFSET) == sizeof segment_id)
        return descriptor;

    record_fail(error, FAILURE_OWN, "cannot put the translator into an executable memory file: %s",
                g_strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}
