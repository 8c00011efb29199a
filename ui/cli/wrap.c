#include "ui/cli/wrap.h"

#include <string.h>

#define LINE_WIDTH 79

void wrap_append(GString *text, const char *sentences, int indent)
{
    g_auto(GStrv) words = g_strsplit(sentences, " ", -1);
    size_t column = (size_t)indent;
    for (char **word = words; *word; word++) {
        if (word != words && column + 1 + strlen(*word) > LINE_WIDTH) {
            g_string_append_printf(text, "\n%*s", indent, "");
            column = (size_t)indent;
        } else if (word != words) {
            g_string_append_c(text, ' ');
            column++;
        }

        g_string_append(text, *word);
        column += strlen(*word);
    }
    g_string_append_c(text, '\n');
}
