// Unwinds through ordinary frames and through a signal's.
#include <csignal>
#include <cstdio>
#include <stdexcept>

namespace
{
struct Witness {
    int depth;
    ~Witness()
    {
        std::printf("left %d\n", depth);
    }
};

void descend(int depth, const volatile int *bad)
{
    Witness witness{depth};
    if (depth > 0)
        descend(depth - 1, bad);
    else if (!bad || *bad)
        throw std::runtime_error("thrown");
}

void throw_from_handler(int /*number*/)
{
    throw std::runtime_error("faulted"); // NOLINT(bugprone-signal-handler)
}
} // namespace

int main()
{
    std::signal(SIGSEGV, throw_from_handler);
    for (long address : {0, 8}) {
        try {
            descend(3, reinterpret_cast<int *>(address));
        } catch (const std::exception &error) {
            std::puts(error.what());
        }
    }
}
