// Overloads, and names that are unique only without their namespaces. The argument scales one function's
// work.
#include <cstdlib>

namespace shop
{
volatile long sink;

__attribute__((noinline)) void add(int amount)
{
    sink = sink + amount;
}

__attribute__((noinline)) void add(const char *text)
{
    sink = sink + *text;
}

__attribute__((noinline)) void handle(int rounds)
{
    for (int i = 0; i < rounds; i++)
        add(i);
    add("done");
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
    if (argc > 1)
        shop::close();
    return 0;
}
