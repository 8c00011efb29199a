// Sums a table, posts a few entries and then crashes. The last account does not exist, so `post` reads
// through a null pointer. With the argument "wild" it calls a null pointer instead, and a number as the
// argument is how often the first loop runs.
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define ACCOUNTS 12

typedef struct {
    long balance;
} Account;

static Account accounts[ACCOUNTS];
static volatile long table[64];
static void (*volatile on_close)(void);

static NOINLINE long checksum(long count)
{
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += table[i % 64];
    return sum;
}

static NOINLINE Account *find_account(long id)
{
    if (id >= ACCOUNTS)
        return NULL;
    return &accounts[id];
}

static inline __attribute__((always_inline)) long fee(long amount)
{
    return table[amount & 7] + 1;
}

static NOINLINE void post(Account *account, long amount)
{
    amount -= fee(amount);
    account->balance += amount; // NOLINT(clang-analyzer-core.NullDereference): the crash is the point
}

static NOINLINE void settle(long last, long amount)
{
    for (long id = 0; id <= last; id++) {
        Account *account = find_account(id);
        post(account, amount);
    }
}

int main(int argc, char **argv)
{
    const char *argument = argc > 1 ? argv[1] : "4096";
    long amount = checksum(strtol(argument, NULL, 10));
    if (strcmp(argument, "wild") == 0)
        on_close();
    settle(ACCOUNTS, amount);
    return (int)accounts[0].balance;
}
