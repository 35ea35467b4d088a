"""Empties one try's pipes into the spool or the job's own files, and watches files that the job writes directly."""

import os
import select
import time
from contextlib import suppress
from functools import partial

from nightrun_executor.shim.limits import Limits
from nightrun_executor.shim.own_file import AT_THE_RESERVE, DirectFile, PipedFile, acting_as
from nightrun_executor.shim.pipes import STREAMS, Destination, Owner, Pipes, unread
from nightrun_executor.shim.reopening import reopened, signs_in_scripts
from nightrun_executor.shim.spool_writer import SpoolWriter

NOTICES = "notices"
"""A folder in the spool. An empty file, which fits on a full disk, tells the executor that output is missing."""
_ERRORS_BYTES = 32 * 1024


def note(pipes: Pipes, entry: str) -> None:
    """Adds to the try's record, if it still has one."""
    with suppress(OSError):
        record = os.open(pipes.try_stem() + ".record", os.O_WRONLY | os.O_APPEND)
        try:
            os.write(record, os.fsencode(f"\0{entry}\0"))
        finally:
            os.close(record)


class Drain:
    """It also answers the shell, which asks on a socket while it prepares the command."""

    def __init__(self, pipes: Pipes, questions: int, owner: Owner | None, limits: Limits, is_new: bool) -> None:
        self._pipes, self._questions, self._owner, self._limits = pipes, questions, owner, limits
        self._is_new = is_new
        self._writers: dict[int, SpoolWriter | PipedFile] = {}
        self._own_files: dict[int, Destination] = {}
        self._direct: dict[int, DirectFile] = {}
        self._look_at = 0.0
        self._noticed: set[str] = set()
        self._asked = b""
        self.open = {pipe: stream for stream, pipe in enumerate(pipes.readers)}
        """The pipes that somebody can still write to."""
        self._poll = select.poll()
        for descriptor in (*self.open, questions):
            self._poll.register(descriptor, select.POLLIN)

    def carry_on(self) -> None:
        """From where a keeper that was killed had got to."""
        owner, self._own_files = self._pipes.own_files()
        self._owner = owner or self._owner
        for stream, (path, is_direct) in self._own_files.items():
            file = self._own_file(stream, is_direct)
            try:
                file.open(path)
            except OSError as error:
                if not is_direct:
                    self._unwritten(stream, str(error.strerror))
            self._use(stream, file)
            if isinstance(file, PipedFile):
                file.finish_pending()
        for stream in self.open.values():
            # A pipe that had lost its writers before it was opened reports its end only once another has been and gone.
            with suppress(FileNotFoundError):
                os.close(os.open(self._pipes.path(stream), os.O_WRONLY | os.O_NONBLOCK))

    def watch(self, descriptor: int) -> None:
        self._poll.register(descriptor, select.POLLIN)

    def unwatch(self, descriptor: int) -> None:
        self._poll.unregister(descriptor)

    def work(self, milliseconds: float | None = None) -> bool:
        """Waits for something to do, and does it. True if a descriptor given to `watch` can be read."""
        if self._direct and milliseconds is None:
            if time.monotonic() >= self._look_at:
                self._look_at = time.monotonic() + min(file.look() for file in self._direct.values())
            milliseconds = max(self._look_at - time.monotonic(), 0) * 1000
        is_woken = False
        for descriptor, events in self._poll.poll(milliseconds):
            if descriptor == self._questions:
                self._listen()
            elif descriptor not in self._pipes.readers:
                is_woken = True
            elif descriptor in self.open and events & select.POLLIN:
                self._take(descriptor)
            elif descriptor in self.open:
                self._ended(descriptor)
        return is_woken

    def catch_up(self) -> None:
        """With what has been written so far, however much more is coming."""
        for pipe in list(self.open):
            left = unread(pipe)
            while left > 0 and (taken := self._take(pipe)):
                left -= taken
        for writer in self._writers.values():
            writer.note_gap()

    def has_overgrown_file(self) -> bool:
        return any(file.is_overgrown for file in self._direct.values())

    def leave_direct_files(self) -> None:
        """After a last look."""
        while self._direct:
            _, file = self._direct.popitem()
            file.look()
            file.close()
            if file.was_emptied:
                self._notice("emptied")

    def see_out(self) -> None:
        """Until nobody can write any more."""
        while self.open:
            self.work()
        self.close()

    def close(self) -> None:
        self.leave_direct_files()
        for writer in self._writers.values():
            writer.close()
        if self._own_files:
            self._pipes.forget_own_files()

    def _take(self, pipe: int) -> int:
        try:
            taken = self._writer(self.open[pipe]).take(pipe)
        except BlockingIOError:
            return 0
        if not taken:
            self._ended(pipe)
        return taken

    def _ended(self, pipe: int) -> None:
        del self.open[pipe]
        self._poll.unregister(pipe)

    def _writer(self, stream: int) -> SpoolWriter | PipedFile:
        if stream not in self._writers:
            path = f"{self._pipes.try_stem()}.{STREAMS[stream]}"
            self._writers[stream] = SpoolWriter(path, self._limits, self._pipes.state, self._notice, self._is_new)
        return self._writers[stream]

    def _own_file(self, stream: int, is_direct: bool) -> DirectFile | PipedFile:
        failed = partial(self._unwritten, stream)
        if is_direct:
            return DirectFile(self._pipes, self._owner, self._limits, failed)
        return PipedFile(self._pipes, stream, self._owner, self._limits, failed)

    def _use(self, stream: int, file: DirectFile | PipedFile) -> None:
        if isinstance(file, DirectFile):
            file.begin()
            self._direct[stream] = file
            return
        if watched := self._direct.pop(stream, None):
            watched.close()
        if earlier := self._writers.get(stream):
            earlier.close()
        self._writers[stream] = file

    def _listen(self) -> None:
        if not (heard := os.read(self._questions, 8192)):
            self._poll.unregister(self._questions)
        *questions, self._asked = (self._asked + heard).split(b"\0")
        for question in questions:
            self.catch_up()
            answer = self._answer(*os.fsdecode(question).partition(" ")[::2])
            with suppress(OSError):
                os.write(self._questions, answer + b"\n")

    def _answer(self, word: str, rest: str) -> bytes:
        stream, _, route = word.partition("-")
        if stream in STREAMS:
            return self._divert(STREAMS.index(stream), Destination(rest, route == "direct"))
        if word == "route":
            signs, folder, search_path, *names = rest.split("\n")
            with acting_as(self._owner):
                return reopened({*signs.split(), *signs_in_scripts(folder, search_path, names)}).encode()
        return self._share() if word == "both" else self._errors()

    def _divert(self, stream: int, destination: Destination) -> bytes:
        """The answer is empty, or says why not."""
        file = self._own_file(stream, destination.is_direct)
        try:
            file.open(destination.path)
        except OSError as error:
            return str(error.strerror).encode()
        self._use(stream, file)
        self._own_files[stream] = destination
        with suppress(OSError):
            self._pipes.note_own_files(self._owner, self._own_files)
        note(self._pipes, f"{STREAMS[stream]} {file.size()}:{destination.path}")
        return b""

    def _share(self) -> bytes:
        """The error output goes to the output's file, which may have been emptied for it."""
        file = self._direct.get(0) or self._writers.get(0)
        if isinstance(file, DirectFile):
            file.begin()
        if isinstance(file, DirectFile | PipedFile):
            for stream in STREAMS:
                note(self._pipes, f"{stream} {file.size()}:{self._own_files[0].path}")
        return b""

    def _errors(self) -> bytes:
        """The latest lines of the error output that may be a shell's complaints, and the very last. None is empty."""
        writer = self._writer(1)
        text = writer.latest(64 * _ERRORS_BYTES) if isinstance(writer, SpoolWriter) else b""
        lines = [line for line in text.replace(b"\0", b"").split(b"\n") if line]
        lines[:-1] = [line for line in lines[:-1] if b": " in line and not line.startswith(b"+")]
        return b"".join(line + b"\n" for line in lines)[-_ERRORS_BYTES:].lstrip(b"\n")

    def _unwritten(self, stream: int, reason: str) -> None:
        note(self._pipes, f"unwritten its {('output', 'error')[stream]} file is not whole: {reason}")
        self._notice("reserve" if reason == AT_THE_RESERVE else "unwritten")

    def _notice(self, kind: str) -> None:
        if kind not in self._noticed:
            self._noticed.add(kind)
            try_id = self._pipes.try_stem().rpartition("/")[2]
            with suppress(OSError):
                os.close(os.open(f"{self._pipes.spool}/{NOTICES}/{try_id}.{kind}", os.O_WRONLY | os.O_CREAT, 0o600))
            note(self._pipes, "notice ")
