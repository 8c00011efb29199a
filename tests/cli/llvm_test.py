"""export --format llvm and llvm-ranges: equal to llvm-profgen from LBR, and exact from PT."""
import collections
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.support import perf, profgen, recordings
from tests.support.profgen import export, heads, plain
from tests.support.recordings import ptview

OWN_FUNCTIONS = ("play", "ping", "pong", "route", "detour", "relay", "settle", "compare", "sort_some",
                 "complain")


class Case(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, text):
        path = self.folder / "script.txt"
        path.write_text(text)
        return path

    def copy_through(self, program, *objcopy_options):
        """A changed copy of the program under the same name."""
        copy = self.folder / program.name
        subprocess.run(["llvm-objcopy-19", *objcopy_options, program, copy], check=True)
        return copy


class LikeProfgen(Case):
    def assert_all_layouts(self, build):
        recording = profgen.record(build)
        for export_format, layouts in (("llvm", ("context", "nested", "flat")),
                                       ("llvm-ranges", ("context", "flat"))):
            for layout in layouts:
                with self.subTest(format=export_format, layout=layout):
                    self.assertEqual(export(recording.data, "--layout", layout, export_format=export_format),
                                     profgen.reference(recording, export_format, layout))

    def test_probes(self):
        self.assert_all_layouts("probes")

    def test_probes_of_clang_14(self):
        self.assert_all_layouts("probes_clang_14")

    def test_probes_under_thin_lto(self):
        self.assert_all_layouts("probes_thin_lto")

    def test_probes_of_split_functions(self):
        self.assert_all_layouts("probes_split")

    def test_probes_with_discriminators(self):
        self.assert_all_layouts("probes_discriminators")

    def test_probes_of_functions_without_debug_info(self):
        self.assert_all_layouts("probes_partly_debug")
        process = ptview("export", profgen.record("probes_partly_debug").data, "--format", "llvm")
        self.assertRegex(process.stderr, r"has no debug info: \d")

    def test_lines(self):
        self.assert_all_layouts("lines")

    def test_lines_with_flow_discriminators(self):
        self.assert_all_layouts("lines_discriminators")

    def test_lines_in_dwo_files(self):
        self.assert_all_layouts("lines_dwo")

    def test_lines_of_gcc(self):
        self.assert_all_layouts("lines_gcc")

    def test_lines_of_dwarf_4(self):
        self.assert_all_layouts("lines_gcc_dwarf_4")

    def test_lines_of_dwarf_4_and_5_in_one_binary(self):
        _, flags = profgen.BUILDS["lines_gcc"]
        old = self.folder / "parts.o"
        source = recordings.PROGRAMS / "profiled_parts.c"
        subprocess.run(["gcc", *flags, "-gdwarf-4", "-c", source, "-o", old], check=True)
        program = recordings.build("profiled.c", old, flags=(*flags, "-gdwarf-5"))
        recording = recordings.record(program, samples="hybrid", sample_period=211)
        self.assertEqual(export(recording.data), profgen.reference(recording, "llvm", "context"))

    def test_lbr_alone_is_flat(self):
        recording = profgen.record("probes", samples="lbr")
        self.assertEqual(export(recording.data), profgen.reference(recording, "llvm", "context"))

    def test_tail_calls_are_inferred_unless_told_otherwise(self):
        recording = profgen.record("probes")
        bare = export(recording.data, "--no-infer-tail-calls")
        self.assertEqual(bare, profgen.reference(recording, "llvm", "context", "--infer-missing-frames=0"))
        self.assertNotRegex(plain(bare), r"@ relay:\d+ @ settle\]")
        self.assertRegex(plain(export(recording.data)), r"@ route:\d+ @ detour:\d+ @ relay:\d+ @ settle\]")

    def test_lines_in_a_separate_debug_file(self):
        recording = profgen.record("lines")
        debug = self.copy_through(recording.program,
                                  "--only-keep-debug").rename(self.folder / "profiled.debug")
        stripped = self.copy_through(recording.program, "--strip-all", f"--add-gnu-debuglink={debug}")
        self.assertEqual(export(recording.data, "--binary", stripped), export(recording.data))

    def test_probes_need_no_debug_info(self):
        recording = profgen.record("probes", samples="lbr")
        bare = self.copy_through(recording.program, "--strip-debug")
        self.assertEqual(export(recording.data, "--binary", bare), export(recording.data))

    def test_results_do_not_depend_on_the_threads(self):
        data = profgen.record("probes", sample_period=61).data
        self.assertEqual(export(data, "-j", 1), export(data, "-j", 3))


class FromText(Case):
    def test_text_gives_the_profile_of_its_recording(self):
        recording = profgen.record("probes")
        self.assertEqual(export(self.write(profgen.script_text(recording.data))), export(recording.data))

    def assert_perf_script_works(self, build):
        recording = profgen.record(build)
        text = "\n".join(perf.script(recording, "--show-mmap-events", "-F", "ip,brstack")) + "\n"
        self.assertEqual(export(self.write(text)), export(recording.data))

    def test_call_chains_as_perf_prints_them(self):
        self.assert_perf_script_works("probes")

    def test_call_chains_of_a_fixed_address_program_as_perf_prints_them(self):
        self.assert_perf_script_works("lines_gcc_dwarf_4")

    def test_an_offset_that_fits_two_binaries_is_reported(self):
        recording = profgen.record("probes")
        twin = shutil.copy(recording.program, self.folder / "twin")
        lines = perf.script(recording, "--show-mmap-events", "-F", "ip,brstack")
        own = next(line for line in lines if line.endswith("/profiled"))
        other = own.replace("[0x5", "[0x6").replace(str(recording.program), str(twin))
        text = "\n".join([own, other, *lines]) + "\n"
        process = ptview("export", self.write(text), "--format", "llvm", "--target", "profiled")
        self.assertRegex(process.stderr, r"ambiguous file offset \(the perf.data itself will work\): \d")

    def test_a_repeat_count_multiplies(self):
        recording = profgen.record("probes", samples="lbr")
        text = profgen.script_text(recording.data)
        once = heads(export(self.write(text)))
        thrice = heads(export(self.write(text.replace("\n 0x", "\n3\n 0x"))))
        self.assertEqual(thrice, {name: 3 * head for name, head in once.items()})

    def test_pid_picks_the_mappings_of_text_without_pids(self):
        recording = profgen.record("probes", samples="lbr", processes=2)
        text = self.write(profgen.script_text(recording.data))
        self.assertEqual(export(text, "--pid", 4100), export(recording.data, "--pid", 4100))
        self.assertEqual(export(text, "--pid", "4000,4100"), export(recording.data))


class Selections(Case):
    def test_a_forked_child_counts_without_a_mapping_of_its_own(self):
        program = recordings.build("processes.c")
        sampled = recordings.record(program, samples="lbr", sample_period=211)
        self.assertRegex(export(sampled.data, "--pid", 4001), r"(?m)^compute:[1-9]")
        traced = export(recordings.record(program).data, "--pid", 4001, "--layout", "flat")
        self.assertRegex(traced, r"(?m)^ \d+: work:\d+\n  \d+: 3000$")

    def test_processes_at_different_addresses_both_count(self):
        data = profgen.record("probes", processes=2).data
        first, second = (collections.Counter(heads(export(data, "--pid", pid))) for pid in (4000, 4100))
        self.assertTrue(first.total() and second.total())
        self.assertEqual(+collections.Counter(heads(export(data))), first + second)

    def test_a_context_is_judged_on_the_whole_process(self):
        data = profgen.record("probes").data
        whole = heads(export(data, "--layout", "flat"))
        selected = heads(export(data, "--layout", "flat", "--context", "sort_some"))
        self.assertEqual(selected["compare"], whole["compare"])
        self.assertNotIn("ping", selected)

    def test_a_context_selects_inlined_code_alone(self):
        profile = export(profgen.record("lines").data, "--context", "play;scale")
        self.assertIn("@ play:8 @ scale:2 @ clamp]", profile)
        self.assertNotIn("pong", profile)


class FromTrace(Case):
    def assert_exact_heads(self, build, *options):
        recording = profgen.trace(build)
        sums = collections.Counter()
        for context, head in heads(export(recording.data, *options)).items():
            sums[context.strip("[]").split(" @ ")[-1]] += head
        self.assertEqual({name: sums[name] for name in OWN_FUNCTIONS},
                         {name: recording.calls[name] for name in OWN_FUNCTIONS})

    def test_flat_heads_by_probe(self):
        self.assert_exact_heads("probes", "--layout", "flat")

    def test_context_heads_by_probe(self):
        self.assert_exact_heads("probes")

    def test_flat_heads_by_line(self):
        self.assert_exact_heads("lines", "--layout", "flat")

    def test_context_heads_by_line(self):
        self.assert_exact_heads("lines")

    def test_tail_calls_and_callbacks(self):
        recording = profgen.trace("probes")
        contexts = {re.sub(r":\d+", "", name): head for name, head in heads(export(recording.data)).items()}
        self.assertIn("[main @ play @ route @ detour @ relay @ settle]", contexts)
        self.assertEqual(contexts["[compare]"], recording.calls["compare"])

    def test_a_call_into_a_library_is_counted(self):
        profile = plain(export(profgen.trace("probes").data, "--context", "sort_some"))
        body = re.search(r"@ sort_some\]:\d+:200\n((?: .*\n)+)", profile)[1]
        flat = plain(export(profgen.trace("probes").data, "--layout", "flat"))
        lines = re.search(r"^sort_some:\d+:200\n((?: \d.*\n)+)", flat, re.M)[1]
        self.assertTrue(body.startswith(lines), (body, lines))

    def test_a_selected_function_keeps_its_head_count(self):
        data = profgen.trace("lines").data
        self.assertEqual(heads(export(data, "--context", "sort_some", "--layout", "flat"))["sort_some"], 200)
        self.assertEqual(heads(export(data, "--context", "sort_some"))["[main:4 @ play:2 @ sort_some]"], 200)

    def test_profgen_reaches_the_same_profile_from_the_ranges(self):
        for build in ("probes", "lines", "lines_gcc"):
            for recording in (profgen.trace(build), profgen.record(build)):
                with self.subTest(build=build):
                    ranges = export(recording.data, "--layout", "flat", export_format="llvm-ranges")
                    self.assertEqual(profgen.run(recording.program, "unsymbolized-profile", ranges,
                                                 "--use-offset=0"),
                                     export(recording.data, "--layout", "flat"))

    def entry_counts(self, build, layout):
        """What clang makes of the profile, by function."""
        text, merged = self.folder / "profile.txt", self.folder / "profile.bin"
        ptview("export", profgen.trace(build).data, "--format", "llvm", "--layout", layout, "-o", text)
        subprocess.run(["llvm-profdata-19", "merge", "--sample", "--extbinary", text, "-o", merged],
                       check=True)
        flags = [flag for flag in profgen.BUILDS[build][1] if not flag.startswith("-fuse-ld")]
        process = subprocess.run(["clang-19", *flags, f"-fprofile-sample-use={merged}", "-Werror", "-mllvm",
                                  "-report-profile-staleness", "-S", "-emit-llvm", "-o", "-",
                                  recordings.PROGRAMS / "profiled.c"], capture_output=True, text=True,
                                 check=True)
        self.assertEqual(set(re.findall(r"\((\d+)/\d+\) of \w+' profile are invalid", process.stderr)), {"0"})
        counts = dict(re.findall(r'^(!\d+) = !\{!"function_entry_count", i64 (\d+)', process.stdout, re.M))
        return {name: int(counts[node])
                for name, node in re.findall(r"^define .*@(\w+)\(.* !prof (!\d+)", plain(process.stdout),
                                             re.M)
                if node in counts}

    def test_the_compiler_gets_the_true_entry_counts(self):
        # In the nested layout only functions without a caller have a profile of their own.
        called = ("play", "sort_some", "compare")
        for layout, names in (("flat", called), ("context", called), ("nested", ("compare",))):
            with self.subTest(layout=layout):
                counts, calls = self.entry_counts("probes", layout), profgen.trace("probes").calls
                for name in names:
                    self.assertEqual(counts[name], calls[name], name)

    def test_the_compiler_takes_a_profile_by_line(self):
        # By line it adds one, so that a function without samples differs from one without a profile.
        self.assertEqual(self.entry_counts("lines", "flat")["play"], profgen.trace("lines").calls["play"] + 1)


class Failures(Case):
    def assert_fails(self, pattern, trace, *options):
        output = self.folder / "profile.txt"
        process = ptview("export", trace, "--format", "llvm", "-o", output, *options, status=1)
        self.assertRegex(process.stderr.splitlines()[-1], pattern)
        self.assertFalse(output.exists())

    def test_a_rebuilt_target(self):
        self.assert_fails("another build of profiled.*--binary", profgen.record("probes").data, "--binary",
                          profgen.build("lines"), "--symfs", self.folder)

    def test_a_rebuilt_target_without_a_build_id(self):
        text = self.write(profgen.script_text(profgen.record("probes").data))
        self.assert_fails("no branch instruction.*wrong binary or was rebuilt", text, "--binary",
                          profgen.build("probes", "-O1"))

    def test_a_rebuilt_target_of_a_trace_without_a_build_id(self):
        recording = recordings.record(profgen.build("lines", "-Wl,--build-id=none"))
        self.assertEqual(heads(export(recording.data, "--layout", "flat"))["play"], 600)
        for level in ("-O1", "-Os"):
            self.assert_fails("does not fit the trace.*was rebuilt", recording.data, "--binary",
                              profgen.build("lines", "-Wl,--build-id=none", level))

    def test_a_binary_that_was_not_recorded(self):
        self.assert_fails("matches no mapping.*profiled", profgen.record("probes").data, "--binary",
                          recordings.named("lbr").program)

    def test_a_missing_target(self):
        moved = self.folder / "perf.data"
        moved.write_bytes(profgen.record("probes").data.read_bytes().replace(b"/profiled", b"/vanished"))
        self.assert_fails("vanished.* is missing.*--binary", moved)

    def test_an_unknown_target_lists_the_candidates(self):
        self.assert_fails("no binary named other.*profiled.*libc", profgen.record("probes").data, "--target",
                          "other")

    def test_two_programs_need_a_target(self):
        recording = profgen.record("probes", processes=2)
        other = self.folder / "other"
        shutil.copy(profgen.build("lines"), other)
        text = self.write(re.sub(r"( 4100/4100: .* )\S+/profiled\n", rf"\1{other}\n",
                                 profgen.script_text(recording.data)))
        self.assert_fails("--target with one of .*profiled.*other", text)
        self.assertEqual(export(text, "--target", "profiled"), export(recording.data, "--pid", 4000))

    def test_an_empty_selection(self):
        for recording in (profgen.record("probes"), profgen.trace("probes")):
            self.assert_fails(r"selection \(.*nowhere.*\) is empty", recording.data, "--context", "nowhere")

    def test_code_without_probes_or_debug_info(self):
        recording = profgen.record("lines")
        bare = self.copy_through(recording.program, "--strip-debug")
        self.assert_fails("neither probes nor debug info.*-g", recording.data, "--binary", bare)
        self.assertIn("->", export(recording.data, "--binary", bare, export_format="llvm-ranges"))

    def test_samples_without_branches(self):
        self.assert_fails("no branch stacks.*perf record -b", recordings.named("callchain").data)

    def test_a_damaged_probe_section(self):
        recording = profgen.record("probes")
        damaged = self.copy_through(recording.program,
                                    f"--update-section=.pseudo_probe={self.write('damage')}")
        self.assert_fails(r"\.pseudo_probe section is damaged", recording.data, "--binary", damaged)

    def test_probes_without_a_descriptor_are_left_out_and_counted(self):
        recording = profgen.record("probes")
        section = self.folder / "descriptors"
        self.copy_through(recording.program, f"--dump-section=.pseudo_probe_desc={section}")
        section.write_bytes(re.sub(rb"(?s).{16}\x04ping", b"", section.read_bytes()))
        changed = self.copy_through(recording.program, f"--update-section=.pseudo_probe_desc={section}")
        process = ptview("export", recording.data, "--format", "llvm", "--binary", changed)
        self.assertRegex(process.stderr, r"has no descriptor: \d")
        self.assertRegex(process.stderr, r"context was truncated.*: \d")
        self.assertNotRegex(process.stdout, r"[ \[](ping|0x\w+)(:\d+ @|\])")
        self.assertIn("[pong]", heads(process.stdout))
