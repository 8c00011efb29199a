// Nested inlining, several blocks and inlined calls on one line, and an exception.
#include <cstdio>
#include <cstdlib>

namespace shop
{
volatile long sink;

struct Ledger {
    long total = 0;
    void add(long amount);
    ~Ledger()
    {
        sink = total;
    }
};

inline void Ledger::add(long amount)
{
    total += amount % 3 ? amount : sink;
}

template <typename Step> inline void repeat(long count, Step step)
{
    for (long i = 0; i < count; i++)
        i % 5 ? step(i) : step(sink);
}

__attribute__((noinline)) void refuse(long amount)
{
    if (amount > 1000)
        throw amount;
}

__attribute__((noinline)) long settle(long count)
{
    Ledger ledger;
    repeat(count, [&](long i) { ledger.add(i); });
    refuse(ledger.total);
    return ledger.total;
}

long never_called(long count)
{
    Ledger ledger;
    repeat(count, [&](long i) { ledger.add(i * i); });
    return ledger.total;
}
} // namespace shop

int main(int argc, char **)
{
    try {
        std::printf("%ld\n", shop::settle(argc));
    } catch (long) {
        std::abort();
    }
}
