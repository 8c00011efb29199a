# `make bench [ROWS='name ...'] [WORKLOADS=folder]`. The workloads take about 3 GB and are recorded once.
PACKAGES_bench = $(PACKAGES_recorder) linux-perf tmux llvm-19 sqlite3 time
WORKLOADS ?= build/workloads

.PHONY: bench
bench: $(BUILD)/ptview $(BUILD)/tests/bench/block_loop recorder
	PTVIEW_BUILD=$(BUILD) python3 -m tests.bench.bench --workloads $(WORKLOADS) $(ROWS)

$(BUILD)/tests/bench/block_loop: $(BUILD)/tests/bench/block_loop.o
	$(LINK) -o $@ $^ $(MODULE_LIBS)
