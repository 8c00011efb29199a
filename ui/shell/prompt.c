// Asks for a line of text, with the editing keys of a shell.
#include "ui/shell/shell.h"
#include "ui/shell/state.h"

#include "ui/shell/terminal.h"

typedef struct {
    Shell *shell;
    char *label;
    GString *text;
    size_t cursor; // in bytes
    bool takes_one_key;
    PromptAnswer *answer;
    void *data;
} Prompt;

// The byte offset of the character before, or after, the one at `offset`.
static size_t previous_offset(const Prompt *prompt, size_t offset)
{
    const char *text = prompt->text->str;
    const char *previous = g_utf8_find_prev_char(text, text + offset);
    return previous ? (size_t)(previous - text) : 0;
}

static size_t next_offset(const Prompt *prompt, size_t offset)
{
    const char *text = prompt->text->str;
    return text[offset] ? (size_t)(g_utf8_find_next_char(text + offset, NULL) - text) : offset;
}

static size_t word_start(const Prompt *prompt)
{
    size_t start = previous_offset(prompt, prompt->cursor);
    while (start > 0 && !strchr(" /,;:", prompt->text->str[start - 1]))
        start--;
    return start;
}

static void erase(Prompt *prompt, size_t from, size_t to)
{
    g_string_erase(prompt->text, (gssize)from, (gssize)(to - from));
    prompt->cursor = from;
}

// Applies one editing key, with the meanings that readline gives them.
static void edit(Prompt *prompt, const Input *input)
{
    size_t cursor = prompt->cursor;
    if (input->character) {
        g_string_insert_unichar(prompt->text, (gssize)cursor, input->character);
        prompt->cursor = next_offset(prompt, cursor);
    } else if (input_is(input, "Backspace")) {
        erase(prompt, previous_offset(prompt, cursor), cursor);
    } else if (input_is(input, "Delete") || input_is(input, "Ctrl-D")) {
        erase(prompt, cursor, next_offset(prompt, cursor));
    } else if (input_is(input, "Ctrl-W")) {
        erase(prompt, word_start(prompt), cursor);
    } else if (input_is(input, "Ctrl-U")) {
        erase(prompt, 0, cursor);
    } else if (input_is(input, "Ctrl-K")) {
        erase(prompt, cursor, prompt->text->len);
    } else if (input_is(input, "Left") || input_is(input, "Ctrl-B")) {
        prompt->cursor = previous_offset(prompt, cursor);
    } else if (input_is(input, "Right") || input_is(input, "Ctrl-F")) {
        prompt->cursor = next_offset(prompt, cursor);
    } else if (input_is(input, "Home") || input_is(input, "Ctrl-A")) {
        prompt->cursor = 0;
    } else if (input_is(input, "End") || input_is(input, "Ctrl-E")) {
        prompt->cursor = prompt->text->len;
    }
}

static void submit(Prompt *prompt, const char *text)
{
    g_autoptr(GError) error = NULL;
    if (prompt->answer(prompt->data, text, &error))
        dialog_close(prompt->shell, prompt);
    else
        shell_complain(prompt->shell, "%s", error->message);
}

static void take_input(void *data, const Input *input)
{
    Prompt *prompt = data;
    if (input->kind != INPUT_KEY)
        return;

    if (input_is(input, "Esc") || (prompt->takes_one_key && !input->character)) {
        dialog_close(prompt->shell, prompt);
    } else if (prompt->takes_one_key) {
        char text[8] = "";
        g_unichar_to_utf8(input->character, text);
        submit(prompt, text);
    } else if (input_is(input, "Enter")) {
        submit(prompt, prompt->text->str);
    } else {
        edit(prompt, input);
    }
}

static void draw(void *data, Rect body, Rect bar)
{
    const Prompt *prompt = data;
    if (prompt->shell->message)
        dialog_draw_hints(prompt->shell, rect_take_bottom(&body, 1), EVERY_VIEW, NULL, NULL);

    Pen pen = pen_at(bar, 0);
    pen_skip(&pen, 1);
    Pen label = pen_take(&pen, bar.width - (prompt->takes_one_key ? 4 : bar.width / 3));
    pen_name(&label, ROLE_KEY, prompt->label);
    pen.x = label.x;
    pen_text(&pen, ROLE_KEY, g_str_has_suffix(prompt->label, "?") ? " " : ": ");

    // Long text scrolls, to keep the cursor in sight.
    g_autofree char *head = g_strndup(prompt->text->str, prompt->cursor);
    size_t start = 0;
    while (head[start] && text_width(head + start) >= pen_room(&pen))
        start = next_offset(prompt, start);
    pen_text(&pen, ROLE_TEXT, head + start);
    terminal_place_cursor(pen.x, pen.y);
    pen_text(&pen, ROLE_TEXT, prompt->text->str + prompt->cursor);
}

static void free_prompt(void *data)
{
    Prompt *prompt = data;
    g_free(prompt->label);
    g_string_free(prompt->text, true);
    g_free(prompt);
}

static Prompt *open_prompt(Shell *shell, const char *label, const char *initial, PromptAnswer *answer,
                           void *data)
{
    static const DialogType type = {.draw = draw, .input = take_input, .free = free_prompt};
    Prompt *prompt = g_new(Prompt, 1);
    *prompt = (Prompt){.shell = shell,
                       .label = g_strdup(label),
                       .text = g_string_new(initial),
                       .answer = answer,
                       .data = data};
    prompt->cursor = prompt->text->len;

    dialog_open(shell, &type, prompt);
    return prompt;
}

void shell_prompt(Shell *shell, const char *label, const char *initial, PromptAnswer *answer, void *data)
{
    open_prompt(shell, label, initial, answer, data);
}

void shell_prompt_key(Shell *shell, const char *label, PromptAnswer *answer, void *data)
{
    Prompt *prompt = open_prompt(shell, label, NULL, answer, data);
    prompt->takes_one_key = true;
}
