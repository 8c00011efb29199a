"""The Timeline view, and three jobs that each take at most ten keys."""
from tests.support import contention, recordings
from tests.support.screen import LARGE, SMALL, ScreenTest


def facts(screen):
    return screen.lines()[-2]


class JobsTest(ScreenTest):
    def who_held_the_lock(self, size):
        screen = self.explore(contention.slow_request().data, size=size)
        screen.press("J", "5", "/", "h", "a", "Enter")

        screen.press("w")
        self.assertRegex(screen.text(), r"server \d+ waited [23]\d\.\d ms\. It was likely woken by flusher")
        self.assertRegex(screen.text(), r"flusher \d+  likely waker.*\[syscall futex\].*\n"
                                        r". +flush_cache  contention\.c:\d+")
        self.assertRegex(screen.text(),
                         r"server \d+  blocked for .* this wait.*\n. +look_up.*\n. +handle_request")

        screen.press("Enter")
        self.assertShows(screen, "┌ Timeline", "▏flush_cache", "▏write_to_disk", "clock_nanosleep")
        self.assertRegex(facts(screen), "^ flush_cache 3")
        self.assertShows(screen, "2 of 3 threads", "▏look_up 30")

    def what_did_the_slow_call_do(self, size):
        screen = self.explore(recordings.demo(time_slice=10**9).data, size=size)
        screen.press("5", "t")
        self.assertRegex(facts(screen), r"(handle_request|authenticate) \d\d\.\d us · 1\d\.\d us off CPU")
        self.assertRegex(screen.text(), r"▏read_from_disk 1\d\.\d us +▏verify_password 1\d\.\d us")
        self.assertRegex(screen.text(), r"▏hash_text × 400")
        self.assertShows(screen, "clock_nanosleep]", "░ off CPU 15.")

    def what_got_slower(self, size):
        old, new = contention.slow_request(), contention.slow_request("-DREPLY_WORK=400")
        screen = self.explore("diff", old.data, new.data, size=size)
        self.assertIn("render_reply", screen.cursor_line())
        self.assertRegex(screen.cursor_line(), r"\+2\d\d")

    def test_who_held_the_lock_on_a_small_screen(self):
        self.who_held_the_lock(SMALL)

    def test_who_held_the_lock_on_a_large_screen(self):
        self.who_held_the_lock(LARGE)

    def test_what_did_the_slow_call_do_on_a_small_screen(self):
        self.what_did_the_slow_call_do(SMALL)

    def test_what_did_the_slow_call_do_on_a_large_screen(self):
        self.what_did_the_slow_call_do(LARGE)

    def test_what_got_slower_on_a_small_screen(self):
        self.what_got_slower(SMALL)

    def test_what_got_slower_on_a_large_screen(self):
        self.what_got_slower(LARGE)


class TimelineTest(ScreenTest):
    def open_call(self, name="load_user", size=SMALL):
        screen = self.explore(recordings.demo(time_slice=10**9).data, size=size)
        screen.press("7")
        screen.answer("/", name)
        self.assertRegex(facts(screen), rf"^ {name} ")
        return screen

    def test_threads_share_one_axis(self):
        screen = self.explore(recordings.demo(time_slice=10**9).data, size=LARGE)
        screen.press("7")
        self.assertShows(screen, "server 4000", "worker-1 4001", "worker-3 4003", "▏serve", "▏load_user")
        screen.press("}", "v")
        self.assertShows(screen, "worker-1 4001", "thread 2 of 4")
        self.assertHides(screen, "worker-3 4003")

    def test_moves_and_zooms(self):
        screen = self.open_call()
        screen.press("Down")
        self.assertIn("read_from_disk", facts(screen))
        screen.press("Right", "Down")
        self.assertIn("400 calls, longest: hash_text", facts(screen))

        screen.press("Enter", "Enter", "Enter")
        self.assertRegex(facts(screen), r"^ (\d calls, longest: )?hash_text")
        self.assertHides(screen, "▏read_from_disk")
        screen.press("Escape", "Escape", "Escape", "Up", "Left")
        self.assertIn("read_from_disk", facts(screen))

    def test_a_call_leads_to_flow_the_comparison_and_the_selection(self):
        screen = self.open_call()
        screen.press("f")
        self.assertRegex(screen.text(), r"call  load_user.*\n. load_user .*\n. ▸")

        screen.press("Escape", "Up", "Up", "d")
        self.assertShows(screen, "A call of handle_request")
        self.assertIn("load_user", screen.cursor_line())

        screen.press("7", "Space")
        self.assertRegex(screen.lines()[0], r"one call of handle_request, \d\d\.\d us")
        self.assertShows(screen, "●handle_request")

    def test_two_calls_can_be_chosen_and_compared(self):
        screen = self.open_call()
        screen.press("b", "n", "d")
        self.assertShows(screen, "A call of load_user", "(the baseline)")
        starts = {screen.lines()[row].split()[8] for row in (4, 5)}
        self.assertEqual(len(starts), 2, screen.text())

    def test_opens_on_a_selected_call(self):
        screen = self.explore(recordings.demo(time_slice=10**9).data)
        screen.press("5", "Enter", "Space", "7")
        self.assertRegex(screen.text(), "●(handle_request|authenticate)")
        self.assertShows(screen, "hash_text × 400")

    def test_flow_goes_to_a_call_that_was_selected(self):
        screen = self.open_call()
        screen.press("Space", "2")
        self.assertRegex(screen.text(), r"call  load_user.*\n. load_user .*\n.▌▸")

    def test_a_preemption_is_named(self):
        screen = self.explore(recordings.named("per-cpu").data, size=LARGE)
        screen.press("Down", "Tab")
        while "preempted" not in screen.cursor_line():
            self.assertNotIn("ended", screen.cursor_line())
            screen.press("Down")
        screen.press("w", "Enter")
        self.assertRegex(facts(screen), "^ preempted ")

        # Longer calls reach into the window too, but little of them shows.
        screen.press("Home", "End")
        self.assertRegex(facts(screen), "^ preempted ")

    def test_rows_go_to_calls_that_have_labels(self):
        screen = self.explore(contention.deadlock().data)
        screen.press("7")
        self.assertShows(screen, "▏nanosleep 300 ms")
        self.assertEqual(screen.text().count("off CPU 300 ms ░"), 3, screen.text())

    def test_the_mouse_picks_and_zooms(self):
        screen = self.open_call(size=LARGE)
        screen.click(*screen.find("verify_password"))
        self.assertIn("verify_password", facts(screen))
        screen.click(*screen.find("read_from_disk"), times=2)
        self.assertHides(screen, "hash_text × 400")

    def test_a_search_finds_a_call_that_is_shorter_than_a_tick(self):
        data = recordings.named("static").data
        rows = recordings.ptview_json("timeline", data, "--context", "main")
        name = next(row["function"] for row in rows if row["duration_ns"] == 0 and row["whole"])
        screen = self.explore(data, size=LARGE)
        screen.press("7")
        screen.answer("/", name)
        self.assertRegex(facts(screen), f"^ (Among short calls: )?\\S*{name}")

    def test_gaps_show_in_place(self):
        screen = self.explore(recordings.named("static", overflow_period=2000).data, size=LARGE)
        screen.press("7")
        self.assertShows(screen, "▒")

    def test_says_what_it_needs(self):
        for recording, reason in ((recordings.named("lbr"), "needs a PT trace"),
                                  (recordings.named("static-per-thread", timing="none"), "has no clock")):
            screen = self.explore(recording.data)
            screen.press("7", "Down", "Enter", "w")
            self.assertShows(screen, reason)

    def test_keys_that_are_typed_ahead_wait_for_the_view(self):
        screen = self.explore(recordings.demo(time_slice=10**9).data)
        screen.type("5/load_user\rdt")
        self.assertRegex(facts(screen), "^ load_user ")


class WaitsTest(ScreenTest):
    def test_executions_tell_where_they_blocked(self):
        for size in SMALL, LARGE:
            screen = self.explore(contention.slow_request().data, "--hide", "@system", size=size)
            screen.answer("/", "flusher")
            screen.press("Tab")
            while "blocked 30" not in screen.cursor_line():
                self.assertNotIn("ended", screen.cursor_line())
                screen.press("Down")
            self.assertRegex(screen.text(), r"clock_nanosleep in (sleep_ms < )?write_to_disk < flush_cache")

            screen.press("w")
            self.assertShows(screen, "Every thread at", "flusher 4001 waited 30", "a timer")

    def test_a_queue_leads_to_the_holder_of_the_lock(self):
        data = contention.queue().data
        last = max(recordings.ptview_json("calls", data, "--function", "look_up"),
                   key=lambda call: call["start_ns"] + call["duration_ns"])
        screen = self.explore(data, "--from", last["from"], "--to", last["to"])
        screen.press("7", "w")
        self.assertRegex(screen.cursor_line(), r"flusher \d+  likely first waker")
        screen.press("Enter")
        self.assertRegex(facts(screen), "^ flush_cache 3")

    def test_the_waker_shows_beside_the_waiter_until_all_are_asked_for(self):
        screen = self.explore(contention.slow_request().data, size=LARGE)
        screen.type("J5/look_up\rw\r")
        screen.press("Tab", "Home")
        self.assertRegex(facts(screen), "^ serve ")
        self.assertShows(screen, "▏flush_cache")
        self.assertHides(screen, "contention 4000")
        self.assertEqual(screen.lines()[-1].count("Esc back"), 1)
        screen.press("v")
        self.assertShows(screen, "contention 4000")

    def test_another_thread_shows_its_wait_although_its_callers_are_far_longer(self):
        screen = self.explore(contention.slow_request().data, size=(80, 18))
        screen.type("5/look_up\rw\r")
        self.assertShows(screen, "▏flush_cache 30", "▏[syscall futex] 30")

    def test_a_lane_leads_to_the_longest_wait_of_its_thread(self):
        screen = self.explore(contention.slow_request().data)
        screen.press("Down", "Down", "w")
        self.assertRegex(screen.text(), r"server \d+ waited [23]\d\.\d ms\. It was likely woken by flusher")

    def test_system_code_can_be_hidden_among_the_stacks(self):
        screen = self.explore(contention.slow_request().data, size=LARGE)
        screen.type("5/look_up\rw")
        screen.press("}")
        self.assertShows(screen, "pthread_mutex_lock")
        screen.press("J")
        self.assertShows(screen, "Every thread at", "just my code", "look_up")
        self.assertHides(screen, "pthread_mutex_lock")
        self.assertIn("this wait", screen.cursor_line())
        screen.press("J")
        self.assertShows(screen, "pthread_mutex_lock")

    def test_stacks_are_cut_only_for_lack_of_room(self):
        screen = self.explore(contention.slow_request().data, size=LARGE)
        screen.type("5/look_up\rw")
        self.assertHides(screen, "more frames")
        bottom = next(row for row, line in enumerate(screen.lines()) if not line.strip("│ "))
        screen.resize(LARGE[0], bottom + 2)
        self.assertHides(screen, "more frames")
        screen.resize(LARGE[0], bottom + 1)
        self.assertShows(screen, "more frames")

    def test_a_selected_time_within_a_wait_shows_the_calls_that_wait(self):
        screen = self.explore(contention.slow_request().data, "--time", "+10ms,+20ms", "--hide", "@system")
        screen.press("7")
        self.assertShows(screen, "▏write_to_disk 30", "▏look_up 30", "off CPU 30")

    def test_a_deadlock_fills_the_timeline(self):
        screen = self.explore(contention.deadlock().data)
        screen.press("J", "7")
        self.assertShows(screen, "▏log_then_cache ≥ 300 ms", "▏cache_then_log ≥ 300 ms")
        screen.press("Tab", "w")
        self.assertRegex(screen.text(), r"(?s)blocked for 300 ms.*log_then_cache.*300 ms.*cache_then_log")

    def test_flow_names_a_system_call_and_threads_follows_it(self):
        screen = self.explore(contention.slow_request().data, size=LARGE)
        screen.press("7")
        screen.answer("/", "[syscall clock_nanosleep]")
        screen.press("f")
        self.assertRegex(screen.cursor_line(), r"syscall +clock_nanosleep, 30\.\d ms")

        screen.press("]", "1")
        self.assertShows(screen, "Executions of flusher", "▼ +30.")
