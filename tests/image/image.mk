# Binaries for the unit tests of decode/elf, decode/dwarf and decode/binary. They are read, never run.
SPECIMENS := build/specimens

INLINES := $(addprefix $(SPECIMENS)/inlines-,gcc-4 gcc-5 clang-4 clang-5)
INLINES_gcc := g++
INLINES_clang := clang++-19 -fdebug-info-for-profiling -fpseudo-probe-for-profiling -ffunction-sections \
	-fuse-ld=lld -Wl,--gc-sections -Qunused-arguments
compile_inlines = $(INLINES_$(word 1,$(subst -, ,$1))) -O2 -gdwarf-$(word 2,$(subst -, ,$1))
$(INLINES): $(SPECIMENS)/inlines-%: tests/image/inlines.cc
	@mkdir -p $(@D)
	$(call compile_inlines,$*) -o $@ $<

PARTS_SOURCES := tests/image/parts.c tests/image/twin.c tests/image/shapes.s
PARTS := $(addprefix $(SPECIMENS)/parts-,bfd lld ibt static fixed rebuilt anonymous thunks)
PARTS_bfd := -Wl,--build-id=sha1
# Expanded late, as `make deps test` may have yet to install the linker.
PARTS_lld = -fuse-ld=lld -B$(dir $(realpath $(shell which ld.lld-19))) -Wl,--build-id=fast
PARTS_ibt := -fcf-protection -Wl,-z,ibtplt
PARTS_static := -static
PARTS_fixed := -no-pie -Wl,--build-id=sha1
PARTS_rebuilt := -O1 -fno-omit-frame-pointer -Wl,--build-id=sha1
PARTS_anonymous := -Wl,--build-id=none
PARTS_thunks := -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none
$(PARTS): $(SPECIMENS)/parts-%: $(PARTS_SOURCES)
	@mkdir -p $(@D)
	gcc -O2 -g $(PARTS_$*) -o $@ $^

$(SPECIMENS)/%.debug: $(SPECIMENS)/%
	objcopy --only-keep-debug --compress-debug-sections $< $@

$(SPECIMENS)/%.stripped: $(SPECIMENS)/% $(SPECIMENS)/%.debug
	objcopy --strip-all --add-gnu-debuglink=$<.debug $< $@

# Each lies in a folder with its .dwo file.
SPLITS := $(addsuffix /split,$(addprefix $(SPECIMENS)/split-,gcc-4 gcc-5 clang-4 clang-5))
$(SPLITS): $(SPECIMENS)/split-%/split: tests/image/inlines.cc
	@mkdir -p $(@D)
	cd $(@D) && $(call compile_inlines,$*) -gsplit-dwarf -c "$(CURDIR)/$<"
	$(call compile_inlines,$*) -o $@ $(@D)/inlines.o

$(SPECIMENS)/mixed: $(PARTS_SOURCES)
	@mkdir -p $(@D)
	clang-19 -O2 -gdwarf-5 -c -o $@.o tests/image/twin.c
	gcc -O2 -gdwarf-4 -o $@ tests/image/parts.c $@.o

BARE := $(addprefix $(SPECIMENS)/,vmlinux i386 aarch64)
BARE_vmlinux := -Wl,-Ttext=0xffffffff81000000 -mcmodel=kernel
BARE_i386 := --target=i386-linux-gnu
BARE_aarch64 := --target=aarch64-linux-gnu
$(BARE): $(SPECIMENS)/%: tests/image/bare.c
	@mkdir -p $(@D)
	clang-19 -g -fno-pic -static -nostdlib -fuse-ld=lld -Wl,--build-id,-e,_text $(BARE_$*) -o $@ $<

$(SPECIMENS)/i386.so: tests/image/bare.c
	@mkdir -p $(@D)
	gcc -m32 -fPIC -shared -nostdlib -s -o $@ $<

.PHONY: specimens
specimens: $(INLINES) $(PARTS) $(SPLITS) $(BARE) \
	$(addprefix $(SPECIMENS)/,parts-bfd.stripped parts-anonymous.stripped vmlinux.stripped mixed i386.so)
TEST_TOOLS += specimens
