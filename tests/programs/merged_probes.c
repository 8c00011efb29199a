// clang inlines `put` into each case of `encode` and merges the copies, which leaves its entry probe in the
// code of `encode` with no inline stack. `put` runs 660 times: 600 of them inlined, and 60 through a pointer.
#define NOINLINE __attribute__((noinline))

void put(int word);
NOINLINE int high(int value);
NOINLINE int low(int value);
NOINLINE void encode(int kind, int value);

static volatile int bias;
int words[32], word_count;
static void (*volatile indirect)(int) = put;

int high(int value)
{
    return bias + value;
}

int low(int value)
{
    return bias - value;
}

void put(int word)
{
    words[word_count++ & 31] = word;
}

static void put_halves(int upper, int lower)
{
    put(upper << 16 | lower);
}

static void put_value(int value)
{
    put_halves(high(value), low(value));
}

void encode(int kind, int value)
{
    switch (kind) {
    case 0:
        put(high(value) + 7);
        break;
    case 1:
        put_halves(low(value), value);
        break;
    case 2:
        put_value(value);
        break;
    default:
        break;
    }
}

int main(void)
{
    for (int i = 0; i < 600; i++) {
        encode(i % 3, i);
        if (i % 10 == 0)
            indirect(i);
    }
    return 0;
}
