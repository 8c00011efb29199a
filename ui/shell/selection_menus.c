// The menus that clear parts of the selection and choose its event.
#include "ui/shell/shell.h"
#include "ui/shell/state.h"

#include "model/open/selection_text.h"
#include "model/text/quantity.h"

#define SWAP(a, b)                                                                                           \
    do {                                                                                                     \
        __typeof__(a) first = (a);                                                                           \
        (a) = (b);                                                                                           \
        (b) = first;                                                                                         \
    } while (0)

typedef enum {
    PART_PIDS,
    PART_TIDS,
    PART_CPUS,
    PART_EXECUTIONS,
    PART_TIME,
    PART_POSITIONS,
    PART_EVENT,
    PART_CONTEXT, // the first --context pattern; the others follow
} SelectionPart;

// Moves one part out of the selection into a new one.
static Selection *take_part(Selection *from, unsigned part)
{
    Selection *to = selection_new();
    switch (part) {
    case PART_PIDS:
        SWAP(from->pids, to->pids);
        break;
    case PART_TIDS:
        SWAP(from->tids, to->tids);
        break;
    case PART_CPUS:
        SWAP(from->cpus, to->cpus);
        break;
    case PART_EXECUTIONS:
        SWAP(from->executions, to->executions);
        break;
    case PART_TIME:
        SWAP(from->from_time, to->from_time);
        SWAP(from->to_time, to->to_time);
        break;
    case PART_POSITIONS:
        SWAP(from->has_from, to->has_from);
        SWAP(from->has_to, to->has_to);
        SWAP(from->from, to->from);
        SWAP(from->to, to->to);
        break;
    case PART_EVENT:
        SWAP(from->event, to->event);
        break;
    default:
        g_ptr_array_add(to->contexts, g_ptr_array_steal_index(from->contexts, part - PART_CONTEXT));
    }
    return to;
}

// Describes each part (char *) that the selection has, and appends its SelectionPart (unsigned) to `parts`.
static GPtrArray *describe_parts(const Shell *shell, GArray *parts)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    for (unsigned part = 0; part < PART_CONTEXT + shell->selection->contexts->len; part++) {
        g_autoptr(Selection) rest = selection_copy(shell->selection);
        g_autoptr(Selection) taken = take_part(rest, part);
        if (selection_equal(rest, shell->selection))
            continue;

        g_ptr_array_add(items, shell_describe_selection(shell, taken, ", "));
        g_array_append_val(parts, part);
    }
    return items;
}

// Item 0 of the menu is the whole selection, and the others are its parts.
static void clear_part(void *data, size_t item)
{
    Shell *shell = data;
    if (item == 0) {
        shell_select(shell, selection_new_like(shell->selection));
        return;
    }

    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(unsigned));
    g_ptr_array_unref(describe_parts(shell, parts));
    Selection *rest = selection_copy(shell->selection);
    selection_free(take_part(rest, g_array_index(parts, unsigned, item - 1)));
    shell_select(shell, rest);
}

void selection_menu_clear(Shell *shell)
{
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(unsigned));
    g_autoptr(GPtrArray) items = describe_parts(shell, parts);
    if (items->len == 0) {
        shell_say(shell, "There is no selection to clear: the whole trace counts");
        return;
    }

    g_ptr_array_insert(items, 0, g_strdup("The whole selection"));
    shell_menu(shell, "Clear", (const char *const *)items->pdata, items->len, clear_part, shell);
}

// The events (const Event *) that recorded something.
static GPtrArray *find_sources(const Recording *recording)
{
    GPtrArray *sources = g_ptr_array_new();
    for (guint i = 0; i < recording->events->len; i++) {
        Event *event = &g_array_index(recording->events, Event, i);
        if (event->is_pt ? recording->streams->len > 0 : event->samples > 0)
            g_ptr_array_add(sources, event);
    }
    return sources;
}

static void choose_event(void *data, size_t item)
{
    Shell *shell = data;
    g_autoptr(GPtrArray) sources = find_sources(shell->session->recording);
    const Event *event = sources->pdata[item];

    Selection *selection = selection_copy(shell->selection);
    g_autoptr(GError) error = NULL;
    if (!selection_parse_option(selection, shell->session, "event", event->name, NULL, &error))
        shell_complain(shell, "%s", error->message);
    shell_select(shell, selection);
}

void selection_menu_event(Shell *shell)
{
    g_autoptr(GPtrArray) sources = find_sources(shell->session->recording);
    if (sources->len < 2) {
        shell_say(shell, "This trace has no other event");
        return;
    }

    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < sources->len; i++) {
        const Event *event = sources->pdata[i];
        Quantity samples = quantity_of(event->samples, "sample");
        g_ptr_array_add(items, g_strdup_printf("%s (%s)", event->name, event->is_pt ? "PT" : samples.text));
    }
    shell_menu(shell, "Event", (const char *const *)items->pdata, items->len, choose_event, shell);
}
