// The second file of profiled.c, so that ThinLTO has something to import and rename.
#define NOINLINE __attribute__((noinline))

long route(long value);
long checksum(const long *values, long count);

static volatile long state;

static NOINLINE long settle(long value)
{
    for (long i = 0; i < 3 + value % 9; i++)
        state += i;
    return state & 7;
}

static NOINLINE long relay(long value)
{
    state ^= value;
    return settle(value + 1);
}

static NOINLINE long detour(long value)
{
    state -= value;
    return relay(value * 2);
}

long route(long value)
{
    state++;
    return detour(value);
}

long checksum(const long *values, long count)
{
    long sum = 0;
#ifdef __clang__
#pragma clang loop unroll_count(2)
#endif
    for (long i = 0; i < count; i++)
        sum += values[i] * state;
    return sum;
}
