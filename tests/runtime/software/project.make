project: main.o one.o two.o three.o
	$(CC) -o $@ $^

main.c:
	echo 'void one(void), two(void), three(void); int main(void) { one(); two(); three(); }' >$@

%.c:
	echo 'int puts(const char *); void $*(void) { puts("$*"); }' >$@
