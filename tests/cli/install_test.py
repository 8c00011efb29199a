"""The source tarball, the installed files, the man page and bash completion."""
import os
import re
import shutil
import subprocess
import unittest

from tests.support import recordings
from tests.support.commands import CommandTest, command_names
from tests.support.recordings import PTVIEW, ROOT, ptview

COMPLETE = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ptview "$1" "${@: -1}" "${@: -2:1}"; ' \
           'printf "%s\\n" "${COMPREPLY[@]}"'


def run(*command, **options):
    # The make that runs the tests must not pass on its own variables and jobs.
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    process = subprocess.run(command, capture_output=True, text=True, env=environment, **options)
    if process.returncode != 0:
        raise AssertionError(f"{command} exited with {process.returncode}:\n{process.stderr}")
    return process.stdout


def options_of(*command):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", ptview(*command, "--help").stdout, re.M))


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def copy_objects(source):
    """Spares most of a second build in `source`, which must contain all that the objects were made of."""
    for code in source.rglob("*.c"):
        stem = code.relative_to(source).with_suffix("")
        built, copy = PTVIEW.parent / stem, source / "build/default" / stem
        if stem.parts[0] == "tests" or stem.name == "main" or not built.with_suffix(".d").exists():
            continue

        for name in re.findall(r"\S+\.[ch]\b", built.with_suffix(".d").read_text()):
            if not (source / name).exists():
                raise AssertionError(f"the tarball lacks {name}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(built.with_suffix(".o"), copy.with_suffix(".o"))


class InstallTest(CommandTest):
    @unittest.skipUnless(PTVIEW.parent.name == "default", "the tarball is the same for every build variant")
    def test_the_tarball_installs_a_program_that_stands_alone(self):
        folder = self.new_folder()
        run("make", "dist", f"TARBALL={folder}/source.tar.gz", cwd=ROOT)
        run("tar", "xf", "source.tar.gz", cwd=folder)
        source, stage = folder / ptview("--version").stdout.strip().replace(" ", "-"), folder / "a stage"
        places = f"DESTDIR={stage}", "PREFIX=/opt/tools"
        copy_objects(source)
        run("make", f"-j{os.cpu_count()}", "CFLAGS=-O0", "install", *places, cwd=source)
        shutil.rmtree(source)

        prefix = stage / "opt/tools"
        self.assertLessEqual({"bin/ptview", "share/bash-completion/completions/ptview",
                              "share/doc/ptview/commands.md"}, files_under(prefix))
        self.assertEqual((prefix / "share/man/man1/ptview.1").read_text(), ptview("--man").stdout)
        command = "export", recordings.named("per-cpu").data, "--format", "folded"
        self.assertEqual(run(prefix / "bin/ptview", *command, cwd=folder), ptview(*command).stdout)
        run("env", f"HOME={folder}", prefix / "bin/ptview", "record", "--engine=software", "true", cwd=folder)
        self.assertRegex(run(prefix / "bin/ptview", "threads", cwd=folder), r"true .* 0 +0\n")
        run("make", "uninstall", *places, cwd=ROOT)
        self.assertEqual(files_under(stage), set())

    def test_the_man_page_has_every_command_option_and_format(self):
        page = ptview("--man").stdout.replace("\\-", "-")
        for command in command_names():
            self.assertIn(f".SS ptview {command} ", page)
            for option in options_of(command):
                self.assertRegex(page, rf"(?m)^\.B (-\w, )?{option}\b")
        self.assertIn("\n.B folded\n", page)
        self.assertIn("\n.B x\nExport the selection\n", page)

    def test_the_docs_have_every_command_option_and_format(self):
        docs = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
        for command in command_names():
            self.assertIn(f"ptview {command} ", docs)
            choices = re.findall(r"^      (\w[\w-]*)  ", ptview(command, "--help").stdout, re.M)
            for word in *options_of(command), *choices:
                self.assertTrue(re.search(rf"(?<![\w-]){word}(?![\w-])", docs), f"{word} is not in docs/")

    def complete(self, *words):
        folder = self.new_folder()
        (folder / "trace.data").touch()
        script = ROOT / "ui/install/ptview.bash"
        return set(run("bash", "-c", COMPLETE, script, PTVIEW, *words, cwd=folder).split())

    def test_completion(self):
        self.assertEqual(self.complete(""), {*command_names(), "trace.data"})
        self.assertEqual(self.complete("-j", "2", "t"), {"threads", "timeline", "trace.data"})
        for command in command_names():
            self.assertEqual(self.complete(command, "--"), options_of(command))
        self.assertEqual(self.complete("export", "--format", "f"), {"folded"})
        self.assertEqual(self.complete("export", "--layout", "=", "n"), {"nested"})
        self.assertEqual(self.complete("dump", "-F", "ip,pos"), {"ip,position"})
        self.assertEqual(self.complete("--tid", ""), set())
        self.assertEqual(self.complete("record", "--engine", "s"), {"software"})
        self.assertIn("sleep", self.complete("record", "--last", "=", "1M", "--", "slee"))
        self.assertEqual(self.complete("record", "ls", "--"), set())
