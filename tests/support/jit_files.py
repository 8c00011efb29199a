"""Many tiny binaries, as `perf inject --jit` makes them, with LBR samples in each, as perf script's text."""
import struct
from pathlib import Path

PID = 77
BASE, STRIDE = 0x7f0000000000, 0x100
TEXT_OFFSET = 0x80
CODE = b"\x90\x90\xeb\xfc"  # nop, nop, and a jump back
INSTRUCTIONS = 3


def _elf(name: str) -> bytes:
    """One function in .text, with a symbol table."""
    names = b"\0.text\0.symtab\0.strtab\0" + name.encode() + b"\0"
    name_at = names.rindex(name.encode())
    symbols = bytes(24) + struct.pack("<IBBHQQ", name_at, 0x12, 0, 1, TEXT_OFFSET, len(CODE))
    symbols_at = TEXT_OFFSET + 16
    names_at = symbols_at + len(symbols)
    sections_at = (names_at + len(names) + 7) // 8 * 8

    header = b"\x7fELF\2\1\1" + bytes(9)
    header += struct.pack("<HHIQQQIHHHHHH", 3, 62, 1, TEXT_OFFSET, 64, sections_at, 0, 64, 56, 1, 64, 4, 3)
    segment = struct.pack("<IIQQQQQQ", 1, 5, TEXT_OFFSET, TEXT_OFFSET, TEXT_OFFSET, len(CODE), len(CODE), 8)
    section = struct.Struct("<IIQQQQIIQQ")
    sections = (bytes(64) + section.pack(1, 1, 6, TEXT_OFFSET, TEXT_OFFSET, len(CODE), 0, 0, 16, 0)
                + section.pack(7, 2, 0, 0, symbols_at, len(symbols), 3, 1, 8, 24)
                + section.pack(15, 3, 0, 0, names_at, len(names), 0, 0, 1, 0))
    body = ((header + segment).ljust(TEXT_OFFSET, b"\0") + CODE).ljust(symbols_at, b"\0") + symbols + names
    return body.ljust(sections_at, b"\0") + sections


def write(folder: Path, count: int) -> Path:
    """Returns the text. The function `jitted_N` has one sampled range, of INSTRUCTIONS instructions."""
    mappings, samples = [], []
    for number in range(count):
        path, start = folder / f"jitted-{PID}-{number}.so", BASE + number * STRIDE
        path.write_bytes(_elf(f"jitted_{number}"))
        mappings.append(f"java {PID}/{PID} 1.000000: PERF_RECORD_MMAP2 {PID}/{PID}: "
                        f"[{start:#x}({len(CODE):#x}) @ {TEXT_OFFSET:#x} 00:00 0 0]: r-xp {path}\n")
        branch = f"{start + 2:#x}/{start:#x}/P/-/-/0"
        samples.append(f"java {PID}/{PID} 2.{number:06}: {start:x} {branch} {branch}\n")

    text = folder / "perf.script"
    text.write_text("".join(mappings + samples))
    return text
