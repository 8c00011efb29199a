# Binaries for the unit tests of decode/image/. They are read, never run.
SPECIMENS := build/specimens

INLINES := $(addprefix $(SPECIMENS)/inlines-,gcc-4 gcc-5 clang-4 clang-5)
INLINES_gcc := g++
INLINES_clang := clang++-19 -fdebug-info-for-profiling -fpseudo-probe-for-profiling -ffunction-sections -fuse-ld=lld -Wl,--gc-sections
$(INLINES): $(SPECIMENS)/inlines-%: tests/image/inlines.cc
	@mkdir -p $(@D)
	@$(INLINES_$(word 1,$(subst -, ,$*))) -O2 -gdwarf-$(word 2,$(subst -, ,$*)) -o $@ $<

PARTS_SOURCES := tests/image/parts.c tests/image/twin.c tests/image/shapes.s
PARTS := $(addprefix $(SPECIMENS)/parts-,bfd lld ibt static fixed rebuilt anonymous thunks)
PARTS_bfd := -Wl,--build-id=sha1
PARTS_lld := -fuse-ld=lld -B$(dir $(realpath $(shell which ld.lld-19))) -Wl,--build-id=fast
PARTS_ibt := -fcf-protection -Wl,-z,ibtplt
PARTS_static := -static
PARTS_fixed := -no-pie -Wl,--build-id=sha1
PARTS_rebuilt := -O1 -fno-omit-frame-pointer -Wl,--build-id=sha1
PARTS_anonymous := -Wl,--build-id=none
PARTS_thunks := -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none
$(PARTS): $(SPECIMENS)/parts-%: $(PARTS_SOURCES)
	@mkdir -p $(@D)
	@gcc -O2 -g $(PARTS_$*) -o $@ $^

$(SPECIMENS)/%.debug: $(SPECIMENS)/%
	@objcopy --only-keep-debug --compress-debug-sections $< $@

$(SPECIMENS)/%.stripped: $(SPECIMENS)/% $(SPECIMENS)/%.debug
	@objcopy --strip-all --add-gnu-debuglink=$<.debug $< $@

.PHONY: specimens
specimens: $(INLINES) $(PARTS) $(addprefix $(SPECIMENS)/parts-,bfd.stripped anonymous.stripped)
TEST_TOOLS += specimens
