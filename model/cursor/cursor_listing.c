// Loop folding. Each side of the listing reads rows into a queue, `ahead`, and lists them from its front. An
// example, by instruction and forwards, for a loop of two instructions that runs 1,000 times:
//
//     ahead:  mov | dec jnz | dec jnz | dec jnz | dec jnz ...
//
// 1. The rows from `mov` on do not repeat, so `mov` is listed by itself.
// 2. The rows from `dec` on repeat with a period of 2, and `dec jnz` starts at the top of the loop. So these
//    two are listed, and kept in `body` as the pattern. An open fold is added after them.
// 3. As long as the next two rows are like `body`, they are dropped and the fold counts one more iteration.
//    Once the queue is empty, cursor_skip_iterations() counts the rest of the span without making rows.
// 4. The first rows that differ close the fold. The listing now reads:
//
//     mov
//     dec      body_rows 2
//     jnz      body_rows 2
//     fold     body_rows 2, iterations 1000
//     ret
//
// Backwards it is the mirror image: the loop's last iteration is listed, and the fold lies above it.
#include "model/cursor/cursor_listing.h"

#include "decode/sorted.h"

enum {
    MAX_BODY_ROWS = 96,
    MIN_ITERATIONS = 3,
    MIN_FOLDED_ROWS = 4,
    LOOK_STEPS = 100000, // the effort of one look: a few hundredths of a second
};

// The rows on one side of the start. All of its arrays contain Row, nearest first.
typedef struct {
    Direction direction;
    Granularity granularity;
    bool folds_loops;
    GArray *rows;      // listed
    GArray *ahead;     // read, but not yet listed
    GArray *body;      // one iteration of the loop that is being counted or unfolded; else empty
    bool is_unfolding; // iterations are listed, not counted
    bool is_long_loop; // the loop has outlasted a look, so one more would only raise its count a little

    Cursor cursor; // on the last step that was read
    Row pending;   // the row that is being read, while `is_in_row`
    bool is_in_row, has_ended;
} ListingSide;

struct Listing {
    ListingSide before, after;
};

static Row *row_at(const GArray *rows, size_t index)
{
    return &g_array_index(rows, Row, index);
}

// The row's step that is furthest from the start of the listing.
static Step *far_step(const ListingSide *side, Row *row)
{
    return side->direction == FORWARDS ? &row->last : &row->first;
}

static uint64_t *step_count(Row *row)
{
    return row->first.kind == RUN_CODE ? &row->instructions : &row->events;
}

static void begin_row(ListingSide *side)
{
    Step step = cursor_read(&side->cursor);
    side->pending = (Row){.first = step, .last = step};
    *step_count(&side->pending) = 1;
    side->is_in_row = true;
}

static void end_row(ListingSide *side)
{
    if (*step_count(&side->pending) > 1)
        *far_step(side, &side->pending) = cursor_read(&side->cursor);
    g_array_append_val(side->ahead, side->pending);
    side->is_in_row = false;
}

// Adds one row to `ahead`. If the effort is spent midway, the next call goes on with the same row.
static bool read_row(ListingSide *side, Effort *effort)
{
    if (side->has_ended || effort_is_spent(effort))
        return false;

    if (!side->is_in_row) {
        if (!cursor_advance(&side->cursor, side->direction, effort->progress)) {
            side->has_ended = !effort_is_spent(effort);
            return false;
        }
        effort->steps--;
        begin_row(side);
    }

    if (!cursor_to_edge(&side->cursor, side->granularity, side->direction, effort,
                        step_count(&side->pending)))
        return false;
    end_row(side);
    return true;
}

static bool read_ahead(ListingSide *side, size_t count, Effort *effort)
{
    while (side->ahead->len < count)
        if (!read_row(side, effort))
            return false;
    return true;
}

static bool steps_are_alike(const ListingSide *side, const Step *a, const Step *b)
{
    if (a->kind != b->kind || a->point.execution != b->point.execution)
        return false;
    if (a->place == b->place && a->kind == RUN_PTWRITE)
        return a->value == b->value;
    if (a->place == b->place)
        return a->kind != RUN_GAP || a->cause == b->cause;

    // A loop's first iteration may enter a line at another instruction than the later ones do.
    const Image *image = side->cursor.session->image;
    return side->granularity == GRANULARITY_LINE && a->kind == RUN_CODE && a->function == b->function &&
           place_source(image, a->place).count > 0 && places_share_line(image, a->place, b->place);
}

static bool rows_are_alike(const ListingSide *side, const Row *a, const Row *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!steps_are_alike(side, &a[i].first, &b[i].first))
            return false;
    return true;
}

// Repeating rows can be cut into iterations at any row, but only a cut at the top of the loop reads well.
// Tells whether the next `length` rows are such an iteration.
static bool is_whole_iteration(const ListingSide *side, size_t length)
{
    const Row *near = row_at(side->ahead, 0), *far = row_at(side->ahead, length - 1);
    const Step *head = side->direction == FORWARDS ? &near->first : &far->first;
    const Step *tail = side->direction == FORWARDS ? &far->last : &near->last;

    if (side->granularity == GRANULARITY_CALL)
        return head->entered || (length == 1 && head->kind == RUN_CODE);
    return tail->class != INSTRUCTION_PLAIN && head->function == tail->function && head->place <= tail->place;
}

// The rows in one iteration of the loop that lies straight ahead, or 0 if there is none.
static size_t find_body(const ListingSide *side)
{
    const Row *rows = row_at(side->ahead, 0);
    for (size_t length = 1; length <= MAX_BODY_ROWS; length++) {
        size_t repeated = MAX((MIN_ITERATIONS - 1) * length, MIN_FOLDED_ROWS);
        if (length + repeated > side->ahead->len)
            break;
        if (rows_are_alike(side, rows, rows + length, repeated) && is_whole_iteration(side, length))
            return length;
    }
    return 0;
}

static void list_ahead(ListingSide *side, size_t count)
{
    g_array_append_vals(side->rows, side->ahead->data, (guint)count);
    g_array_remove_range(side->ahead, 0, (guint)count);
}

// Drops the next iteration from `ahead`, and counts it in the fold.
static void fold_iteration(ListingSide *side)
{
    Row *fold = row_at(side->rows, side->rows->len - 1);
    for (size_t i = 0; i < side->body->len; i++)
        fold->instructions += row_at(side->ahead, i)->instructions;

    *far_step(side, fold) = *far_step(side, row_at(side->ahead, side->body->len - 1));
    fold->iterations++;
    g_array_remove_range(side->ahead, 0, side->body->len);
}

static void begin_fold(ListingSide *side, size_t length)
{
    g_array_append_vals(side->body, side->ahead->data, (guint)length);
    list_ahead(side, length);

    Row fold = *row_at(side->ahead, 0);
    fold.instructions = 0;
    fold.iterations = 1;
    fold.is_open = true;
    g_array_append_val(side->rows, fold);
    for (size_t i = side->rows->len - 1 - length; i < side->rows->len; i++)
        row_at(side->rows, i)->body_rows = (uint32_t)length;
    fold_iteration(side);
}

// Folds the iteration that was just read, and then all that repeat it exactly: comparing runs is far quicker
// than reading rows.
static void fold_iterations(ListingSide *side, const Cursor *iteration_start, Effort *effort)
{
    Row *fold = row_at(side->rows, side->rows->len - 1);
    uint64_t before = fold->instructions;
    fold_iteration(side);

    uint64_t iterations = cursor_skip_iterations(&side->cursor, iteration_start, effort);
    if (iterations == 0)
        return;

    fold->iterations += iterations;
    fold->instructions += iterations * (fold->instructions - before);
    *far_step(side, fold) = cursor_read(&side->cursor);
}

// Takes one more iteration, or ends the loop. False if the effort is spent.
static bool follow_loop(ListingSide *side, Effort *effort)
{
    size_t length = side->body->len;
    g_auto(Cursor) iteration_start = {0};
    if (side->ahead->len == 0 && !side->is_in_row)
        cursor_assign(&iteration_start, &side->cursor);

    bool has_rows = read_ahead(side, length, effort);
    if (!has_rows && !side->has_ended)
        return false;

    if (!has_rows || !rows_are_alike(side, row_at(side->body, 0), row_at(side->ahead, 0), length)) {
        row_at(side->rows, side->rows->len - 1)->is_open = false;
        g_array_set_size(side->body, 0);
        side->is_unfolding = side->is_long_loop = false;
    } else if (side->is_unfolding) {
        list_ahead(side, length);
    } else {
        fold_iterations(side, &iteration_start, effort);
    }
    return true;
}

// `required` pays for the next row, and `optional` for looking beyond it for a loop.
static bool list_more(ListingSide *side, Effort *required, Effort *optional)
{
    if (side->body->len > 0)
        return follow_loop(side, required);
    if (!read_ahead(side, 1, required))
        return false;

    size_t length = 0;
    if (side->folds_loops) {
        read_ahead(side, (size_t)MIN_ITERATIONS * MAX_BODY_ROWS, optional);
        length = find_body(side);
    }

    if (length > 0)
        begin_fold(side, length);
    else
        list_ahead(side, 1);
    return true;
}

static bool is_counting(const ListingSide *side)
{
    return side->body->len > 0 && !side->is_unfolding;
}

static bool has_whole_row(const ListingSide *side, size_t index)
{
    return index < side->rows->len && !row_at(side->rows, index)->is_open;
}

static void side_init(ListingSide *side, const Cursor *cursor, Direction direction, Granularity granularity,
                      bool folds_loops)
{
    *side = (ListingSide){.direction = direction, .granularity = granularity, .folds_loops = folds_loops};
    side->rows = g_array_new(false, false, sizeof(Row));
    side->ahead = g_array_new(false, false, sizeof(Row));
    side->body = g_array_new(false, false, sizeof(Row));
    cursor_assign(&side->cursor, cursor);
}

static void side_clear(ListingSide *side)
{
    g_array_unref(side->rows);
    g_array_unref(side->ahead);
    g_array_unref(side->body);
    cursor_clear(&side->cursor);
}

// The first row must be there at once, so a very long one is cut where the effort ends.
Listing *listing_new(const Cursor *cursor, Granularity granularity, bool folds_loops)
{
    Listing *listing = g_new(Listing, 1);
    ListingSide *before = &listing->before, *after = &listing->after;
    side_init(before, cursor, BACKWARDS, granularity, folds_loops);
    side_init(after, cursor, FORWARDS, granularity, folds_loops);

    begin_row(after);
    uint64_t *steps = step_count(&after->pending);
    Effort backwards = {.steps = LOOK_STEPS}, forwards = {.steps = LOOK_STEPS};
    bool found_start = cursor_to_edge(&before->cursor, granularity, BACKWARDS, &backwards, steps);
    bool found_end = cursor_to_edge(&after->cursor, granularity, FORWARDS, &forwards, steps);
    after->pending.is_cut = !found_start || !found_end;
    after->pending.first = cursor_read(&before->cursor);

    end_row(after);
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

static ListingSide *side_of(Listing *listing, int number)
{
    return number < 0 ? &listing->before : &listing->after;
}

static size_t index_of(int number)
{
    return (size_t)(number < 0 ? -number - 1 : number);
}

void listing_look_at(Listing *listing, int number, Progress *progress)
{
    ListingSide *side = side_of(listing, number);
    Effort effort = {.steps = LOOK_STEPS, .progress = progress};
    while (!side->is_long_loop && (index_of(number) >= side->rows->len || is_counting(side))) {
        if (!list_more(side, &effort, &effort)) {
            side->is_long_loop = is_counting(side);
            break;
        }
    }
}

bool listing_reach(Listing *listing, int number, Progress *progress)
{
    ListingSide *side = side_of(listing, number);
    Effort required = {.steps = UNLIMITED_STEPS, .progress = progress};
    Effort optional = {.steps = LOOK_STEPS, .progress = progress};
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
    const ListingSide *side = direction == FORWARDS ? &listing->after : &listing->before;
    return side->has_ended && side->ahead->len == 0;
}

typedef struct {
    const Listing *listing;
    int first_number;
    FlowPoint point;
} RowSearch;

static bool row_starts_by_point(const void *data, size_t index)
{
    const RowSearch *search = data;
    const Row *row = listing_row(search->listing, search->first_number + (int)index);
    return flow_point_compare(row->first.point, search->point) <= 0;
}

bool listing_find(const Listing *listing, FlowPoint point, int *number)
{
    RowSearch search = {.listing = listing, .first_number = -(int)listing->before.rows->len, .point = point};
    size_t count = (size_t)listing->before.rows->len + listing->after.rows->len;
    size_t started = sorted_lower_bound(count, row_starts_by_point, &search);
    if (started == 0)
        return false;

    int found = search.first_number + (int)started - 1;
    const Row *row = listing_row(listing, found);
    const Step *last_shown = row->iterations > 0 ? &row->first : &row->last;
    if (flow_point_compare(point, last_shown->point) > 0)
        return false;

    *number = found;
    return true;
}

void listing_unfold(Listing *listing, int number)
{
    ListingSide *side = side_of(listing, number);
    size_t index = index_of(number), length = row_at(side->rows, index)->body_rows;

    g_array_set_size(side->rows, (guint)index);
    for (size_t i = index - length; i < index; i++)
        row_at(side->rows, i)->body_rows = 0;

    g_array_set_size(side->body, 0);
    g_array_append_vals(side->body, row_at(side->rows, index - length), (guint)length);
    g_array_set_size(side->ahead, 0);
    side->is_unfolding = true;
    side->is_in_row = side->has_ended = side->is_long_loop = false;
    cursor_go_to_point(&side->cursor, far_step(side, row_at(side->rows, index - 1))->point);
}
