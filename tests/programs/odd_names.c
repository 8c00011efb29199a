// Functions as code generators and other languages make them: with dots in their symbols, as in Go and Zig,
// and with all their code in another file than their declaration, as in a parser from Bison.
static volatile int sink;

void add(void) __asm__("shop.add");
void pay(void) __asm__("shop.pay");

void add(void)
{
    sink++;
}

void pay(void)
{
    sink--;
}

static inline void reduce(void);

int main(void)
{
    add();
    add();
    pay();
    reduce();
    return 0;
}

__attribute__((always_inline)) static inline void reduce(void)
#line 1 "grammar.y"
{
    sink *= 3;
}
