#include "decode/input/script/branches.h"

enum {
    OVERLAP = 2,       // the bytes that "/0x" reaches past its first
    LOWER_CASE = 0x20, // the bit that makes a letter lower case
};

// Sixteen bytes that are compared at once.
typedef uint8_t ByteVector __attribute__((vector_size(16)));

static ByteVector load_vector(const uint8_t *at)
{
    ByteVector vector;
    memcpy(&vector, at, sizeof vector);
    return vector;
}

// Counts "/0x", which each entry contains once.
size_t branches_count(Bytes text)
{
    size_t count = 0;
    while (bytes_left(&text) >= sizeof(ByteVector) + OVERLAP) {
        ByteVector sums = {0}; // a true comparison is -1, and a lane can count UINT8_MAX of them
        for (int i = 0; i < UINT8_MAX && bytes_left(&text) >= sizeof(ByteVector) + OVERLAP; i++) {
            sums -= (ByteVector)((load_vector(text.at) == '/') & (load_vector(text.at + 1) == '0') &
                                 ((load_vector(text.at + 2) | LOWER_CASE) == 'x'));
            text.at += sizeof(ByteVector);
        }
        for (size_t i = 0; i < sizeof(ByteVector); i++)
            count += sums[i];
    }

    while (bytes_left(&text) > 0)
        count += bytes_u8(&text) == '/' && text_accept_hex_prefix(&text);
    return count;
}

// Steps over "(FILE)" or " (FILE)" and gives it, if it comes next. The name may contain brackets and spaces.
static inline Bytes take_file(Bytes *text)
{
    Bytes rest = *text;
    text_accept(&rest, " ");
    const uint8_t *end = bytes_peek(&rest) == '(' ? memmem(rest.at, bytes_left(&rest), ")/", 2) : NULL;
    if (!end)
        return bytes_of(NULL, 0);

    Bytes file = bytes_cut(&rest, (size_t)(end + 1 - rest.at));
    *text = rest;
    return file;
}

static inline bool has_hex_prefix(Bytes text)
{
    return text_accept_hex_prefix(&text);
}

static inline bool starts_address(Bytes text)
{
    if (has_hex_prefix(text))
        return true;
    Bytes id = address_take_build_id(&text);
    return bytes_left(&id) > 0;
}

static inline bool read_address(Bytes *text, const AddressVisitor *visitor, uint64_t *number)
{
    // Nearly every address is a bare number before a slash. Copying a PrintedAddress would take as long as
    // reading that.
    Bytes rest = *text;
    if (!visitor && has_hex_prefix(rest) && text_hex(&rest, number) && bytes_peek(&rest) == '/') {
        text->at = rest.at;
        return true;
    }

    PrintedAddress address = {.build_id = bytes_of(NULL, 0)};
    if (!has_hex_prefix(*text)) {
        address.build_id = address_take_build_id(text);
        if (bytes_left(&address.build_id) == 0)
            return false;
    }
    if (!text_hex(text, &address.number))
        return false;

    address.label = take_file(text);
    *number = visitor ? visitor->visit(address, visitor->context) : address.number;
    return true;
}

bool branches_begin(Bytes text)
{
    uint64_t from;
    return read_address(&text, NULL, &from) && (bytes_peek(&text) == '/' || bytes_peek(&text) == '(');
}

bool branches_have_build_ids(Bytes text)
{
    for (const uint8_t *colon; (colon = memchr(text.at, ':', bytes_left(&text))); text.at = colon + 1) {
        Bytes word = {.at = colon, .end = text.end};
        while (word.at > text.at && g_ascii_isxdigit(word.at[-1]))
            word.at--;
        if (starts_address(word))
            return true;
    }
    return false;
}

// Gives the entry's next field, which is empty if there are no more.
static inline Bytes next_field(Bytes *text)
{
    if (!text_accept(text, "/"))
        return bytes_of(NULL, 0);

    Bytes field = *text;
    while (bytes_peek(text) > ' ' && *text->at != '/')
        text->at++;
    field.end = text->at;
    return field;
}

// Reads what follows the addresses. False for a branch that was not taken, or only on a wrong path.
static inline bool read_flags(Bytes *text, BranchEntry *entry)
{
    Bytes prediction = next_field(text), transaction = bytes_of(NULL, 0), abort = transaction;
    if (bytes_left(text) > strlen("/-/-") && memcmp(text->at, "/-/-/", strlen("/-/-/")) == 0) {
        text->at += strlen("/-/-"); // nearly every entry is outside a transaction
    } else {
        transaction = next_field(text);
        abort = next_field(text);
    }

    entry->mispredicted = bytes_peek(&prediction) == 'M';
    entry->predicted = bytes_peek(&prediction) == 'P';
    entry->in_transaction = bytes_peek(&transaction) == 'X';
    entry->aborted = bytes_peek(&abort) == 'A';

    uint64_t cycles = 0;
    if (text_accept(text, "/"))
        text_decimal(text, &cycles);
    entry->cycles = (uint16_t)MIN(cycles, UINT16_MAX);

    Bytes rest = *text;
    while (bytes_peek(text) > ' ')
        text->at++;
    rest.end = text->at;
    return !text_ends_with(prediction, "N") && !text_ends_with(rest, "/SPEC_WRONG_PATH");
}

__attribute__((flatten)) size_t branches_read(Bytes text, const AddressVisitor *visitor, Sample *sample)
{
    // What does not begin like an entry is a later column.
    size_t count = 0;
    for (; starts_address(text); count++) {
        BranchEntry *entry = sample_reserve_branches(sample, 1);
        if (!read_address(&text, visitor, &entry->from) || !text_accept(&text, "/") ||
            !read_address(&text, visitor, &entry->to) || (bytes_peek(&text) > ' ' && *text.at != '/')) {
            sample->is_damaged = true;
            break;
        }

        if (read_flags(&text, entry))
            sample->branch_count += branch_is_filled(entry);
        else
            sample_drop_branch(sample, entry);
        text_skip_space(&text);
    }
    return count;
}
