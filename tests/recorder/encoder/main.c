// Turns a run that the plugin logged into perf.data, and writes the true answers beside it.
#include "tests/recorder/encoder/kernel.h"
#include "tests/recorder/encoder/options.h"
#include "tests/recorder/encoder/scheduler.h"

int main(int argc, char **argv)
{
    options_parse(argc, argv);
    run_load();
    perf_file_open();
    stack_open_tables();
    kernel_boot();
    scheduler_run();
    kernel_shut_down();
    stack_close_tables();
    perf_file_close();
    return 0;
}
