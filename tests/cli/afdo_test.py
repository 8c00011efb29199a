"""export --format afdo, read by gcc."""
import collections
import io
import re
import struct
import subprocess

from tests.support import recordings
from tests.support.commands import CommandTest
from tests.support.recordings import ptview

FLAGS = ("-O2", "-g")
Body = collections.namedtuple("Body", "name lines targets inlined")


def parse(profile):
    """[(head count, Body)]. A body's lines, targets and inlined calls are listed by line offset."""
    stream = io.BytesIO(profile)

    def read(layout):
        return struct.unpack(f"<{layout}", stream.read(struct.calcsize(f"<{layout}")))

    def read_body():
        name, line_count, call_count = read("III")
        body = Body(names[name], [], [], [])
        for _ in range(line_count):
            place, target_count, count = read("IIQ")
            body.lines.append((place / 65536, count))
            for _, target, calls in (read("IQQ") for _ in range(target_count)):
                body.targets.append((place / 65536, names[target], calls))
        body.inlined.extend((read("I")[0] / 65536, read_body()) for _ in range(call_count))
        return body

    names = [stream.read(read("I")[0])[:-1].decode() for _ in range(read("6I")[-1])]
    return [(read("Q")[0], read_body()) for _ in range(read("3I")[-1])]


def export(recording):
    return ptview("export", recording.data, "--format", "afdo", text=False).stdout


def lopsided(lefts, **options):
    return recordings.record(recordings.build("lopsided.c", flags=FLAGS), [lefts], **options)


class AfdoTest(CommandTest):
    def assembly(self, recording, function):
        profile = self.new_folder() / "profile.afdo"
        profile.write_bytes(export(recording))
        text = subprocess.run(["gcc", *FLAGS, f"-fauto-profile={profile}", "-Werror", "-S", "-o", "-",
                               recordings.PROGRAMS / "lopsided.c"],
                              capture_output=True, text=True, check=True).stdout
        return re.search(rf"^{function}:\n.*?\.size\t{function},", text, re.M | re.S)[0]

    def test_swapping_two_counts_swaps_the_layout(self):
        for options in ({}, {"samples": "lbr", "sample_period": 61}):
            for lefts, order in ((990, ["left", "right"]), (10, ["right", "left"])):
                with self.subTest(lefts=lefts, **options):
                    assembly = self.assembly(lopsided(lefts, **options), "choose")
                    self.assertEqual(re.findall(r"call\t(\w+)", assembly), order)

    def test_counts_are_exact_and_each_line_has_one(self):
        functions = {body.name: (head, body) for head, body in parse(export(lopsided(990)))}
        head, choose = functions["choose"]
        self.assertEqual(head, 1000)
        self.assertEqual([dict(choose.lines)[offset] for offset in (2, 3, 5)], [1000, 990, 10])
        self.assertEqual([count for offset, count in functions["mix"][1].lines if 2 <= offset < 3], [1000])

    def test_a_line_that_did_not_run_is_listed(self):
        functions = {body.name: body for _, body in parse(export(lopsided(0)))}
        self.assertEqual(dict(functions["choose"].lines)[3], 0)
        self.assertNotIn("left", functions)

    def test_only_calls_through_pointers_have_targets(self):
        targets = [target for _, body in parse(export(lopsided(990))) for target in body.targets]
        self.assertEqual(sorted(targets), [(2, "unusual", 10), (2, "usual", 990)])

    def test_clones_are_added_to_their_function(self):
        source = self.new_folder() / "clones.c"
        source.write_text("""
            volatile int sink;
            static __attribute__((noinline)) void work(int mode) {
                for (int i = 0; i < 3; i++)
                    sink = mode ? sink * mode : sink + 1;
            }
            int main(void) {
                for (int i = 0; i < 100; i++) { work(0); work(5); work(5); }
            }""")
        recording = recordings.record(recordings.build(source, flags=("-O3", "-g")))
        self.assertGreater(len([name for name in recording.calls if name.startswith("work.")]), 1)

        works = [(head, body) for head, body in parse(export(recording)) if body.name.startswith("work")]
        self.assertEqual([(head, body.name, dict(body.lines)[2]) for head, body in works],
                         [(300, "work", 300)])

    def test_inlined_functions_lie_in_their_callers(self):
        recording = recordings.record(recordings.build("inlined.c", flags=FLAGS))
        outer = next(body for _, body in parse(export(recording)) if body.name == "outer")
        (offset, middle), = outer.inlined
        (inner_offset, inner), = middle.inlined
        self.assertEqual((offset, middle.name, inner_offset, inner.name), (2, "middle", 3, "inner"))
        self.assertEqual({count for _, count in inner.lines}, {10})

    def test_cpp_functions_have_the_names_of_their_symbols(self):
        program = recordings.build("private_names.cc", compiler="g++", flags=("-O0", "-g"))
        symbols = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout.split()
        names = {body.name for _, body in parse(export(recordings.record(program)))}
        self.assertGreater(len(names), 5)
        self.assertLessEqual(names, set(symbols))
