#include "record/runtime/system/text.h"

#include <stddef.h>

char *text_append(char *end, const char *text)
{
    while ((*end = *text++))
        end++;
    return end;
}

char *text_append_number(char *end, unsigned number)
{
    if (number >= 10)
        end = text_append_number(end, number / 10);
    *end++ = (char)('0' + number % 10);
    *end = '\0';
    return end;
}

const char *text_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

bool text_equals(const char *a, const char *b)
{
    const char *rest = text_after(a, b);
    return rest && !*rest;
}

int text_number(const char *text)
{
    unsigned number = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        number = number * 10 + (unsigned)(*text - '0');
    return (int)number;
}

const char *path_base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

int path_folder_number(const char *path)
{
    const char *folder = path_base_name(path);
    if (folder == path)
        return 0;

    folder--;
    while (folder > path && folder[-1] != '/')
        folder--;
    return text_number(folder);
}
