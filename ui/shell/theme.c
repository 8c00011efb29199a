#include "ui/shell/theme.h"

#include <curses.h>

#define DEFAULT (-1)

typedef struct {
    short text, background;
} Colours;

typedef struct {
    Colours rich, basic; // with 256 colours, and with 8
    attr_t attributes;   // with colours
    attr_t monochrome;   // without
} Style;

enum {
    STYLE_CURSOR = ROLE_COUNT,
    STYLE_RESTING,
    STYLE_COUNT,
};

// The terminal's background is not known. Text on it has a middle tone, which reads on black and on white,
// and whatever sets a background sets the text's colour too.
static const Style styles[STYLE_COUNT] = {
    [ROLE_TEXT] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, 0, 0},
    [ROLE_DIM] = {{244, DEFAULT}, {DEFAULT, DEFAULT}, 0, A_DIM},
    [ROLE_STRONG] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_HEADING] = {{67, DEFAULT}, {COLOR_CYAN, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_BORDER] = {{242, DEFAULT}, {DEFAULT, DEFAULT}, 0, A_DIM},
    [ROLE_ACCENT] = {{32, DEFAULT}, {COLOR_CYAN, DEFAULT}, 0, 0},
    [ROLE_KEY] = {{32, DEFAULT}, {COLOR_CYAN, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_FUNCTION] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_SOURCE] = {{65, DEFAULT}, {COLOR_GREEN, DEFAULT}, 0, 0},
    [ROLE_NUMBER] = {{31, DEFAULT}, {COLOR_CYAN, DEFAULT}, 0, 0},
    [ROLE_BRANCH] = {{133, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, 0, 0},
    [ROLE_GOOD] = {{64, DEFAULT}, {COLOR_GREEN, DEFAULT}, 0, 0},
    [ROLE_WARNING] = {{136, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, 0, 0},
    [ROLE_ERROR] = {{167, DEFAULT}, {COLOR_RED, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_SELECTED] = {{166, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_BAR] = {{32, DEFAULT}, {COLOR_CYAN, DEFAULT}, 0, 0},
    [ROLE_TITLE] = {{252, 238}, {COLOR_WHITE, COLOR_BLUE}, 0, A_REVERSE},
    [ROLE_TITLE_STRONG] = {{231, 238}, {COLOR_WHITE, COLOR_BLUE}, A_BOLD, A_REVERSE | A_BOLD},
    [ROLE_TITLE_SELECTION] = {{16, 214}, {COLOR_BLACK, COLOR_YELLOW}, 0, A_BOLD},
    [ROLE_SYSTEM_CALL] = {{16, 152}, {COLOR_BLACK, COLOR_GREEN}, 0, A_UNDERLINE},
    [ROLE_TAB] = {{231, 31}, {COLOR_WHITE, COLOR_BLUE}, A_BOLD, A_REVERSE | A_BOLD},
    [ROLE_SHRANK_MUCH] = {{16, 75}, {COLOR_WHITE, COLOR_BLUE}, 0, A_UNDERLINE | A_BOLD},
    [ROLE_SHRANK] = {{16, 153}, {COLOR_BLACK, COLOR_GREEN}, 0, A_UNDERLINE},
    [ROLE_UNCHANGED] = {{16, 251}, {COLOR_BLACK, COLOR_WHITE}, 0, A_UNDERLINE},
    [ROLE_GREW] = {{16, 217}, {COLOR_BLACK, COLOR_YELLOW}, 0, A_UNDERLINE},
    [ROLE_GREW_MUCH] = {{16, 203}, {COLOR_WHITE, COLOR_RED}, 0, A_UNDERLINE | A_BOLD},
    [ROLE_HEAT] = {{67, DEFAULT}, {DEFAULT, DEFAULT}, 0, 0},
    {{64, DEFAULT}, {COLOR_GREEN, DEFAULT}, 0, 0},
    {{136, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, 0, 0},
    {{166, DEFAULT}, {COLOR_RED, DEFAULT}, 0, A_BOLD},
    {{203, DEFAULT}, {COLOR_RED, DEFAULT}, 0, A_BOLD},
    [ROLE_SERIES] = {{68, DEFAULT}, {COLOR_BLUE, DEFAULT}, 0, 0},
    {{71, DEFAULT}, {COLOR_GREEN, DEFAULT}, 0, 0},
    {{173, DEFAULT}, {COLOR_RED, DEFAULT}, 0, 0},
    {{134, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, 0, 0},
    {{37, DEFAULT}, {COLOR_CYAN, DEFAULT}, 0, 0},
    {{168, DEFAULT}, {COLOR_YELLOW, DEFAULT}, 0, 0},
    [ROLE_FLAME] = {{16, 209}, {COLOR_BLACK, COLOR_YELLOW}, 0, A_UNDERLINE},
    {{16, 215}, {COLOR_WHITE, COLOR_RED}, 0, A_UNDERLINE},
    {{16, 221}, {COLOR_BLACK, COLOR_YELLOW}, 0, A_UNDERLINE},
    {{16, 216}, {COLOR_WHITE, COLOR_RED}, 0, A_UNDERLINE},
    {{16, 179}, {COLOR_BLACK, COLOR_YELLOW}, 0, A_UNDERLINE},
    {{16, 222}, {COLOR_WHITE, COLOR_RED}, 0, A_UNDERLINE},
    [STYLE_CURSOR] = {{231, 25}, {COLOR_BLACK, COLOR_CYAN}, 0, A_REVERSE},
    [STYLE_RESTING] = {{255, 240}, {COLOR_BLACK, COLOR_WHITE}, 0, A_UNDERLINE},
};

static bool is_coloured;

void theme_start(void)
{
    const char *no_color = g_getenv("NO_COLOR");
    is_coloured = !(no_color && *no_color) && has_colors() && start_color() == OK &&
                  use_default_colors() == OK && COLOR_PAIRS > STYLE_COUNT;

    for (int i = 0; is_coloured && i < STYLE_COUNT; i++) {
        Colours colours = COLORS >= 256 ? styles[i].rich : styles[i].basic;
        init_pair((short)(i + 1), colours.text, colours.background);
    }
}

void theme_use(Role role, Highlight highlight)
{
    int style = (int)role;
    if (highlight == HIGHLIGHT_CURSOR)
        style = STYLE_CURSOR;
    else if (highlight == HIGHLIGHT_RESTING)
        style = STYLE_RESTING;

    // Eight colours include no grey, so dim text needs the attribute.
    attr_t dim = COLORS < 256 ? styles[style].monochrome & A_DIM : 0;
    if (is_coloured)
        attr_set(styles[role].attributes | dim, (short)(style + 1), NULL);
    else
        attr_set(styles[style].monochrome | (styles[role].monochrome & A_BOLD), 0, NULL);
}

Role role_change(int level)
{
    return (Role)((int)ROLE_UNCHANGED + level);
}

Role role_heat(double fraction)
{
    static const double thresholds[HEAT_LEVELS - 1] = {0.02, 0.1, 0.3, 0.6};
    unsigned level = 0;
    while (level < G_N_ELEMENTS(thresholds) && fraction >= thresholds[level])
        level++;
    return ROLE_HEAT + level;
}

Role role_series(unsigned index)
{
    return ROLE_SERIES + index % SERIES_COLOURS;
}
