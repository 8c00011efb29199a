#include "ui/shell/input.h"

#include <curses.h>

#define ESCAPE 033
#define DELETE 0177
#define ESCAPE_DELAY_MS 25
#define MOST_MOUSE_EVENTS 8
#define DOUBLE_CLICK_US 400000
#define IDLE_QUERY_CODE (KEY_MAX + 9999)

typedef struct {
    wint_t code;
    const char *name;
} KeyName;

static const KeyName function_keys[] = {
    {KEY_UP, "Up"},     {KEY_DOWN, "Down"}, {KEY_LEFT, "Left"},   {KEY_RIGHT, "Right"},
    {KEY_HOME, "Home"}, {KEY_END, "End"},   {KEY_PPAGE, "PgUp"},  {KEY_NPAGE, "PgDn"},
    {KEY_DC, "Delete"}, {KEY_F(1), "F1"},   {KEY_ENTER, "Enter"}, {KEY_BACKSPACE, "Backspace"},
    {KEY_BTAB, "Tab"},
};

static const KeyName characters[] = {
    {'\r', "Enter"}, {'\n', "Enter"},     {'\t', "Tab"},         {' ', "Space"},
    {ESCAPE, "Esc"}, {'\b', "Backspace"}, {DELETE, "Backspace"},
};

// Input is read from a window that is never drawn on, since reading refreshes the window.
static WINDOW *window;

void input_start(void)
{
    raw();
    noecho();
    nonl();
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);

    window = newpad(1, 1);
    keypad(window, true);
    nodelay(window, true);

    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    define_key("\033[9999~", IDLE_QUERY_CODE);
}

// False if `names` lacks the code.
static bool name_key(Input *input, const KeyName *names, size_t count, wint_t code)
{
    for (size_t i = 0; i < count; i++) {
        if (names[i].code == code) {
            g_strlcpy(input->key, names[i].name, sizeof input->key);
            return true;
        }
    }
    return false;
}

static void name_character(Input *input, wint_t code)
{
    input->character = g_unichar_isprint(code) ? code : 0;
    if (name_key(input, characters, G_N_ELEMENTS(characters), code))
        return;

    if (code < ' ')
        g_snprintf(input->key, sizeof input->key, "Ctrl-%c", (int)code + '@');
    else
        g_unichar_to_utf8(code, input->key);
}

// Events that arrive together come as one KEY_MOUSE, and curses hands them out newest first.
static MEVENT mouse_events[MOST_MOUSE_EVENTS];
static size_t mouse_event_count;

static void collect_mouse_events(void)
{
    while (mouse_event_count < MOST_MOUSE_EVENTS && getmouse(&mouse_events[mouse_event_count]) == OK)
        mouse_event_count++;
}

// False for an event that means nothing, such as the release that ends a plain click.
static bool translate_mouse(Input *input, MEVENT event)
{
    static Mouse last_click;
    static gint64 last_click_time;
    *input = (Input){.kind = INPUT_MOUSE, .mouse = {.kind = MOUSE_CLICK, .x = event.x, .y = event.y}};
    bool has_moved = event.x != last_click.x || event.y != last_click.y;

    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)) {
        input->mouse.kind = event.bstate & BUTTON4_PRESSED ? MOUSE_WHEEL_UP : MOUSE_WHEEL_DOWN;
    } else if (event.bstate & BUTTON1_PRESSED) {
        gint64 now = g_get_monotonic_time();
        bool is_double = !has_moved && now - last_click_time < DOUBLE_CLICK_US;
        input->mouse.kind = is_double ? MOUSE_DOUBLE_CLICK : MOUSE_CLICK;
        last_click = input->mouse;
        last_click_time = is_double ? 0 : now;
    } else {
        input->kind = INPUT_DRAG;
        input->origin = last_click;
        return event.bstate & BUTTON1_RELEASED && has_moved;
    }
    return true;
}

// Reads a character that has arrived already; 0 if there is none.
static wint_t read_pending(void)
{
    wint_t code;
    int status = wget_wch(window, &code);
    if (status == KEY_CODE_YES)
        ungetch((int)code);
    return status == OK ? code : 0;
}

// Handles an escape character that curses did not take for part of a known key. It is either the Esc key, or
// starts a sequence that terminfo lacks, whose rest must be swallowed so that it does not act as keys.
// Terminals often disagree with terminfo about Home and End, so those two are recognised here.
static bool read_escape(Input *input)
{
    static const KeyName endings[] = {{'H', "Home"}, {'F', "End"}};
    wint_t code = read_pending();
    if (code != '[' && code != 'O') {
        if (code)
            unget_wch((wchar_t)code);
        name_character(input, ESCAPE);
        return true;
    }

    do
        code = read_pending();
    while (code >= ' ' && code < '@');
    return name_key(input, endings, G_N_ELEMENTS(endings), code);
}

// Takes what wget_wch() returned. False for a key that has no name.
static bool translate(Input *input, int status, wint_t code)
{
    if (status == OK && code == ESCAPE)
        return read_escape(input);

    if (status == OK) {
        name_character(input, code);
        return true;
    }
    if (code == IDLE_QUERY_CODE) {
        input->kind = INPUT_IDLE_QUERY;
        return true;
    }
    return name_key(input, function_keys, G_N_ELEMENTS(function_keys), code);
}

bool input_read(Input *input)
{
    for (;;) {
        while (mouse_event_count > 0)
            if (translate_mouse(input, mouse_events[--mouse_event_count]))
                return true;

        wint_t code;
        int status = wget_wch(window, &code);
        if (status == ERR)
            return false;

        *input = (Input){.kind = INPUT_KEY};
        if (status == KEY_CODE_YES && code == KEY_MOUSE)
            collect_mouse_events();
        else if (translate(input, status, code))
            return true;
    }
}
