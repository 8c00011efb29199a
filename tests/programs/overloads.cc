// Overloads, and names that are unique only without their namespaces. The argument scales one function's
// work. Another build, with ONE_ADD, lacks an overload.
#include <algorithm>
#include <cstdlib>

namespace shop
{
volatile long sink;

__attribute__((noinline)) void add(int amount)
{
    sink = sink + amount;
}

#ifndef ONE_ADD
__attribute__((noinline)) void add(const char *text)
{
    sink = sink + *text;
}
#endif

__attribute__((noinline)) void handle(int rounds)
{
    for (int i = 0; i < rounds; i++)
        add(i);
#ifndef ONE_ADD
    add("done");
#endif
    sink = sink + 1;
}

__attribute__((noinline)) void close()
{
    sink = sink + 2;
}
} // namespace shop

namespace bank
{
__attribute__((noinline)) void audit()
{
    shop::sink = shop::sink + 3;
}

__attribute__((noinline, abi_tag("v2"))) void settle()
{
    shop::sink = std::max(+shop::sink, 7L) * 3;
}
} // namespace bank

namespace shop
{
__attribute__((noinline)) void audit()
{
    sink = sink + 4;
}
} // namespace shop

int main(int argc, char **argv)
{
    shop::handle(argc > 1 ? static_cast<int>(strtol(argv[1], nullptr, 10)) : 5);
    shop::audit();
    bank::audit();
    bank::settle();
    if (argc > 1)
        shop::close();
    return 0;
}
