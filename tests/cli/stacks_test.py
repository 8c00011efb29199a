"""`stacks`, and the waits of `executions`."""
from tests.support import contention, recordings
from tests.support.commands import CommandTest
from tests.support.recordings import ptview, ptview_json


def timestamp(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def by_name(rows):
    return {row["comm"]: row for row in rows}


class StacksTest(CommandTest):
    def slow_call(self, data):
        return max(ptview_json("calls", data, "--function", "look_up"), key=lambda row: row["duration_ns"])

    def test_in_the_middle_of_a_wait(self):
        data = contention.slow_request().data
        call = self.slow_call(data)
        threads = by_name(ptview_json("stacks", data, "--at", timestamp(call["start_ns"] + 10**7)))
        self.assertEqual({name: (row["state"], row["system_call"]) for name, row in threads.items()},
                         {"contention": ("blocked", "futex"), "server": ("blocked", "futex"),
                          "flusher": ("blocked", "clock_nanosleep")})
        self.assertEqual(threads["server"]["stack"][2:5], ["serve", "handle_request", "look_up"])
        self.assertEqual(threads["flusher"]["stack"][2:5], ["flusher", "flush_cache", "write_to_disk"])

    def test_the_waker_is_the_thread_that_held_the_lock(self):
        for options in {}, {"timing": "mtc", "psb_period": 64}, {"trace": "thread", "switches": "task"}:
            data = contention.slow_request(**options).data
            call = self.slow_call(data)
            waker, waiter, main = ptview_json("stacks", data, "--waiter", call["tid"], "--hide", "@system")
            self.assertEqual((waker["comm"], waker["wake_stack"]), ("flusher", ["flusher", "flush_cache"]))
            self.assertEqual((waiter["state"], waiter["stack"]),
                             ("blocked", ["serve", "handle_request", "look_up"]))
            self.assertEqual([row["likely_waker"] for row in (waker, waiter, main)], [True, False, False])
        self.assertRegex(ptview("stacks", data, "--waiter", call["tid"]).stdout,
                         r"waited [23]\d\.\d ms\. It was likely woken by flusher \d+, which called futex")

    def test_a_waker_that_had_waited_too_leads_to_the_holder(self):
        data = contention.queue().data
        first, second = sorted(ptview_json("calls", data, "--function", "look_up"),
                               key=lambda call: call["start_ns"] + call["duration_ns"])
        rows = ptview_json("stacks", data, "--waiter", second["tid"], "--hide", "@system")
        self.assertEqual([(row["likely_waker"], row["likely_first_waker"], row["wake_stack"])
                          for row in rows[:3]],
                         [(True, False, ["serve_once", "handle_request", "look_up"]),
                          (False, True, ["flusher", "flush_cache"]), (False, False, None)])
        self.assertEqual([rows[0]["tid"], rows[2]["tid"]], [first["tid"], second["tid"]])

        rows = ptview_json("stacks", data, "--waiter", first["tid"])
        self.assertFalse(any(row["likely_first_waker"] for row in rows))

    def test_a_sleep_has_no_waker(self):
        data = contention.slow_request().data
        flusher = by_name(ptview_json("threads", data))["flusher"]["tid"]
        self.assertFalse(any(row["likely_waker"] for row in ptview_json("stacks", data, "--waiter", flusher)))
        self.assertIn("a timer likely woke it", ptview("stacks", data, "--waiter", flusher).stdout)

    def test_the_end_shows_a_deadlock(self):
        rows = ptview_json("stacks", contention.deadlock().data, "--hide", "@system")
        self.assertEqual([(row["stack"], row["system_call"]) for row in rows[1:]],
                         [(["log_then_cache"], "futex"), (["cache_then_log"], "futex")])
        self.assertEqual([row["state"] for row in rows], ["ended", "blocked", "blocked"])

    def test_states_are_those_of_the_true_schedule(self):
        recording = recordings.named("per-cpu", time_slice=2000, cpus=2)
        states = set()
        for execution in recording.executions[5::len(recording.executions) // 12]:
            time = (execution.start_ns + execution.end_ns) // 2
            rows = ptview_json("stacks", recording.data, "--at", timestamp(time))
            truth = {each.tid for each in recording.executions if each.start_ns <= time < each.end_ns}
            self.assertEqual({row["tid"] for row in rows if row["state"] == "running"}, truth)
            states.update(row["state"] for row in rows)
        self.assertLessEqual({"running", "runnable", "blocked"}, states)
        self.assertEqual({row["state"] for row in ptview_json("stacks", recording.data)}, {"ended"})

    def test_without_switch_records_the_state_is_unknown(self):
        data = recordings.named("static-per-thread", switches="none").data
        run = ptview("stacks", data, "--at", "+40us", "--json")
        self.assertIn("no switch records", run.stderr)
        self.assertNotRegex(run.stdout, "running|blocked|runnable")
        self.assert_refused(["stacks", data, "--waiter", 4000], 1, "no switch records")

    def test_refusals(self):
        data = contention.slow_request().data
        self.assert_refused(["stacks", data, "--at", "soon"], 2, "not a time")
        self.assert_refused(["stacks", data, "--context", "main"], 2, "takes no --context")
        self.assert_refused(["stacks", data, "--waiter", 7], 1, "no thread 7")
        self.assert_refused(["stacks", recordings.named("lbr").data], 1, "samples")

    def test_executions_tell_their_waits(self):
        data = contention.slow_request().data
        tid = self.slow_call(data)["tid"]
        rows = ptview_json("executions", data, "--waits", "--hide", "@system", "--tid", tid)
        longest = max(rows, key=lambda row: row["blocked_ns"] or 0)
        self.assertEqual(longest["blocked_in"], "futex in look_up < handle_request < serve")
        self.assertEqual(longest["blocked_ns"], rows[rows.index(longest) + 1]["start_ns"] - longest["end_ns"])

        places = ptview("executions", recordings.named("static").data, "--waits").stdout
        self.assertRegex(places, " clock_nanosleep in _*nanosleep < ")

        rows = ptview_json("executions", recordings.named("per-cpu", time_slice=2000, cpus=2).data, "--waits")
        preempted = [row for row in rows if row["runnable_ns"]]
        self.assertEqual({(row["blocked_ns"], row["blocked_in"]) for row in preempted}, {(None, None)})
