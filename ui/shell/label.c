#include "ui/shell/label.h"

#include "model/text/quantity.h"

Label label_time(const Session *session, uint64_t time, uint64_t resolution_ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    Label label = {"?"};
    if (time == NO_TIME || time == END_OF_TIME)
        return label;

    bool is_early = time < session->start_time;
    uint64_t offset = is_early ? session->start_time - time : time - session->start_time;

    size_t unit = 0;
    uint64_t scale = 1;
    for (; unit + 1 < G_N_ELEMENTS(units) && MAX(offset, resolution_ns) >= scale * 1000; unit++)
        scale *= 1000;

    // As many decimals as tell two times `resolution_ns` apart.
    int decimals = 0;
    for (uint64_t digit = scale; digit > MAX(resolution_ns, 1); digit /= 10)
        decimals++;

    g_snprintf(label.text, sizeof label.text, "%c%.*f %s", is_early ? '-' : '+', decimals,
               (double)offset / (double)scale, units[unit]);
    return label;
}

Label label_thread(const Thread *thread)
{
    Label label;
    const char *name = thread->comm;
    if (!name)
        name = thread->tid == 0 ? "idle" : "tid";

    if (thread->tid == NO_ID && thread->cpu != NO_ID)
        g_snprintf(label.text, sizeof label.text, "CPU %d, no owner", thread->cpu);
    else if (thread->tid == NO_ID)
        g_strlcpy(label.text, "unknown thread", sizeof label.text);
    else if (thread->cpu != NO_ID)
        g_snprintf(label.text, sizeof label.text, "%.64s, CPU %d", name, thread->cpu);
    else
        g_snprintf(label.text, sizeof label.text, "%.64s %d", name, thread->tid);
    return label;
}

void label_draw_note(Pen *pen, const Note *note)
{
    g_autofree char *count =
        note->count ? g_strconcat(": ", quantity_count(note->count).text, NULL) : g_strdup("");
    int count_width = MIN(text_width(count), pen_room(pen));
    pen->end -= count_width;
    pen_text(pen, ROLE_WARNING, note->cause);
    pen->end += count_width;
    pen_text(pen, ROLE_WARNING, count);
}
