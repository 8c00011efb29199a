// Needs no library, so it links for any machine, and as a kernel.
int start(int task) __asm__("_text");
int switch_to(int task) __asm__("__switch_to");

int start(int task)
{
    return switch_to(task) + 1;
}

int switch_to(int task)
{
    return task * 2;
}
