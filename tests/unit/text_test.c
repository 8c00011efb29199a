// Escaping, quantities and context patterns.
#include "model/session/context_pattern.h"
#include "model/text/escape.h"
#include "model/text/quantity.h"

static void assert_escapes(const char *text, const char *for_terminal, const char *for_json)
{
    g_autofree char *escaped = escape_text(text);
    g_assert_cmpstr(escaped, ==, for_terminal);
    g_autoptr(GString) json = g_string_new(NULL);
    escape_append_json(json, text);
    g_assert_cmpstr(json->str, ==, for_json);
}

static void test_escapes(void)
{
    assert_escapes("caf\u00e9 \"x\" \\", "caf\u00e9 \"x\" \\", "\"caf\u00e9 \\\"x\\\" \\\\\"");
    assert_escapes("\033[2J\n\t\177", "\\x1b[2J\\x0a\\x09\\x7f", "\"\\u001b[2J\\u000a\\u0009\\u007f\"");
    assert_escapes("a\xff", "a\\xff", "\"a\ufffd\"");
    assert_escapes("cut \xe2\x82", "cut \\xe2\\x82", "\"cut \ufffd\ufffd\"");
    assert_escapes("\xc2\x9b", "\\xc2\\x9b", "\"\\u009b\"");          // the one-character CSI
    assert_escapes("\xe2\x80\x8f", "\\xe2\\x80\\x8f", "\"\\u200f\""); // right-to-left mark
    g_assert_cmpuint(escape_width("a\u65e5e\u0301"), ==, 4);
}

static void assert_reads(Quantity quantity, const char *expected)
{
    g_assert_cmpstr(quantity.text, ==, expected);
}

static void test_quantities(void)
{
    assert_reads(quantity_count(999), "999");
    assert_reads(quantity_count(UINT64_MAX), "18,446,744,073,709,551,615");
    assert_reads(quantity_short_count(1234567), "1.23 M");
    assert_reads(quantity_of(1, "thread"), "1 thread");
    assert_reads(quantity_of(1200, "thread"), "1,200 threads");
    assert_reads(quantity_bytes(12345678), "12.3 MB");
    assert_reads(quantity_duration(999), "999 ns");
    assert_reads(quantity_duration(9996), "10.0 us");
    assert_reads(quantity_duration(999600), "1.00 ms");
    assert_reads(quantity_duration(UINT64_C(3600000000000)), "3,600 s");
    assert_reads(quantity_percent(UINT64_MAX / 3, UINT64_MAX), "33.3%");
    assert_reads(quantity_percent(0, 0), "0.0%");
    assert_reads(quantity_timestamp(UINT64_C(5021000412700)), "5021.000412700");
    assert_reads(quantity_offset(413700, 1000), "+0.412700ms");
}

static void test_pattern_syntax(void)
{
    g_autoptr(ContextPattern) pattern = context_pattern_parse(" ^main:12 ; ns::run ;a\\x3bb", NULL);
    const PatternStep *steps = (const PatternStep *)pattern->steps->data;
    g_assert_true(pattern->anchored);
    g_assert_cmpuint(pattern->steps->len, ==, 3);
    g_assert_cmpstr(steps[0].name, ==, "main");
    g_assert_cmpuint(steps[0].line, ==, 12);
    g_assert_cmpstr(steps[1].name, ==, "ns::run");
    g_assert_cmpuint(steps[1].line, ==, 0);
    g_assert_cmpstr(steps[2].name, ==, "a;b");

    static const char *const wrong[] = {"", "^", "a;", "a;;b", ":3", "a:0", "a:99999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(context_pattern_parse(wrong[i], &error));
        g_assert_error(error, PTVIEW_ERROR, ERROR_USAGE);
    }
}

static void test_pattern_holds_any_name(void)
{
    static const char alphabet[] = "ax31;:^# \\\n\xc3\xa9";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        char name[8] = {0};
        for (int i = g_rand_int_range(random, 1, sizeof name); i-- > 0;)
            name[i] = alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)];
        g_autoptr(GString) text = g_string_new(NULL);
        context_pattern_append_name(text, name);
        g_assert_true(g_utf8_validate(text->str, -1, NULL) && text->str[0] != '#');

        g_autoptr(ContextPattern) pattern = context_pattern_parse(text->str, NULL);
        g_assert_false(pattern->anchored);
        g_assert_cmpuint(pattern->steps->len, ==, 1);
        g_assert_cmpstr(g_array_index(pattern->steps, PatternStep, 0).name, ==, name);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/text/escapes", test_escapes);
    g_test_add_func("/text/quantities", test_quantities);
    g_test_add_func("/text/pattern-syntax", test_pattern_syntax);
    g_test_add_func("/text/pattern-holds-any-name", test_pattern_holds_any_name);
    return g_test_run();
}
