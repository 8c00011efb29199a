"""A recorded program behaves as it does by itself, and its trace has no gap."""
import os
import shutil
import subprocess

from tests.runtime.support import PROGRAMS, TranslatorTest


class SignalTest(TranslatorTest):
    def test_every_number(self):
        self.assert_unnoticed("signals", "every_number")

    def test_actions_read_back(self):
        self.assert_unnoticed("signals", "actions_read_back")

    def test_queued_in_order(self):
        self.assert_unnoticed("signals", "queued_in_order")

    def test_blocked_and_waited_for(self):
        self.assert_unnoticed("signals", "blocked_and_waited_for")

    def test_interrupted_calls(self):
        self.assert_unnoticed("signals", "interrupted_calls")

    def test_alternate_stack(self):
        self.assert_unnoticed("signals", "alternate_stack")

    def test_changed_context(self):
        self.assert_unnoticed("signals", "changed_context")

    def test_avx_512(self):
        self.assert_unnoticed("signals", "avx_512")

    def test_killed(self):
        self.assert_unnoticed("signals", "killed", status=143)


class FaultTest(TranslatorTest):
    def test_exact_state(self):
        self.assert_unnoticed("faults", "exact_state")

    def test_bad_targets(self):
        self.assert_unnoticed("faults", "bad_targets")

    def test_resumed(self):
        self.assert_unnoticed("faults", "resumed")

    def test_stack_overflow(self):
        self.assert_unnoticed("faults", "stack_overflow")

    def test_exceptions(self):
        self.assert_unnoticed("exceptions")


class ProcessTest(TranslatorTest):
    def test_forked(self):
        self.assert_unnoticed("processes", "forked")

    def test_shared_memory(self):
        self.assert_unnoticed("processes", "shared_memory")

    def test_spawn_errors(self):
        self.assert_unnoticed("processes", "spawn_errors")

    def test_scripts(self):
        self.assert_unnoticed("processes", "scripts")

    def test_inherited_signals(self):
        self.assert_unnoticed("processes", "inherited_signals")

    def test_exec_of_itself(self):
        self.assert_unnoticed("processes", "exec_of_itself")

    def test_exec_from_memory(self):
        self.assert_unnoticed("processes", "exec_from_memory")

    def test_exec_from_thread(self):
        self.assert_unnoticed("processes", "exec_from_thread")

    def test_stopped_and_continued(self):
        self.assert_unnoticed("processes", "stopped_and_continued")

    def test_closed_descriptors(self):
        self.assert_unnoticed("processes", "closed_descriptors")
        self.assertEqual(self.call_counts()["report"], 2)


class ThreadTest(TranslatorTest):
    def test_come_and_go(self):
        self.assert_unnoticed("threads", "come_and_go")

    def test_fork_among_threads(self):
        self.assert_unnoticed("threads", "fork_among_threads")

    def test_first_ends_first(self):
        self.assert_unnoticed("threads", "first_ends_first")

    def test_side_by_side(self):
        self.assert_unnoticed("threads", "side_by_side")
        self.assertEqual(self.call_counts()["counted_call"], 400000)

    def test_named_and_cancelled(self):
        self.assert_unnoticed("threads", "cancelled")
        self.assertIn("sleeper", [thread["comm"] for thread in self.ask("threads")])


class GeneratedCodeTest(TranslatorTest):
    def test_rewritten(self):
        self.assert_unnoticed("generated", "rewritten")

    def test_rewritten_behind_a_jump(self):
        self.assert_unnoticed("generated", "rewritten_behind_a_jump")

    def test_writable_or_executable(self):
        self.assert_unnoticed("generated", "writable_or_executable")

    def test_mapped_twice(self):
        self.assert_unnoticed("generated", "mapped_twice")

    def test_moved(self):
        self.assert_unnoticed("generated", "moved")

    def test_rewrites_itself(self):
        self.assert_unnoticed("generated", "rewrites_itself")

    def test_far_operands(self):
        self.assert_unnoticed("generated", "far_operands")

    def test_patched_text(self):
        self.assert_unnoticed("generated", "patched_text")

    def test_patched_through_proc(self):
        self.assert_unnoticed("generated", "patched_through_proc")

    def test_on_the_stack(self):
        self.assert_unnoticed("generated", "on_the_stack")

    def test_changed_by_another_thread(self):
        self.assert_unnoticed("generated", "changed_by_another_thread")

    def test_reloaded_libraries(self):
        self.assert_unnoticed("generated", "reloaded_libraries", PROGRAMS / "one.so", PROGRAMS / "two.so")

    def test_stubs_with_data(self):
        self.assert_unnoticed("generated", "stubs_with_data")

    def test_in_a_plain_file(self):
        self.assert_unnoticed("generated", "in_a_plain_file")

    def test_more_than_the_cache_holds(self):
        self.assert_same(PROGRAMS / "generated", "more_than_the_cache_holds", options=["--last=1M"])


class MemoryTest(TranslatorTest):
    def test_fixed_addresses(self):
        self.assert_unnoticed("memory", "fixed_addresses")

    def test_over_translated_code(self):
        self.assert_unnoticed("memory", "over_translated_code")

    def test_large_array(self):
        self.assert_unnoticed("large_array")

    def test_lowered_limits(self):
        self.assert_unnoticed("memory", "lowered_limits")


class SurroundingsTest(TranslatorTest):
    def test_own_file(self):
        self.assert_unnoticed("surroundings", "own_file")

    def test_arguments_and_environment(self):
        self.assert_unnoticed("surroundings", "arguments_and_environment")

    def test_open_descriptors(self):
        self.assert_unnoticed("surroundings", "open_descriptors")

    def test_heap_and_vdso(self):
        self.assert_unnoticed("surroundings", "heap_and_vdso")

    def test_bad_pointers(self):
        self.assert_unnoticed("surroundings", "bad_pointers")

    def test_coroutines(self):
        self.assert_unnoticed("surroundings", "coroutines")

    def assert_emulated(self, case, *expected):
        """The trace has the instruction that the runtime carries out, and then the one that it leads to."""
        self.assert_unnoticed("surroundings", case)
        names = [row["instruction"].split()[0] for row in self.instructions() if row["function"] == case]
        self.assertIn(expected, zip(names, names[1:]))

    def test_interrupt_return(self):
        self.assert_emulated("interrupt_return", "iretq", "add")

    def test_transaction(self):
        self.assert_emulated("transaction", "xbegin", "inc")

    def test_static_and_dynamic_programs(self):
        for program in "surroundings", "surroundings-static", "surroundings-static-pie":
            self.assert_unnoticed(program, "auxiliary_vector")

    def test_one_free_descriptor(self):
        self.assertEqual(self.assert_same("sh", "-c", 'ulimit -n 4; exec "$0" heap_and_vdso',
                                          PROGRAMS / "surroundings"), [])
        self.assertIn("heap_and_vdso", self.call_counts())

    def test_own_preload(self):
        self.assert_same("env", f"LD_PRELOAD={PROGRAMS / 'one.so'}", PROGRAMS / "surroundings", "own_file")
        self.assertEqual(self.call_counts()["announce"], 1)


class UntraceableTest(TranslatorTest):
    def assert_one_warning(self, *command, **options):
        self.assertEqual(len(self.assert_same(*command, **options)), 1)

    def test_gs(self):
        self.assert_one_warning(PROGRAMS / "untraceable", "uses_gs")

    def test_trap_flag(self):
        self.assert_one_warning(PROGRAMS / "untraceable", "steps_itself")

    def test_executable_data(self):
        self.assert_one_warning(PROGRAMS / "untraceable", "runs_its_data")

    def test_only_a_sandbox_that_would_stop_the_runtime(self):
        self.assert_unnoticed("untraceable", "loose_sandbox")
        self.assert_one_warning(PROGRAMS / "untraceable", "tight_sandbox")

    def test_child_of_a_debugger(self):
        self.assert_one_warning(PROGRAMS / "untraceable", "debugs_its_child")

    def test_new_pid_namespace(self):
        command = ["unshare", "--user", "--pid", "--fork", "sh", "-c", "echo $$"]
        if subprocess.run(["env", *command], capture_output=True).returncode != 0:
            self.skipTest("the user may make no namespaces")
        self.assert_one_warning(*command)

    def test_32_bits(self):
        program = PROGRAMS / "exit32"
        if subprocess.run(["env", program], capture_output=True).returncode != 32:
            self.skipTest("this kernel runs no 32-bit programs")
        self.assert_one_warning("sh", "-c", f"'{program}'; '{program}'", status=32)

    def test_setgid(self):
        groups = [12345] if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
        if not groups:
            self.skipTest("the user is in no second group")
        program = self.folder / "id"
        shutil.copy(shutil.which("id"), program)
        os.chown(program, -1, min(groups))
        program.chmod(0o2755)
        if int(self.run_natively(program, "-g").stdout) == os.getegid():
            self.skipTest("setgid has no effect here")
        self.assert_one_warning(program, "-g")
