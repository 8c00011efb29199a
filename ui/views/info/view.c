// The Info view: what the trace contains, what is missing, what that cost and how to fix it.
#include "model/contexts/collect.h"
#include "model/overview/binary_loss.h"
#include "model/overview/info.h"
#include "model/samples/sample_place.h"
#include "model/text/quantity.h"
#include "ui/shell/list.h"
#include "ui/shell/shell.h"

#define LABEL_WIDTH 13

typedef struct {
    char *label, *text;
    Role label_role, role;
    const BinaryInfo *binary; // the one that the line is about, or NULL
} InfoLine;

typedef struct {
    Shell *shell;
    Info *info;               // NULL at first
    Notes *sample_notes;      // what unwinding the selected samples dropped; NULL until known, and for PT
    uint64_t *binary_samples; // the selected samples by BinaryId; NULL until known, and for PT
    Job *info_job, *sample_job;
    GHashTable
        *toggled;  // the set of binaries (const BinaryInfo *) whose details the user has opened or closed
    GArray *lines; // InfoLine
    int width;     // to which the lines are wrapped; 0 if they are out of date
    List list;
} InfoView;

static bool collect_info(JobWork *work, Progress *progress, GError **error)
{
    work->result = info_collect(work->session, progress, error);
    return work->result != NULL;
}

static void adopt_info(void *owner, JobWork *work, G_GNUC_UNUSED const GError *error)
{
    InfoView *view = owner;
    if (!work->result)
        return;

    info_free(view->info);
    view->info = g_steal_pointer(&work->result);
    view->width = 0;
}

// What becomes InfoView's `sample_notes` and `binary_samples`.
typedef struct {
    Notes *notes;
    uint64_t *binary_samples;
} SampleFacts;

static void free_sample_facts(void *data)
{
    SampleFacts *facts = data;
    notes_free(facts->notes);
    g_free(facts->binary_samples);
    g_free(facts);
}

// The request is the index (uint32_t) of the sampled event.
static bool collect_sample_facts(JobWork *work, Progress *progress, GError **error)
{
    const uint32_t *event = work->request;
    SampleFacts *facts = g_new0(SampleFacts, 1);
    work->result = facts;

    g_autoptr(ContextCounts) counts =
        context_counts_collect(work->session, work->selection, &(CountScope){0}, progress, error);
    if (!counts)
        return false;

    facts->notes = notes_new();
    notes_merge(facts->notes, counts->notes);
    facts->binary_samples = sample_place_count(work->session, work->selection, *event, progress, error);
    return facts->binary_samples != NULL;
}

static void adopt_sample_facts(void *owner, JobWork *work, const GError *error)
{
    InfoView *view = owner;
    SampleFacts *facts = work->result;
    view->sample_notes = g_steal_pointer(&facts->notes);
    view->binary_samples = g_steal_pointer(&facts->binary_samples);
    view->width = 0;

    if (error && error->code != ERROR_CANCELLED)
        shell_complain(view->shell, "%s", error->message);
}

static void notice(void *data, unsigned notices)
{
    static const JobType info_job = {
        .run = collect_info, .finish = adopt_info, .free_result = (GDestroyNotify)info_free};
    static const JobType sample_job = {
        .run = collect_sample_facts,
        .finish = adopt_sample_facts,
        .free_request = g_free,
        .free_result = free_sample_facts,
    };
    InfoView *view = data;
    view->width = 0;

    // Decoding can add to the notes on finding code, so they are collected again once it has ended.
    bool is_decoded = notices & NOTICE_INDEXED && shell_flow_stats(view->shell);
    if ((view->info && is_decoded) || (!view->info && !view->info_job))
        job_start(view->shell, &view->info_job, &info_job, view, NULL);
    if (!(notices & NOTICE_SELECTION))
        return;

    g_clear_pointer(&view->sample_notes, notes_free);
    g_clear_pointer(&view->binary_samples, g_free);
    job_drop(&view->sample_job);

    Source source;
    if (session_source(shell_session(view->shell), shell_selection(view->shell), &source, NULL) &&
        !source.is_pt)
        job_start(view->shell, &view->sample_job, &sample_job, view,
                  g_memdup2(&source.event, sizeof source.event));
}

// Wraps the text; the label stands only in the first line.
static void add(InfoView *view, InfoLine line)
{
    g_autoptr(GPtrArray) texts = text_wrap(line.text, view->width - LABEL_WIDTH - 2);
    for (guint i = 0; i < MAX(texts->len, 1); i++) {
        InfoLine piece = line;
        piece.label = g_strdup(i == 0 ? line.label : "");
        piece.text = g_strdup(i < texts->len ? texts->pdata[i] : "");
        g_array_append_val(view->lines, piece);
    }
}

static void add_heading(InfoView *view, char *title, char *summary)
{
    if (view->lines->len > 0)
        add(view, (InfoLine){.label = "", .text = ""});
    add(view, (InfoLine){.label = title, .text = summary, .label_role = ROLE_HEADING, .role = ROLE_DIM});
}

G_GNUC_PRINTF(4, 5)
static void add_detail(InfoView *view, const BinaryInfo *binary, Role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add(view, (InfoLine){.label = "", .text = text, .label_role = ROLE_DIM, .role = role, .binary = binary});
}

static LossSources loss_sources(const InfoView *view)
{
    return (LossSources){.stats = shell_flow_stats(view->shell), .samples = view->binary_samples};
}

static void add_binary(InfoView *view, const BinaryInfo *binary, bool is_open)
{
    static const Role roles[] = {
        [BINARY_FOUND] = ROLE_GOOD, [BINARY_MISSING] = ROLE_WARNING, [BINARY_MISMATCHED] = ROLE_ERROR};
    g_autofree char *label = g_strconcat(is_open ? "▾ " : "▸ ", binary_status_name(binary->status), NULL);
    add(view, (InfoLine){.label = label,
                         .text = (char *)binary->path,
                         .label_role = roles[binary->status],
                         .role = ROLE_TEXT,
                         .binary = binary});

    LossSources sources = loss_sources(view);
    g_autofree char *loss = binary_loss_describe(&sources, binary);
    if (loss)
        add_detail(view, binary, ROLE_ERROR, "cost: %s", loss);
    if (!is_open)
        return;

    g_autoptr(GArray) details = info_binary_details(binary);
    for (guint i = 0; i < details->len; i++) {
        const BinaryDetail *detail = &g_array_index(details, BinaryDetail, i);
        bool is_verified = detail->text == binary->build_id && binary->is_verified;
        add_detail(view, binary, detail->text == binary->remedy ? ROLE_STRONG : ROLE_DIM, "%s: %s%s",
                   detail->label, detail->text, is_verified ? ", verified" : "");
    }
}

// Lists either the binaries that the user should supply, or all the others.
static void add_binaries(InfoView *view, char *title, bool to_fix)
{
    LossSources sources = loss_sources(view);
    g_autoptr(GPtrArray) binaries = g_ptr_array_new();
    unsigned counts[BINARY_MISMATCHED + 1] = {0};
    for (guint i = 0; i < view->info->binaries->len; i++) {
        BinaryInfo *binary = view->info->binaries->pdata[i];
        counts[binary->status]++;
        if (binary_loss_matters(&sources, binary) == to_fix)
            g_ptr_array_add(binaries, binary);
    }
    if (to_fix && binaries->len == 0)
        return;

    binary_loss_sort(&sources, binaries);
    g_autofree char *summary =
        g_strdup_printf("%u found, %u missing, %u mismatched in all", counts[BINARY_FOUND],
                        counts[BINARY_MISSING], counts[BINARY_MISMATCHED]);
    add_heading(view, title, to_fix ? "the binaries that cost most come first" : summary);
    for (guint i = 0; i < binaries->len; i++) {
        bool opens_by_itself = to_fix && i == 0;
        add_binary(view, binaries->pdata[i],
                   opens_by_itself != g_hash_table_contains(view->toggled, binaries->pdata[i]));
    }
}

static void add_notes(InfoView *view)
{
    const FlowStats *stats = shell_flow_stats(view->shell);
    g_autoptr(Notes) notes = notes_new();
    notes_merge(notes, view->info->notes);
    if (stats)
        notes_merge(notes, stats->notes);
    if (view->sample_notes)
        notes_merge(notes, view->sample_notes);

    bool is_pending = view->sample_job || (!stats && shell_session(view->shell)->recording->streams->len > 0);
    if (is_pending)
        add_heading(view, "Warnings", "more may come once the trace is decoded");
    else
        add_heading(view, "Warnings", notes_length(notes) > 0 ? "" : "none: nothing was lost or dropped");

    for (size_t i = 0; i < notes_length(notes); i++) {
        const Note *note = notes_at(notes, i);
        g_autofree char *count =
            g_strdup_printf("%*s", LABEL_WIDTH - 2, note->count ? quantity_count(note->count).text : "•");
        add(view,
            (InfoLine){.label = count, .text = note->cause, .label_role = ROLE_WARNING, .role = ROLE_TEXT});
    }
}

static void make_lines(InfoView *view, int width)
{
    view->width = width;
    g_array_set_size(view->lines, 0);

    add_notes(view);
    add_binaries(view, "To fix", true);

    add_heading(view, "Recording", "");
    for (guint i = 0; i < view->info->facts->len; i++) {
        const InfoFact *fact = &g_array_index(view->info->facts, InfoFact, i);
        add(view,
            (InfoLine){
                .label = (char *)fact->label, .text = fact->text, .label_role = ROLE_DIM, .role = ROLE_TEXT});
    }
    add_binaries(view, "Binaries", false);
    list_set_count(&view->list, view->lines->len);
}

static const InfoLine *line_at(const InfoView *view, size_t row)
{
    return &g_array_index(view->lines, InfoLine, row);
}

static void draw_line(void *data, size_t row, Pen *pen)
{
    const InfoLine *line = line_at(data, row);
    pen_skip(pen, 1);
    pen_left(pen, line->label_role, LABEL_WIDTH, line->label);
    pen_text(pen, line->role, line->text);
}

static void draw(void *data, Rect area)
{
    InfoView *view = data;
    area = canvas_box(area, "Info", true);
    if (!view->info) {
        canvas_explain(area, "Looking for the binaries…", NULL);
        return;
    }

    if (view->width != area.width)
        make_lines(view, area.width);
    list_draw(&view->list, area, true, draw_line, view);
}

static const BinaryInfo *current_binary(const InfoView *view)
{
    return view->list.count > 0 ? line_at(view, view->list.cursor)->binary : NULL;
}

static bool act(void *data, Action action)
{
    InfoView *view = data;
    const BinaryInfo *binary = current_binary(view);
    if (action != ACTION_OPEN || !binary)
        return list_act(&view->list, action);

    if (!g_hash_table_remove(view->toggled, binary))
        g_hash_table_add(view->toggled, (void *)binary);

    // Put the cursor on the binary's first line, which stays when its details close.
    while (line_at(view, view->list.cursor - 1)->binary == binary)
        view->list.cursor--;
    view->width = 0;
    return true;
}

static bool offers(void *data, Action action)
{
    return action != ACTION_OPEN || current_binary(data);
}

static bool take_mouse(void *data, const Mouse *mouse)
{
    InfoView *view = data;
    return list_mouse(&view->list, mouse);
}

static bool line_matches(void *data, size_t row, const char *text)
{
    const InfoLine *line = line_at(data, row);
    return search_matches(line->label, text) || search_matches(line->text, text);
}

static bool search(void *data, const char *text, Direction direction)
{
    InfoView *view = data;
    return list_search(&view->list, text, direction, line_matches, view);
}

static void clear_line(void *data)
{
    InfoLine *line = data;
    g_free(line->label);
    g_free(line->text);
}

static void *create(Shell *shell)
{
    InfoView *view = g_new(InfoView, 1);
    *view = (InfoView){.shell = shell,
                       .toggled = g_hash_table_new(NULL, NULL),
                       .lines = g_array_new(false, false, sizeof(InfoLine))};
    g_array_set_clear_func(view->lines, clear_line);
    return view;
}

static void destroy(void *data)
{
    InfoView *view = data;
    info_free(view->info);
    notes_free(view->sample_notes);
    g_free(view->binary_samples);
    g_hash_table_unref(view->toggled);
    g_array_unref(view->lines);
    g_free(view);
}

const ViewType info_view = {
    .create = create,
    .destroy = destroy,
    .draw = draw,
    .act = act,
    .notice = notice,
    .mouse = take_mouse,
    .search = search,
    .offers = offers,
};
