# `make bench-optimisers` rebuilds a program with ptview's profiles. A plain `make bench` includes it.
PACKAGES_bench-optimisers = python3 clang-19 lld-19 libclang-rt-19-dev llvm-19 bolt-19 nlohmann-json3-dev
PACKAGES_bench += $(PACKAGES_bench-optimisers)

.PHONY: bench-optimisers
bench: $(if $(ROWS),,bench-optimisers)
bench-optimisers: $(BUILD)/ptview
	PTVIEW_BUILD=$(BUILD) python3 -m tests.bench.optimisers
