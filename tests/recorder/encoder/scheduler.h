// Puts the tasks on CPUs, at random but by the seed, one whole execution at a time.
#pragma once

// Runs them all to their ends, and writes the table of executions.
void scheduler_run(void);
