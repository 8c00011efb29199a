// Functions that gcc gives no linkage name, both inlined and not, and one that it splits and joins again.
#include <cstdio>

volatile long sink;

namespace shop
{
namespace
{
struct Till {
    __attribute__((always_inline)) void ring(long amount)
    {
        sink = sink + amount;
    }
};
} // namespace

extern "C" __attribute__((always_inline)) inline void plain(long amount)
{
    sink = amount;
}

template <typename Number> __attribute__((noinline)) void sum(Number amount)
{
    sink = sink + amount;
}

void (Till::*volatile ring_later)(long) = &Till::ring;

__attribute__((noinline)) void open(long amount)
{
    Till till;
    till.ring(amount);
    (till.*ring_later)(amount);
    plain(amount);
    [&]() __attribute__((always_inline)) { sink = amount; }();
    sum<int>(1);
    sum<long>(amount);
}
} // namespace shop

void rejoined(long amount)
{
    if (amount > 100)
        return;
    for (long i = 0; i < amount; i++)
        std::printf("%ld %ld %ld\n", i, sink, sink);
    std::printf("%ld %ld %ld\n", amount, sink, sink);
    sink = 0;
}

void (*volatile rejoined_later)(long) = rejoined;

// gcc splits only what has callers that it might inline the rest into.
void never_called()
{
    rejoined(200);
    rejoined(300);
}

int main(int argc, char **)
{
    shop::open(argc);
    rejoined_later(argc);
}
