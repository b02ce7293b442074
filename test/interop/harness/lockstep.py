"""Counts the round trips that a client waits for in sequence, however busy the machine is.

Replies are held until the client can ask for nothing more without one, and then all let go together. That moment is
told by the scheduler and not by a clock: a thread that is merely short of a core is runnable, not asleep.
"""

import contextlib
import os
import threading
import time
from pathlib import Path

_LOOKS = 3  # one look can miss a thread that was woken by another while the look went on
_PAUSE = 0.004  # longer than the extension sleeps between tries for a lock


def _all_asleep(processes):
    for task in (task for process in processes for task in Path(f"/proc/{process}/task").iterdir()):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            state = (task / "stat").read_text().rpartition(")")[2].split()[0]
            if state in "RD" and int(task.name) != threading.get_native_id():
                return False
    return True


def await_quiet(progress=lambda: 0, processes=()):
    """Returns once the other threads of this process, and `processes`, sleep while `progress()` stays the same."""
    looks, seen = 0, progress()
    while looks < _LOOKS:
        time.sleep(_PAUSE)
        looks += _all_asleep([os.getpid(), *processes])
        if (now := progress()) != seen:
            looks, seen = 0, now


class Lockstep:
    """Adds at least `latency` seconds to each request. `processes` are the clients other than this process."""

    def __init__(self, latency, processes):
        self.rounds = 0
        self._latency, self._processes = latency, processes
        self._changed = threading.Condition()
        self._arrived = self._held = 0

    @contextlib.contextmanager
    def request(self):
        """Surrounds the making of a reply, and ends when that may be sent. Gives the number of its round."""
        with self._changed:
            self._arrived += 1
            number, leads = self.rounds + 1, self._arrived == 1
        try:
            time.sleep(self._latency)
            yield number
        finally:
            with self._changed:
                self._held += 1
                self._changed.notify_all()
                self._changed.wait_for(lambda: leads or self.rounds >= number)
            while self.rounds < number:
                self._end_round_if_whole()

    def _end_round_if_whole(self):
        with self._changed:
            self._changed.wait_for(lambda: self._held == self._arrived)
            held = self._held
        await_quiet(lambda: self._arrived, self._processes)
        with self._changed:
            if self._arrived == held:
                self._arrived = self._held = 0
                self.rounds += 1
                self._changed.notify_all()
