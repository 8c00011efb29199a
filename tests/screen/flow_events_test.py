"""Events in the Flow view, from a few packets over a few instructions."""
import struct
import tempfile
from pathlib import Path

from tests.support.flow_screen import FlowScreenTest, cursor_address, cursor_text
from tests.support.screen import LARGE

START, WILD = 0x1000, 0xDEAD0000
PTWRITE, NOP, CALL = START, START + 5, START + 6
CODE = bytes.fromhex("f3480faee0" "90" "ffd0")  # ptwrite rax; nop; call rax

PSB, PSB_END, MODE_64, OVERFLOW, DISABLE = b"\x02\x82" * 8, b"\x02\x23", b"\x99\x01", b"\x02\xf3", b"\x01"
BEGIN_TRANSACTION, COMMIT_TRANSACTION = b"\x99\x21", b"\x99\x20"
TIP, ENABLE, FUP = 0x0D, 0x11, 0x1D


def at(packet, address):
    return struct.pack("<BQ", packet | 6 << 5, address)


def ptwrite(value):
    return struct.pack("<2sQ", b"\x02\x32", value)


class EventsTest(FlowScreenTest):
    def open_packets(self, *packets):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "code").write_bytes(CODE)
        (folder / "trace.pt").write_bytes(b"".join((PSB, MODE_64, PSB_END, at(ENABLE, START), *packets)))
        screen = self.explore(folder / "trace.pt", "--memory", f"{folder}/code@{START:#x}", size=LARGE)
        screen.press("2")
        return screen

    def test_call_to_an_unmapped_address_is_the_fault(self):
        for ending in ((at(FUP, WILD), DISABLE), ()):
            screen = self.open_packets(ptwrite(1), at(TIP, WILD), *ending)
            screen.press("End")
            self.assertRegex(cursor_text(screen), r"call +rax → 0xdead0000 +✗ fault")
            self.assertShows(screen, "it ends on a branch to unmapped memory")

    def test_interrupts_in_a_row_share_a_line(self):
        interrupt = (at(FUP, PTWRITE), DISABLE, at(ENABLE, PTWRITE))
        screen = self.open_packets(*interrupt * 3, ptwrite(1), DISABLE)
        self.assertIn("interrupted 3 times", cursor_text(screen))
        screen.press("j")
        self.assertEqual(cursor_address(screen), PTWRITE)

    def test_events_show_in_place_and_can_be_found(self):
        screen = self.open_packets(
            ptwrite(42), BEGIN_TRANSACTION, at(FUP, NOP), COMMIT_TRANSACTION, at(FUP, CALL), at(TIP, PTWRITE),
            OVERFLOW, at(FUP, CALL), DISABLE)
        self.assertRegex(screen.text(), r"1000  .*\n.*ptwrite 0x2a \(42\).*\n.*transaction begins.*\n"
                                        r".*nop.*\n.*transaction commits.*\n.*call")
        screen.press("p")
        self.assertIn("gap: ", cursor_text(screen))
        self.assertIn("overflow", cursor_text(screen))
        screen.press("p")
        self.assertShows(screen, "no later gap")
        screen.answer("/", "ptwrite")
        self.assertIn("0x2a", cursor_text(screen))
        screen.press("t")
        self.assertShows(screen, "This recording has no times")
