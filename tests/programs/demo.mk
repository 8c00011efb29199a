# `make demo` records the example server and opens the recording. CRASH=1 ends the run in a segmentation fault.
PACKAGES_demo := clang-19 lld-19

.PHONY: demo

# With pseudo probes, for the Counters view and for compiler profiles.
build/demo/server: tests/programs/server.c tests/programs/program.h
	@mkdir -p $(@D)
	@echo CC $<
	clang-19 -D_GNU_SOURCE -O2 -g -pthread -fpseudo-probe-for-profiling -fno-omit-frame-pointer -fuse-ld=lld \
		-Wl,--build-id -o $@ $<

# A request takes about a microsecond, so the clock is read at every call.
demo: ptview build/demo/server
	$(BUILD)/ptview record --engine software --clock calls -o build/demo/trace.data -- build/demo/server \
		$(if $(CRASH),crash || [ $$? = 139 ])
	$(BUILD)/ptview build/demo/trace.data
