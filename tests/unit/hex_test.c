#include "decode/input/text.h"

#include <stdlib.h>

// Every byte in every position of a number of every length, against strtoull().
static void test_hex(void)
{
    static const char digits[] = "7fA90bCe15d3F8a2";
    for (size_t length = 1; length < sizeof digits; length++) {
        for (size_t position = 1; position < length; position++) {
            for (unsigned byte = 1; byte <= UINT8_MAX; byte++) {
                char number[sizeof digits] = {0};
                memcpy(number, digits, length);
                number[position] = (char)byte;

                char *end;
                uint64_t expected = strtoull(number, &end, 16), value = 0;
                Bytes text = bytes_of(number, length);
                g_assert_true(text_hex(&text, &value));
                g_assert_cmphex(value, ==, expected);
                g_assert_true((const char *)text.at == end);
            }
        }
    }
}

static void test_too_many_hex_digits(void)
{
    const char *number = "0x12345678901234567";
    Bytes text = bytes_of(number, strlen(number));
    uint64_t value;
    g_assert_false(text_hex(&text, &value));
    g_assert_cmpuint(bytes_left(&text), ==, strlen(number));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/hex/every-byte", test_hex);
    g_test_add_func("/hex/too-many-digits", test_too_many_hex_digits);
    return g_test_run();
}
