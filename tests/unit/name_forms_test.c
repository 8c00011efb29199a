// The shorter forms of C++, Rust and Go names.
#include "model/text/name_forms.h"

#include <glib.h>

typedef struct {
    const char *name;
    const char *plain;    // without arguments
    const char *plainer;  // and without inner scopes; NULL if that is the same
    const char *shortest; // and without outer scopes
} NameForms;

static const NameForms cpp_names[] = {
    {"shop::Table<int, long>::find[abi:cxx11](std::string const&)",
     "shop::Table<…>::find(std::string const&)", "shop::Table<…>::find(string const&)",
     "find(string const&)"},
    {"a::name[abi:cxx11]<a::B<int> >", "a::name<…>", NULL, "name<…>"},
    {"std::operator<< <std::char_traits<char> >", "std::operator<< <…>", NULL, "operator<< <…>"},
    {"std::operator==<char>(a::B*, int[3])", "std::operator==<…>(a::B*, int[3])",
     "std::operator==<…>(B*, int[3])", "operator==<…>(B*, int[3])"},
    {"a::B<&a::operator< >::operator<(a::C)", "a::B<…>::operator<(a::C)", "a::B<…>::operator<(C)",
     "operator<(C)"},
    {"a::B::operator->", "a::B::operator->", NULL, "operator->"},
    {"a::B::operator std::string", "a::B::operator std::string", NULL, "operator std::string"},
    {"a::Less::operator()", "a::Less::operator()", NULL, "operator()"},
    {"a::run()::{lambda(auto:1)#1}::operator()<a::B>", "a::run()::{lambda(auto:1)#1}::operator()<…>", NULL,
     "run()::{lambda(auto:1)#1}::operator()<…>"},
    {"(anonymous namespace)::run::$_0::operator()", "(anonymous namespace)::run::$_0::operator()", NULL,
     "run::$_0::operator()"},
    {"cut<short", "cut<short", NULL, "cut<short"},
    {0},
};

static const NameForms rust_names[] = {
    {"std::panic::catch_unwind::<std::rt::lang_start_internal::{closure#0}, isize>",
     "std::panic::catch_unwind::<…>", NULL, "catch_unwind::<…>"},
    {"std::eager::destroy::<fn(u8) -> a::B>::{closure#0}", "std::eager::destroy::<…>::{closure#0}", NULL,
     "destroy::<…>::{closure#0}"},
    {"std::rt::lang_start::{{closure}}", "std::rt::lang_start::{{closure}}", NULL, "lang_start::{{closure}}"},
    {"<alloc::boxed::Box<[u8]> as core::ops::drop::Drop>::drop",
     "<alloc::boxed::Box<…> as core::ops::drop::Drop>::drop", "<Box<…> as Drop>::drop", "drop"},
    {"<&a::B as <a::C as a::D>::e::F>::fmt", "<&a::B as <a::C as a::D>::e::F>::fmt", "<&B as F>::fmt", "fmt"},
    {"core::slice::<impl [T]>::len", "core::slice::<impl [T]>::len", NULL, "len"},
    {"alloc::vec::{impl#3}::drop<u8>", "alloc::vec::{impl#3}::drop<…>", NULL, "drop<…>"},
    {0},
};

static const NameForms go_names[] = {
    {"main.Map[go.shape.[]int,go.shape.string].func1", "main.Map[…].func1", NULL, "main.Map[…].func1"},
    {"example.org/list.(*List[go.shape.int]).Push.func1", "example.org/list.(*List[…]).Push.func1", NULL,
     "Push.func1"},
    {0},
};

static const NameForms other_names[] = {
    {"[syscall read]", "[syscall read]", NULL, "[syscall read]"},
    {"libc.so.6+0x2a1b0", "libc.so.6+0x2a1b0", NULL, "libc.so.6+0x2a1b0"},
    {"futex in wait < main", "futex in wait < main", NULL, "futex in wait < main"},
    {0},
};

static void test_forms(const void *names)
{
    for (const NameForms *forms = names; forms->name; forms++) {
        g_autofree char *plain = name_without_arguments(forms->name);
        g_assert_cmpstr(plain, ==, forms->plain);
        g_autofree char *plainer = name_without_inner_scopes(plain);
        g_assert_cmpstr(plainer, ==, forms->plainer ? forms->plainer : plain);

        const char *rest = plainer;
        while (name_after_outer_scope(rest))
            rest = name_after_outer_scope(rest);
        g_assert_cmpstr(rest, ==, forms->shortest);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/name-forms/c++", cpp_names, test_forms);
    g_test_add_data_func("/name-forms/rust", rust_names, test_forms);
    g_test_add_data_func("/name-forms/go", go_names, test_forms);
    g_test_add_data_func("/name-forms/other", other_names, test_forms);
    return g_test_run();
}
