#include "ui/views/export/dialog.h"

#include "model/export/command_line.h"
#include "model/export/formats.h"
#include "model/open/selection_text.h"
#include "model/text/quantity.h"
#include "ui/shell/dialog.h"
#include "ui/shell/label.h"
#include "ui/shell/list.h"
#include "ui/views/export/command_lines.h"
#include "ui/views/export/work.h"

#include <sys/stat.h>

#define LABEL_WIDTH 13
#define MAX_NOTES 3
#define MAX_LINE_BYTES 8192 // of a line in the preview
#define SETTING_ROWS 2

typedef struct {
    Shell *shell;
    const ExportFormat *formats;
    List list;
    ExportLayout layout;
    bool no_infer_tail_calls;
    bool keeps_cold; // the dialog merges cold contexts unless told otherwise
    char *path;      // NULL for the format's usual name
    char *target;    // or NULL

    Job *preview_job, *write_job;
    GString *start; // the export's first bytes; NULL until the preview is ready
    bool is_cut;    // the export is longer than `start`
    Notes *notes;
    char *failure; // or NULL
} ExportDialog;

static const ExportFormat *format_of(const ExportDialog *dialog)
{
    return &dialog->formats[dialog->list.cursor];
}

static const char *path_of(const ExportDialog *dialog)
{
    return dialog->path ? dialog->path : format_of(dialog)->file_name;
}

static bool has_cold_contexts(const ExportDialog *dialog)
{
    return format_of(dialog)->can_merge_cold && dialog->layout != LAYOUT_FLAT;
}

// The export that the settings describe. Settings that the format does not take are left out.
static ExportJob job_of(const ExportDialog *dialog)
{
    const ExportFormat *format = format_of(dialog);
    ExportOptions options = {.format = format};
    if (format->takes_measure)
        options.unit = shell_unit(dialog->shell);
    if (format->layouts & 1U << dialog->layout)
        options.layout = dialog->layout;
    if (format->is_compiler_profile)
        options.target = dialog->target;
    if (export_infers_tail_calls(format))
        options.no_infer_tail_calls = dialog->no_infer_tail_calls;
    if (has_cold_contexts(dialog))
        options.merge_cold = !dialog->keeps_cold;

    return (ExportJob){.session = shell_session(dialog->shell),
                       .selection = shell_selection(dialog->shell),
                       .options = options};
}

static void clear_preview(ExportDialog *dialog)
{
    job_drop(&dialog->preview_job);
    if (dialog->start)
        g_string_free(g_steal_pointer(&dialog->start), true);
    g_clear_pointer(&dialog->notes, notes_free);
    g_clear_pointer(&dialog->failure, g_free);
}

static void adopt_preview(void *owner, JobWork *job, const GError *error)
{
    ExportDialog *dialog = owner;
    ExportWork *work = job->request;
    if (error) {
        dialog->failure = g_strdup(error->message);
        return;
    }

    dialog->start = g_string_new_len(work->start->str, (gssize)work->start->len);
    dialog->is_cut = work->is_cut;
    dialog->notes = g_steal_pointer(&work->job.notes);
}

static void start_preview(ExportDialog *dialog)
{
    static const JobType type = {
        .run = export_work_run, .finish = adopt_preview, .free_request = export_work_free};
    clear_preview(dialog);
    ExportJob job = job_of(dialog);
    job_start(dialog->shell, &dialog->preview_job, &type, dialog, export_work_new(&job, NULL));
}

static void finish_writing(void *owner, JobWork *job, const GError *error)
{
    ExportDialog *dialog = owner;
    const ExportWork *work = job->request;
    if (error) {
        shell_complain(dialog->shell, "Nothing was written: %s", error->message);
        if (!dialog->start && !dialog->failure && error->code != ERROR_CANCELLED)
            start_preview(dialog);
        return;
    }

    struct stat file = {0};
    stat(work->path, &file);
    size_t warnings = notes_length(work->job.notes);
    shell_say(dialog->shell, "Wrote %s (%s%s%s)", work->path, quantity_bytes((uint64_t)file.st_size).text,
              warnings ? ", " : "", warnings ? quantity_of(warnings, "warning").text : "");
    dialog_close(dialog->shell, dialog);
}

static void start_writing(ExportDialog *dialog)
{
    static const JobType type = {
        .run = export_work_run, .finish = finish_writing, .free_request = export_work_free};
    job_drop(&dialog->preview_job);
    ExportJob job = job_of(dialog);
    job_start(dialog->shell, &dialog->write_job, &type, dialog, export_work_new(&job, path_of(dialog)));
}

static bool answer_overwrite(void *data, const char *text, G_GNUC_UNUSED GError **error)
{
    if (g_ascii_strcasecmp(text, "y") == 0)
        start_writing(data);
    return true;
}

static void ask_to_write(ExportDialog *dialog)
{
    if (!g_file_test(path_of(dialog), G_FILE_TEST_IS_REGULAR)) {
        start_writing(dialog);
        return;
    }

    g_autofree char *question = g_strdup_printf("%s exists. Overwrite it, y or n?", path_of(dialog));
    shell_prompt_key(dialog->shell, question, answer_overwrite, dialog);
}

static bool answer_path(void *data, const char *text, G_GNUC_UNUSED GError **error)
{
    ExportDialog *dialog = data;
    g_free(dialog->path);
    if (g_str_has_prefix(text, "~/"))
        dialog->path = g_build_filename(g_get_home_dir(), text + 2, NULL);
    else
        dialog->path = *text ? g_strdup(text) : NULL;
    return true;
}

static bool answer_target(void *data, const char *text, G_GNUC_UNUSED GError **error)
{
    ExportDialog *dialog = data;
    g_free(dialog->target);
    dialog->target = *text ? g_strdup(text) : NULL;
    start_preview(dialog);
    return true;
}

// Goes on to the next layout that the format has, or back to its default.
static void next_layout(ExportDialog *dialog)
{
    dialog->layout = job_of(dialog).options.layout;
    do
        dialog->layout = (dialog->layout + 1) % LAYOUT_COUNT;
    while (dialog->layout != job_of(dialog).options.layout);
}

static bool offers(void *data, Action action)
{
    const ExportDialog *dialog = data;
    if (dialog->write_job)
        return action == ACTION_BACK;
    if (action == ACTION_NAME_TARGET)
        return format_of(dialog)->is_compiler_profile;
    if (action == ACTION_INFER_TAIL_CALLS)
        return export_infers_tail_calls(format_of(dialog));
    if (action == ACTION_MERGE_COLD)
        return has_cold_contexts(dialog);
    return action != ACTION_NEXT_MODE || format_of(dialog)->layouts != 0;
}

static void act(ExportDialog *dialog, Action action)
{
    switch (action) {
    case ACTION_OPEN:
        ask_to_write(dialog);
        break;
    case ACTION_NAME_FILE:
        shell_prompt(dialog->shell, "File", path_of(dialog), answer_path, dialog);
        break;
    case ACTION_NAME_TARGET:
        shell_prompt(dialog->shell, "Target binary", dialog->target, answer_target, dialog);
        break;
    case ACTION_NEXT_MODE:
        next_layout(dialog);
        start_preview(dialog);
        break;
    case ACTION_MERGE_COLD:
        dialog->keeps_cold = !dialog->keeps_cold;
        start_preview(dialog);
        break;
    case ACTION_INFER_TAIL_CALLS:
        dialog->no_infer_tail_calls = !dialog->no_infer_tail_calls;
        start_preview(dialog);
        break;
    default:
        list_act(&dialog->list, action);
    }
}

static void take_input(void *data, const Input *input)
{
    ExportDialog *dialog = data;
    Action action = action_for_key(EXPORT_DIALOG, input->key);
    if (action == ACTION_BACK) {
        dialog_close(dialog->shell, dialog);
        return;
    }
    if (!offers(dialog, action))
        return;

    size_t format = dialog->list.cursor;
    if (input->kind == INPUT_MOUSE)
        list_mouse(&dialog->list, &input->mouse);
    act(dialog, action);
    if (dialog->list.cursor != format)
        start_preview(dialog);
}

static void draw_format(void *data, size_t row, Pen *pen)
{
    const ExportDialog *dialog = data;
    pen_skip(pen, 1);
    pen_left(pen, ROLE_STRONG, LABEL_WIDTH, dialog->formats[row].name);
    pen_text(pen, ROLE_TEXT, dialog->formats[row].description);
}

static void draw_setting(Pen *pen, const char *label, Role role, const char *text)
{
    pen_format(pen, ROLE_DIM, " %s ", label);
    pen_name(pen, role, text);
    pen_skip(pen, 2);
}

static void draw_settings(const ExportDialog *dialog, Rect area)
{
    ExportJob job = job_of(dialog);
    g_autofree char *selected = selection_describe(job.selection, job.session, " · ");
    Pen pen = pen_at(area, 0);
    draw_setting(&pen, "Selection", *selected ? ROLE_SELECTED : ROLE_TEXT,
                 *selected ? selected : "the whole trace");

    pen = pen_at(area, 1);
    draw_setting(&pen, "File     ", ROLE_STRONG, path_of(dialog));
    if (job.options.format->layouts)
        draw_setting(&pen, "Layout", ROLE_TEXT,
                     job.options.layout ? export_layout_name(job.options.layout) : "default");
    if (has_cold_contexts(dialog))
        draw_setting(&pen, "Cold", ROLE_TEXT, job.options.merge_cold ? "merged" : "kept");
    if (job.options.format->is_compiler_profile)
        draw_setting(&pen, "Target", ROLE_TEXT, dialog->target ? dialog->target : "default");
}

static void draw_notes(const Notes *notes, Rect *area)
{
    for (size_t i = 0; i < MIN(notes_length(notes), MAX_NOTES) && area->height > 2; i++) {
        Pen pen = pen_at(rect_take_bottom(area, 1), 0);
        label_draw_note(&pen, notes_at(notes, i));
    }
}

// A line that is too long loses its middle, since a stack's weight stands at its end.
static void draw_start(const char *text, Rect area)
{
    for (int row = 0; row < area.height && *text; row++) {
        size_t length = strcspn(text, "\n");
        g_autofree char *line = g_strndup(text, MIN(length, MAX_LINE_BYTES));
        Pen pen = pen_at(area, row);
        pen_name(&pen, ROLE_TEXT, line);
        text += length + (text[length] != '\0');
    }
}

static void draw_preview(const ExportDialog *dialog, Rect box)
{
    Rect area = rect_inset(canvas_box(box, "Will write", false), 1, 0);
    if (dialog->write_job || !dialog->start) {
        if (dialog->write_job)
            canvas_paragraph(area, ROLE_DIM, "Writing…");
        else if (dialog->failure)
            canvas_paragraph(area, ROLE_ERROR, dialog->failure);
        else if (dialog->preview_job)
            canvas_paragraph(area, ROLE_DIM, "Preparing a preview…");
        return;
    }

    g_autofree char *size =
        g_strconcat(dialog->is_cut ? "over " : "", quantity_bytes(dialog->start->len).text, NULL);
    canvas_box_note(box, ROLE_DIM, size);
    draw_notes(dialog->notes, &area);
    if (format_of(dialog)->is_binary)
        canvas_paragraph(area, ROLE_DIM, "Binary data.");
    else
        draw_start(dialog->start->str, area);
}

// The command has no border, since the user would copy the border with it.
static void draw_command(const ExportDialog *dialog, Rect *body)
{
    ExportJob job = job_of(dialog);
    g_autofree char *command =
        export_command_line(&job, shell_invocation(dialog->shell)->opened_with, path_of(dialog));
    g_autoptr(GPtrArray) lines = command_lines_break(command, body->width);

    Rect area = rect_take_bottom(body, MIN((int)lines->len + 1, body->height));
    Pen pen = pen_at(area, 0);
    pen_text(&pen, ROLE_DIM,
             (int)lines->len < area.height ? "# The same from a shell:"
                                           : "# The same from a shell (enlarge the terminal to see it all):");
    for (guint i = 0; i < lines->len; i++) {
        pen = pen_at(area, (int)i + 1);
        pen_text(&pen, ROLE_ACCENT, lines->pdata[i]);
    }
}

static void draw(void *data, Rect body, Rect bar)
{
    ExportDialog *dialog = data;
    for (int row = 0; row < body.height; row++)
        pen_highlighted(body, row, HIGHLIGHT_NONE);

    Rect area = canvas_box(rect_take_top(&body, (int)dialog->list.count + SETTING_ROWS + 3), "Export", true);
    draw_settings(dialog, rect_take_bottom(&area, area.height > SETTING_ROWS ? SETTING_ROWS : 0));
    list_draw(&dialog->list, area, true, draw_format, dialog);
    draw_command(dialog, &body);
    if (body.height > 2)
        draw_preview(dialog, body);
    if (bar.height > 0)
        dialog_draw_hints(dialog->shell, bar, EXPORT_DIALOG, offers, dialog);
}

static void free_dialog(void *data)
{
    ExportDialog *dialog = data;
    job_drop(&dialog->write_job);
    clear_preview(dialog);
    g_free(dialog->path);
    g_free(dialog->target);
    g_free(dialog);
}

void export_dialog_open(Shell *shell)
{
    static const DialogType type = {.draw = draw, .input = take_input, .free = free_dialog};

    ExportDialog *dialog = g_new0(ExportDialog, 1);
    size_t count;
    dialog->shell = shell;
    dialog->formats = export_formats(&count);
    dialog->target = g_strdup(shell_invocation(shell)->target);
    list_set_count(&dialog->list, count);
    dialog_open(shell, &type, dialog);
    start_preview(dialog);
}
