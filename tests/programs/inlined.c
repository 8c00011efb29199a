// `outer` calls `leaf` from two lines, once through two inlined functions. `odd` has a name that no export
// may take at its word.
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define ROUNDS 10

static volatile long sink;

static NOINLINE void leaf(void)
{
    sink++;
}

static ALWAYS_INLINE void inner(void)
{
    sink += 2;
    leaf();
    sink += 3;
}

static ALWAYS_INLINE void middle(void)
{
    sink += 4;
    inner();
}

static NOINLINE void outer(void)
{
    middle();
    leaf(); // the direct call
    sink += 5;
}

static NOINLINE void odd(void)
{
    sink += 6;
}

int main(void)
{
    for (int i = 0; i < ROUNDS; i++)
        outer();
    odd();
    return 0;
}
