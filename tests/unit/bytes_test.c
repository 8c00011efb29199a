#include "decode/bytes.h"

#include <glib.h>

#define BYTES(text) bytes_of(text, sizeof(text) - 1)

static void test_reads_both_byte_orders(void)
{
    Bytes little = BYTES("\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e"), big = little;
    big.big_endian = true;
    g_assert_cmphex(bytes_u16(&little), ==, 0x0201);
    g_assert_cmphex(bytes_u32(&little), ==, 0x06050403);
    g_assert_cmphex(bytes_u64(&little), ==, 0x0e0d0c0b0a090807);
    Bytes part = bytes_slice(big, 2, 4);
    g_assert_cmphex(bytes_u32(&part), ==, 0x03040506);
    g_assert_false(little.failed || part.failed);
}

static void test_failure_sticks(void)
{
    Bytes bytes = BYTES("abc");
    g_assert_cmpuint(bytes_u32(&bytes), ==, 0);
    g_assert_cmpuint(bytes_u8(&bytes), ==, 0);
    g_assert_true(bytes.failed);
    g_assert_true(bytes_cut(&bytes, 0).failed);
}

static void test_sizes_cannot_wrap(void)
{
    Bytes bytes = BYTES("abcdefgh");
    g_assert_true(bytes_slice(bytes, UINT64_MAX, 2).failed);
    g_assert_true(bytes_slice(bytes, 2, UINT64_MAX).failed);
    g_assert_true(bytes_cut_array(&bytes, (UINT64_C(1) << 61) + 1, 8).failed);
}

static void test_leb128(void)
{
    Bytes bytes = BYTES("\xac\x02\x7f\x80\x7f\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x80");
    g_assert_cmpuint(bytes_uleb(&bytes), ==, 300);
    g_assert_cmpint(bytes_sleb(&bytes), ==, -1);
    g_assert_cmpint(bytes_sleb(&bytes), ==, -128);
    g_assert_cmpuint(bytes_uleb(&bytes), ==, UINT64_MAX);
    g_assert_false(bytes.failed);
    bytes_uleb(&bytes);
    g_assert_true(bytes.failed);

    Bytes endless = BYTES("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00");
    bytes_uleb(&endless);
    g_assert_true(endless.failed);
}

static void test_string_needs_its_terminator(void)
{
    Bytes bytes = BYTES("one\0\0two");
    g_assert_cmpstr(bytes_string(&bytes), ==, "one");
    g_assert_cmpstr(bytes_string(&bytes), ==, "");
    g_assert_false(bytes.failed);
    g_assert_cmpstr(bytes_string(&bytes), ==, "");
    g_assert_true(bytes.failed);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/bytes/reads-both-byte-orders", test_reads_both_byte_orders);
    g_test_add_func("/bytes/failure-sticks", test_failure_sticks);
    g_test_add_func("/bytes/sizes-cannot-wrap", test_sizes_cannot_wrap);
    g_test_add_func("/bytes/leb128", test_leb128);
    g_test_add_func("/bytes/string-needs-its-terminator", test_string_needs_its_terminator);
    return g_test_run();
}
