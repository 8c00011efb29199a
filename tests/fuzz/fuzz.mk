# `make fuzz [ONLY=target] [FUZZ_SECONDS=120]` runs each target in turn, in build/fuzz/runs/TARGET.
# Copy an input that fails to tests/fuzz/findings/TARGET/, where `make test` replays it.
PACKAGES_fuzz := clang-19 libclang-rt-19-dev
FUZZ_TARGETS := perf-data text bundle probes flow
FUZZ_SECONDS := 120
FUZZ_CC := clang-19
FUZZ_FLAGS := -O1 -g -pthread -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := tests/fuzz/fuzzer.c $(wildcard tests/support/fuzz_*.c) tests/support/perf_builder.c \
	tests/support/recording_checks.c $(CORE_SOURCES)
FUZZ_OBJECTS := $(patsubst %.c,build/fuzz/%.o,$(FUZZ_SOURCES))

build/fuzz/%.o: %.c
	@mkdir -p $(@D)
	@echo CC $<
	$(FUZZ_CC) $(SOURCE_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -w -MMD -MP -c -o $@ $<

build/fuzz/fuzzer: $(FUZZ_OBJECTS)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(MODULE_LIBS)

.PHONY: fuzz
fuzz: build/fuzz/fuzzer
	set -e; for target in $(or $(ONLY),$(FUZZ_TARGETS)); do \
		echo FUZZ $$target; \
		mkdir -p build/fuzz/runs/$$target/inputs; \
		env -C build/fuzz/runs/$$target G_SLICE=always-malloc \
			nice ../../fuzzer -verbosity=0 -print_funcs=0 \
			-max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=256 -print_final_stats=1 inputs; \
	done

-include $(wildcard $(FUZZ_OBJECTS:.o=.d))
