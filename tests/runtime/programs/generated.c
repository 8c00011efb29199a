// Code that comes, changes and goes while the program runs.
#include "tests/runtime/programs/scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    ALL_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC,
};

typedef int Function(void);

static char **own_arguments;

static uint8_t *map_memory(size_t size, int protection)
{
    return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// Writes a function that returns `value`, after some nops so that versions differ in their instructions.
static void write_function(uint8_t *code, int value)
{
    int nops = value % 5;
    memset(code, 0x90, (size_t)nops);
    code[nops] = 0xb8;
    memcpy(code + nops + 1, &value, sizeof value);
    code[nops + 5] = 0xc3;
}

static int call(uint8_t *code)
{
    return ((Function *)code)();
}

static void rewritten(void)
{
    uint8_t *code = map_memory(PAGE, ALL_ACCESS);
    for (int i = 0; i < 12; i++) {
        write_function(code, i % 4);
        SHOW(call(code) + call(code));
    }
}

// The translation of the jump's target lies right behind it, so the jump is skipped until the target changes.
static void rewritten_behind_a_jump(void)
{
    enum {
        TARGET = 64
    };
    uint8_t *code = map_memory(PAGE, ALL_ACCESS);
    code[0] = 0xeb; // jmp
    code[1] = TARGET - 2;
    for (int i = 0; i < 4; i++) {
        write_function(code + TARGET, i);
        SHOW(call(code) + call(code));
    }
}

static void writable_or_executable(void)
{
    uint8_t *code = map_memory(PAGE, PROT_NONE);
    for (int i = 0; i < 12; i++) {
        mprotect(code, PAGE, PROT_READ | PROT_WRITE);
        write_function(code, i / 2);
        mprotect(code, PAGE, PROT_EXEC);
        SHOW(call(code));
    }
}

static void mapped_twice(void)
{
    int fd = memfd_create("code", 0);
    REQUIRE(ftruncate(fd, PAGE) == 0);
    uint8_t *writable = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    uint8_t *executable = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    for (int i = 0; i < 5; i++) {
        write_function(writable, i);
        SHOW(call(executable));
    }
}

static void moved(void)
{
    uint8_t *code = map_memory(PAGE, ALL_ACCESS), *other = map_memory(PAGE, ALL_ACCESS);
    write_function(code, 1);
    write_function(other, 2);
    SHOW(call(code) + call(other));
    SHOW(call(mremap(code, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, other)));
}

static void rewrites_itself(void)
{
    static const uint8_t BY_RIP[] = {0xfe, 0x05, 1, 0, 0, 0,
                                     0xb8, 0,    0, 0, 0, 0xc3}; // inc byte [rip + 1]; mov eax, 0
    static const uint8_t BY_POINTER[] = {0xfe, 0x47, 4, 0xb8, 0,
                                         0,    0,    0, 0xc3}; // inc byte [rdi + 4]; mov eax, 0
    uint8_t *code = map_memory(PAGE, ALL_ACCESS), *second = code + PAGE / 2;
    memcpy(code, BY_RIP, sizeof BY_RIP);
    memcpy(second, BY_POINTER, sizeof BY_POINTER);
    for (int i = 0; i < 3; i++) {
        SHOW(call(code));
        SHOW(((int (*)(uint8_t *))second)(second));
    }
}

// Far from the cache, as a JIT's code is in the middle of its heap.
static void far_operands(void)
{
    static const uint8_t CODE[] = {
        0x48, 0x8d, 0x2d, 0xf9, 0x0f, 0, 0, // lea rbp, [rip + data]
        0x4c, 0x8b, 0x1d, 0xf2, 0x0f, 0, 0, // mov r11, [rip + data]
        0x41, 0x8b, 0x35, 0xeb, 0x0f, 0, 0, // mov esi, [rip + data], with an idle B bit
        0x42, 0x8d, 0x04, 0x1e,             // lea eax, [rsi + r11]
        0x03, 0x45, 0x00,                   // add eax, [rbp]
        0xff, 0x25, 0xe6, 0x0f, 0,    0,    // jmp [rip + data + 8]
        0x5d, 0xc3,                         // pop rbp; ret
    };
    uint8_t *page =
        mmap((void *)0x200000000000, (size_t)2 * PAGE, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[0] = 0x55; // push rbp
    memcpy(page + 1, CODE, sizeof CODE);
    memcpy(page + 1 + PAGE, (uint64_t[]){7, (uint64_t)page + sizeof CODE - 1}, 16);
    SHOW(call(page));
}

static __attribute__((noipa, aligned(16))) int patchable(void)
{
    __asm__ volatile(".nops 16");
    return 1;
}

static void patched_text(void)
{
    SHOW(patchable());
    uint8_t *code = (uint8_t *)patchable;
    mprotect(code - (uintptr_t)code % PAGE, (size_t)2 * PAGE, ALL_ACCESS);
    write_function(code, 2);
    SHOW(patchable());
}

static void patched_through_proc(void)
{
    uint8_t code[16] = {0};
    int fd = open("/proc/self/mem", O_RDWR);
    SHOW(patchable());
    write_function(code, 5);
    skip_unless(pwrite(fd, code, 6, (off_t)patchable) == 6, "this kernel lets nobody write to code that way");
    SHOW(patchable());
}

static void on_the_stack(void)
{
    uint8_t code[16];
    write_function(code, 4);
    __asm__ volatile("" : : "r"(code) : "memory");
    SHOW(call(code));
}

static void reloaded_libraries(void)
{
    for (int i = 0; i < 4; i++) {
        void *library = dlopen(own_arguments[2 + i % 2], RTLD_NOW);
        REQUIRE(library);
        SHOW(call(dlsym(library, "library_letter")));
        dlclose(library);
    }
}

static void *call_until_changed(void *code)
{
    while (call(code) == 0)
        usleep(1000);
    return NULL;
}

static void changed_by_another_thread(void)
{
    uint8_t *code = map_memory(PAGE, ALL_ACCESS);
    write_function(code, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, call_until_changed, code);
    usleep(5000);
    *(volatile uint8_t *)(code + 1) = 5;
    SHOW(pthread_join(thread, NULL));
}

// Branches that are never taken make the most translated code for their size.
static void more_than_the_cache_holds(void)
{
    enum {
        SIZE = 4 << 20
    };
    uint8_t *code = map_memory(SIZE, ALL_ACCESS), *flag = map_memory(PAGE, ALL_ACCESS);
    write_function(flag, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, call_until_changed, flag);

    memcpy(code, (uint8_t[]){0x31, 0xc0}, 2); // xor eax, eax
    for (size_t i = 2; i < SIZE - 2; i += 2)
        memcpy(code + i, (uint8_t[]){0x75, 0}, 2); // jnz to the next
    code[SIZE - 2] = 0xc3;
    SHOW(call(code));

    *(volatile uint8_t *)(flag + 1) = 5;
    SHOW(pthread_join(thread, NULL));
}

// Mono keeps data after a call that never returns there. Read as code, it reaches into the next stub.
static void stubs_with_data(void)
{
    enum {
        STUB_SIZE = 6,
        HELPER = 64
    };
    uint8_t *code = map_memory(PAGE, ALL_ACCESS);
    code[HELPER] = 0x58; // pop rax
    write_function(code + HELPER + 1, 7);
    for (int at = 0; at <= STUB_SIZE; at += STUB_SIZE) {
        code[at] = 0xe8; // call
        code[at + 1] = (uint8_t)(HELPER - at - 5);
        code[at + 5] = 0xc2; // ret, with two bytes to come
    }

    SHOW(call(code + STUB_SIZE) + call(code) + call(code + STUB_SIZE));
    code[5] = 0xeb; // jmp, with one
    code[STUB_SIZE + 1]++;
    code[HELPER] = 0x90;
    code[HELPER + 1] = 0x58;
    write_function(code + HELPER + 2, 9);
    SHOW(call(code) + call(code + STUB_SIZE) + call(code));
}

// As a Lisp maps its saved heap.
static void in_a_plain_file(void)
{
    uint8_t page[PAGE] = {0};
    write_function(page + 100, 13);
    int fd = open("heap", O_RDWR | O_CREAT, 0600);
    REQUIRE(write(fd, page, sizeof page) == PAGE);
    SHOW(call((uint8_t *)mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) + 100));
}

int main(int count, char **arguments)
{
    static const Scenario SCENARIOS[] = {
        SCENARIO(rewritten),
        SCENARIO(rewritten_behind_a_jump),
        SCENARIO(writable_or_executable),
        SCENARIO(mapped_twice),
        SCENARIO(moved),
        SCENARIO(rewrites_itself),
        SCENARIO(far_operands),
        SCENARIO(patched_text),
        SCENARIO(patched_through_proc),
        SCENARIO(on_the_stack),
        SCENARIO(reloaded_libraries),
        SCENARIO(changed_by_another_thread),
        SCENARIO(more_than_the_cache_holds),
        SCENARIO(stubs_with_data),
        SCENARIO(in_a_plain_file),
        {0},
    };
    own_arguments = arguments;
    return run_scenario(SCENARIOS, arguments[count > 1]);
}
