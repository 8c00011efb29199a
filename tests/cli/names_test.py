"""How functions are named, and what is said of a name that matches none."""
import subprocess

from tests.support import recordings
from tests.support.commands import CommandTest, folded, rows
from tests.support.recordings import ptview, ptview_json


class PrivateNameTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.program = recordings.build("private_names.cc", compiler="g++", flags=("-O2", "-g"))
        cls.trace = recordings.record(cls.program).data

    def callees(self, caller):
        stacks = (stack.split(";") for stack in folded(self.trace, "--context", caller))
        return {name for stack in stacks for name in stack[stack.index(caller) + 1:][:1]}

    def test_inlined_copies_have_the_name_of_the_function(self):
        self.assertEqual(self.callees("shop::open"),
                         {"shop::(anonymous namespace)::Till::ring", "plain", "shop::sum<int>",
                          "shop::sum<long>", "shop::open::{lambda}::operator()"})

    def test_a_part_that_was_inlined_back_is_no_call(self):
        addresses = rows("dump", self.trace, "--instructions", "-F", "address", "--context", "rejoined")
        stacks = subprocess.run(["llvm-symbolizer-19", "--no-debuginfod", "-e", self.program],
                                input="".join(f"0x{address}\n" for address in set(addresses)),
                                capture_output=True, text=True, check=True).stdout.split("\n\n")
        self.assertTrue(any(stack.count("rejoined(") == 2 for stack in stacks))
        callees = {name for name in self.callees("rejoined") if not name.startswith("_dl_runtime_resolve")}
        self.assertEqual(callees, {"printf"})

    def test_names_that_are_nearly_right_get_a_hint(self):
        for name, hint in (("shop::sum", "shop::sum<int> or shop::sum<long>"),
                           ("_ZN4shop4openEl", "shop::open"), ("shop::open(char)", "shop::open")):
            hint = f"did you mean {hint}"
            self.assertIn(hint, ptview("contexts", self.trace, "--context", f"main;{name}").stderr)
            if "(" not in name:  # `calls` takes a signature
                self.assertIn(hint, ptview("calls", self.trace, "--function", name).stderr)
            self.assert_refused(["export", self.trace, "--format", "folded", "--context", name], 1, hint)

    def test_names_that_ran_get_none(self):
        self.assertNotIn("did you mean", ptview("contexts", self.trace, "--context", "plain;main").stderr)


class NoSymbolTest(CommandTest):
    def test_called_code_is_named_by_its_address(self):
        program = recordings.build("inlined.c", flags=("-O2", "-static"))
        trace = recordings.record(program).data
        stripped = self.new_folder() / program.name
        subprocess.run(["objcopy", "--strip-all", "-R", ".eh_frame", program, stripped], check=True)
        symbols = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
        address = next(int(line.split()[0], 16) for line in symbols.splitlines() if line.endswith(" main"))
        name = f"{program.name}+{address:#x}"
        self.assertEqual(sum(folded(trace, "--binary", stripped, "--context", name).values()),
                         sum(folded(trace, "--context", "main").values()))
        self.assertEqual(len(ptview_json("calls", trace, "--binary", stripped, "--function", name)), 1)
