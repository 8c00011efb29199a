#include "model/cursor/cursor_listing.h"

enum {
    LONGEST_LAP = 96, // rows
    FEWEST_LAPS = 3,
    FEWEST_FOLDED_ROWS = 4,
    LOOK_STEPS = 100000, // a few hundredths of a second
};

// The rows on one side of the start. All of its arrays hold Row, nearest first.
typedef struct {
    Direction direction;
    Granularity granularity;
    bool folds_loops;
    GArray *rows;
    GArray *ahead; // whole stretches, read but not yet listed
    GArray *lap;   // of the loop that is being counted or unfolded; else empty
    bool is_unfolding;
    bool is_long_loop; // it has outlasted a look, so one more would only raise its count a little

    Cursor cursor; // on the last step that was read
    Row stretch;
    bool is_in_stretch, has_ended;
} Side;

struct Listing {
    Side before, after;
};

static Row *row_at(const GArray *rows, size_t index)
{
    return &g_array_index(rows, Row, index);
}

static Step *far_step(const Side *side, Row *row)
{
    return side->direction == FORWARDS ? &row->last : &row->first;
}

static uint64_t *step_count(Row *stretch)
{
    return stretch->first.kind == RUN_CODE ? &stretch->instructions : &stretch->events;
}

static void begin_stretch(Side *side)
{
    Step step = cursor_read(&side->cursor);
    side->stretch = (Row){.first = step, .last = step};
    *step_count(&side->stretch) = 1;
    side->is_in_stretch = true;
}

static void end_stretch(Side *side)
{
    if (*step_count(&side->stretch) > 1)
        *far_step(side, &side->stretch) = cursor_read(&side->cursor);
    g_array_append_val(side->ahead, side->stretch);
    side->is_in_stretch = false;
}

static bool read_stretch(Side *side, Effort *effort)
{
    if (side->has_ended || effort_is_spent(effort))
        return false;
    if (!side->is_in_stretch) {
        if (!cursor_advance(&side->cursor, side->direction, effort->progress)) {
            side->has_ended = !effort_is_spent(effort);
            return false;
        }
        effort->steps--;
        begin_stretch(side);
    }
    if (!cursor_to_edge(&side->cursor, side->granularity, side->direction, effort,
                        step_count(&side->stretch)))
        return false;
    end_stretch(side);
    return true;
}

static bool read_ahead(Side *side, size_t count, Effort *effort)
{
    while (side->ahead->len < count)
        if (!read_stretch(side, effort))
            return false;
    return true;
}

static bool steps_are_alike(const Side *side, const Step *a, const Step *b)
{
    if (a->kind != b->kind || a->point.execution != b->point.execution)
        return false;
    if (a->place == b->place)
        return a->kind == RUN_PTWRITE ? a->value == b->value : a->kind != RUN_GAP || a->cause == b->cause;
    // A loop's first lap may enter a line at another instruction than the later laps do.
    const Image *image = side->cursor.session->image;
    return side->granularity == GRANULARITY_LINE && a->kind == RUN_CODE && a->function == b->function &&
           place_source(image, a->place).count > 0 && places_share_line(image, a->place, b->place);
}

static bool rows_are_alike(const Side *side, const Row *a, const Row *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!steps_are_alike(side, &a[i].first, &b[i].first))
            return false;
    return true;
}

// Of all the ways to cut repeating rows into laps, only that which starts at the top of the loop reads well.
static bool is_whole_lap(const Side *side, size_t length)
{
    const Row *near = row_at(side->ahead, 0), *far = row_at(side->ahead, length - 1);
    const Step *head = side->direction == FORWARDS ? &near->first : &far->first;
    const Step *tail = side->direction == FORWARDS ? &far->last : &near->last;
    if (side->granularity == GRANULARITY_CALL)
        return head->entered || (length == 1 && head->kind == RUN_CODE);
    return tail->class != INSTRUCTION_PLAIN && head->function == tail->function && head->place <= tail->place;
}

// The rows in a lap of the loop that lies straight ahead, or 0.
static size_t find_lap(const Side *side)
{
    const Row *rows = row_at(side->ahead, 0);
    for (size_t length = 1; length <= LONGEST_LAP; length++) {
        size_t repeated = MAX((FEWEST_LAPS - 1) * length, FEWEST_FOLDED_ROWS);
        if (length + repeated > side->ahead->len)
            break;
        if (rows_are_alike(side, rows, rows + length, repeated) && is_whole_lap(side, length))
            return length;
    }
    return 0;
}

static void list_ahead(Side *side, size_t count)
{
    g_array_append_vals(side->rows, side->ahead->data, (guint)count);
    g_array_remove_range(side->ahead, 0, (guint)count);
}

static void fold_lap(Side *side)
{
    Row *fold = row_at(side->rows, side->rows->len - 1);
    for (size_t i = 0; i < side->lap->len; i++)
        fold->instructions += row_at(side->ahead, i)->instructions;
    *far_step(side, fold) = *far_step(side, row_at(side->ahead, side->lap->len - 1));
    fold->laps++;
    g_array_remove_range(side->ahead, 0, side->lap->len);
}

static void begin_fold(Side *side, size_t length)
{
    g_array_append_vals(side->lap, side->ahead->data, (guint)length);
    list_ahead(side, length);
    Row fold = *row_at(side->ahead, 0);
    fold.instructions = 0;
    fold.laps = 1;
    fold.is_open = true;
    g_array_append_val(side->rows, fold);
    for (size_t i = side->rows->len - 1 - length; i < side->rows->len; i++)
        row_at(side->rows, i)->lap_rows = (uint32_t)length;
    fold_lap(side);
}

// Comparing whole runs is far quicker than reading rows, so a lap that was just read serves as a pattern.
static void fold_laps(Side *side, const Cursor *lap_start, Effort *effort)
{
    Row *fold = row_at(side->rows, side->rows->len - 1);
    uint64_t before = fold->instructions;
    fold_lap(side);
    uint64_t laps = cursor_skip_laps(&side->cursor, lap_start, effort);
    if (laps == 0)
        return;
    fold->laps += laps;
    fold->instructions += laps * (fold->instructions - before);
    *far_step(side, fold) = cursor_read(&side->cursor);
}

// Takes one more lap, or ends the loop. False if the effort is spent.
static bool follow_loop(Side *side, Effort *effort)
{
    size_t length = side->lap->len;
    g_auto(Cursor) lap_start = {0};
    if (side->ahead->len == 0 && !side->is_in_stretch)
        cursor_assign(&lap_start, &side->cursor);
    bool has_rows = read_ahead(side, length, effort);
    if (!has_rows && !side->has_ended)
        return false;
    if (!has_rows || !rows_are_alike(side, row_at(side->lap, 0), row_at(side->ahead, 0), length)) {
        row_at(side->rows, side->rows->len - 1)->is_open = false;
        g_array_set_size(side->lap, 0);
        side->is_unfolding = side->is_long_loop = false;
    } else if (side->is_unfolding) {
        list_ahead(side, length);
    } else {
        fold_laps(side, &lap_start, effort);
    }
    return true;
}

// `required` pays for the next stretch, and `optional` for looking beyond it.
static bool list_more(Side *side, Effort *required, Effort *optional)
{
    if (side->lap->len > 0)
        return follow_loop(side, required);
    if (!read_ahead(side, 1, required))
        return false;
    size_t length = 0;
    if (side->folds_loops) {
        read_ahead(side, (size_t)FEWEST_LAPS * LONGEST_LAP, optional);
        length = find_lap(side);
    }
    if (length > 0)
        begin_fold(side, length);
    else
        list_ahead(side, 1);
    return true;
}

static bool is_counting(const Side *side)
{
    return side->lap->len > 0 && !side->is_unfolding;
}

static bool has_whole_row(const Side *side, size_t index)
{
    return index < side->rows->len && !row_at(side->rows, index)->is_open;
}

static void side_init(Side *side, const Cursor *cursor, Direction direction, Granularity granularity,
                      bool folds_loops)
{
    *side = (Side){.direction = direction, .granularity = granularity, .folds_loops = folds_loops};
    side->rows = g_array_new(false, false, sizeof(Row));
    side->ahead = g_array_new(false, false, sizeof(Row));
    side->lap = g_array_new(false, false, sizeof(Row));
    cursor_assign(&side->cursor, cursor);
}

static void side_clear(Side *side)
{
    g_array_unref(side->rows);
    g_array_unref(side->ahead);
    g_array_unref(side->lap);
    cursor_clear(&side->cursor);
}

// The first stretch must be there at once, so a very long one is cut where the effort ends.
Listing *listing_new(const Cursor *cursor, Granularity granularity, bool folds_loops)
{
    Listing *listing = g_new(Listing, 1);
    Side *before = &listing->before, *after = &listing->after;
    side_init(before, cursor, BACKWARDS, granularity, folds_loops);
    side_init(after, cursor, FORWARDS, granularity, folds_loops);
    begin_stretch(after);
    uint64_t *steps = step_count(&after->stretch);
    after->stretch.is_cut =
        !cursor_to_edge(&before->cursor, granularity, BACKWARDS, &(Effort){LOOK_STEPS, NULL}, steps);
    after->stretch.is_cut |=
        !cursor_to_edge(&after->cursor, granularity, FORWARDS, &(Effort){LOOK_STEPS, NULL}, steps);
    after->stretch.first = cursor_read(&before->cursor);
    end_stretch(after);
    listing_look_at(listing, 0, NULL);
    return listing;
}

void listing_free(Listing *listing)
{
    if (!listing)
        return;
    side_clear(&listing->before);
    side_clear(&listing->after);
    g_free(listing);
}

static Side *side_of(Listing *listing, int number)
{
    return number < 0 ? &listing->before : &listing->after;
}

static size_t index_of(int number)
{
    return (size_t)(number < 0 ? -number - 1 : number);
}

void listing_look_at(Listing *listing, int number, Progress *progress)
{
    Side *side = side_of(listing, number);
    Effort effort = {LOOK_STEPS, progress};
    while (!side->is_long_loop && (index_of(number) >= side->rows->len || is_counting(side))) {
        if (!list_more(side, &effort, &effort)) {
            side->is_long_loop = is_counting(side);
            break;
        }
    }
}

bool listing_reach(Listing *listing, int number, Progress *progress)
{
    Side *side = side_of(listing, number);
    Effort required = {UNLIMITED_STEPS, progress}, optional = {LOOK_STEPS, progress};
    if (!has_whole_row(side, index_of(number)))
        cursor_begin_progress(&side->cursor, side->direction, "stepping", progress);
    while (!has_whole_row(side, index_of(number)))
        if (!list_more(side, &required, &optional))
            return false;
    return true;
}

const Row *listing_row(const Listing *listing, int number)
{
    const GArray *rows = number < 0 ? listing->before.rows : listing->after.rows;
    return index_of(number) < rows->len ? row_at(rows, index_of(number)) : NULL;
}

bool listing_has_ended(const Listing *listing, Direction direction)
{
    const Side *side = direction == FORWARDS ? &listing->after : &listing->before;
    return side->has_ended && side->ahead->len == 0;
}

bool listing_find(const Listing *listing, FlowPoint point, int *number)
{
    int low = -(int)listing->before.rows->len, high = (int)listing->after.rows->len;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (flow_point_compare(listing_row(listing, middle)->first.point, point) <= 0)
            low = middle;
        else
            high = middle;
    }
    const Row *row = listing_row(listing, low);
    const Step *last_shown = row->laps > 0 ? &row->first : &row->last;
    if (flow_point_compare(point, row->first.point) < 0 || flow_point_compare(point, last_shown->point) > 0)
        return false;
    *number = low;
    return true;
}

void listing_unfold(Listing *listing, int number)
{
    Side *side = side_of(listing, number);
    size_t index = index_of(number), length = row_at(side->rows, index)->lap_rows;
    g_array_set_size(side->rows, (guint)index);
    for (size_t i = index - length; i < index; i++)
        row_at(side->rows, i)->lap_rows = 0;
    g_array_set_size(side->lap, 0);
    g_array_append_vals(side->lap, row_at(side->rows, index - length), (guint)length);
    g_array_set_size(side->ahead, 0);
    side->is_unfolding = true;
    side->is_in_stretch = side->has_ended = side->is_long_loop = false;
    cursor_go_to_point(&side->cursor, far_step(side, row_at(side->rows, index - 1))->point);
}
