#include "ui/cli/output.h"

#include "model/text/escape.h"
#include "model/text/quantity.h"
#include "ui/cli/meter.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_errno; // of the first write that failed

static bool goes_to_file(void)
{
    struct stat file;
    return fstat(STDOUT_FILENO, &file) == 0 && S_ISREG(file.st_mode);
}

bool output_write(const char *bytes, size_t size)
{
    // A pipe may end on the same terminal, as with `| less`, where the meter would garble the output.
    if (!goes_to_file())
        meter_stop();

    if (write_errno == 0 && (fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0))
        write_errno = errno;
    return write_errno == 0;
}

static ssize_t write_for_stream(G_GNUC_UNUSED void *cookie, const char *bytes, size_t size)
{
    if (output_write(bytes, size))
        return (ssize_t)size;
    errno = write_errno;
    return 0;
}

FILE *output_open_stream(void)
{
    if (goes_to_file())
        return stdout;

    // This stream stops the meter at its first write.
    return fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_for_stream});
}

void output_close_stream(FILE *stream)
{
    if (stream != stdout)
        fclose(stream);
}

bool output_check(GError **error)
{
    if (write_errno != 0)
        return error_fail(error, "cannot write standard output: %s", g_strerror(write_errno));
    return true;
}

bool output_finish(const GString *text, GError **error)
{
    output_write(text->str, text->len);
    return output_check(error);
}

void output_warnings(const Notes *notes)
{
    for (size_t i = 0; i < notes_length(notes); i++) {
        const Note *note = notes_at(notes, i);
        g_autofree char *cause = escape_text(note->cause);
        if (note->count > 0)
            fprintf(stderr, "ptview: warning: %s: %s\n", cause, quantity_count(note->count).text);
        else
            fprintf(stderr, "ptview: warning: %s\n", cause);
    }
}

bool output_was_closed(void)
{
    return write_errno == EPIPE;
}

void output_error(const char *message)
{
    g_autofree char *escaped = escape_text(message);
    fprintf(stderr, "ptview: %s\n", escaped);
}

const char *output_indent(GString *line, size_t spaces, const char *text)
{
    memset(g_string_set_size(line, spaces)->str, ' ', spaces);
    return g_string_append(line, text)->str;
}
