"""Plays the statements of a load's JIL files in order."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Literal

from pydantic import ValidationError

from nightrun.errors import in_plain_words
from nightrun.formats.common.findings import Enough, Findings, check_count
from nightrun.formats.common.source import Fault, Place, Source
from nightrun.formats.common.validation import is_valid_name
from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.jobs import check_update, define_job, job_type
from nightrun.formats.jil.machines import Machines
from nightrun.formats.jil.others import Others
from nightrun.formats.jil.pairs import Statement
from nightrun.formats.jil.parts import Inserted, Scanned
from nightrun.formats.jil.resources import Resources
from nightrun.formats.jil.scanner import scan
from nightrun.formats.jil.statements import statements
from nightrun.model.estate import Deletion, Update


class JilReader:
    suffixes: tuple[str, ...] = (".jil",)

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._jobs: dict[str, Statement | Inserted | Draft] = {}
        """A job stays its `insert_job`, which takes half the memory, until another statement is about it."""
        self.scanned: dict[tuple[Source, str], Scanned] = {}
        """Files that have been read beforehand, by their text."""
        self._members: defaultdict[str, set[str]] | None = None
        """By box. It is worked out for the first deletion."""
        self._refused: list[Draft] = []
        """Jobs whose name was bad or taken, kept so that their other faults are reported too."""
        self._updates: dict[str, list[Statement]] = {}
        """Of jobs that no statement has inserted so far."""
        self._deleted: set[str] = set()
        self._machines, self._resources = Machines(findings), Resources(findings)
        self._others = Others(findings)
        self._subcommands: dict[str, Callable[[str, Statement], None]] = {
            "insert_job": lambda name, statement: self._insert_job(name, statement.head.place, statement),
            "update_job": self._update_job,
            "override_job": self._override_job,
            "rename_job": self._rename_job,
            "delete_job": self._delete,
            "delete_box": self._delete,
            "insert_machine": self._machines.insert,
            "update_machine": partial(self._update_declared, self._machines),
            "delete_machine": self._machines.delete,
            "insert_resource": self._resources.insert,
            "update_resource": partial(self._update_declared, self._resources),
            "delete_resource": self._resources.delete,
        }

    def recognises(self, name: str, text: str) -> bool:
        return True

    def read(self, source: Source, text: str) -> bool:
        findings, found = self._findings, False
        if scanned := self.scanned.pop((source, text), None):
            findings.repeat(scanned.warnings, source)
            for each in scanned.statements:
                if isinstance(each, Inserted):
                    self._insert_job(each.name, each.place, each)
                else:
                    self.play(each)
            return bool(scanned.statements)
        sound = (
            findings.once(("jil", source, text), lambda: _if_sound(source, text, findings)) if findings.memo else None
        )
        for statement in sound or _statements_in(source, text, findings):
            found = True
            self.play(statement)
        return found

    def play(self, statement: Statement) -> None:
        head = statement.head
        # `override_job: NAME delete` is the one subcommand with a word after its name.
        written = head.value.removesuffix("delete").strip() if head.key == "override_job" else head.value
        try:
            name = values.name(written)
        except ValueError as error:
            self._findings.error(head.place, "bad-name", f"{head.key}: {error}")
        else:
            if head.key.startswith(("update_", "delete_")):
                self._note_amendment(statement, name)
            self._subcommands.get(head.key, self._others.play)(name, statement)

    def _note_amendment(self, statement: Statement, name: str, inserted_in: str = "") -> None:
        self._findings.amended.setdefault(statement.head.place.source.absolute, {})[name] = inserted_in

    def finish(self) -> None:
        self._machines.finish()
        self._resources.finish()
        self._others.finish()
        for name in list(self._jobs):
            if isinstance(job := self._jobs.pop(name), Draft):
                define_job(job)
            elif isinstance(job, Inserted):
                self._findings.repeat(job.problems, job.place.source)
                if job.job:
                    self._findings.define("jobs", name, job.job)
            else:
                self._findings.once(job, partial(self._define, name, job))
        for draft in self._refused:
            define_job(draft)
        for name, statements_of_job in self._updates.items():
            for statement in statements_of_job:
                check_update(name, statement, self._findings)
                self._leave_for_later("job", name, statement)

    def _define(self, name: str, statement: Statement) -> None:
        define_job(self._drafted(name, statement))

    def _insert_job(self, name: str, place: Place, statement: Statement | Inserted) -> None:
        if is_valid_name(self._findings, "jobs", name, place) and self._findings.claim("jobs", name, place):
            self._jobs[name] = statement
            self._enter_box(name)
            # In a folder, the file of changes may come before the file that it changes.
            for update in self._updates.pop(name, ()):
                self._update_job(name, update)
        else:
            draft = self._drafted(name, statement)
            draft.faulty = True
            self._refused.append(draft)

    def _update_job(self, name: str, statement: Statement) -> None:
        if draft := self._draft(name):
            before = draft.parsed("job_type", job_type) or "CMD"
            self._leave_box(draft)
            draft.assign(statement.pairs)
            self._enter_box(name)
            if (draft.parsed("job_type", job_type) or "CMD") != before:
                draft.error(draft.pair("job_type") or statement.head, "conflict", f"the type stays {before} for good")
        elif name in self._deleted:
            self._findings.error(statement.head.place, "not-in-files", f"update_job: {name} is deleted before this")
        else:
            self._updates.setdefault(name, []).append(statement)

    def _update_declared(self, declared: Machines | Resources, name: str, statement: Statement) -> None:
        if name in declared:
            declared.update(name, statement)
        else:
            declared.given(name, statement)
            self._leave_for_later(declared.noun, name, statement)

    def _leave_for_later(self, noun: Literal["job", "machine", "resource"], name: str, statement: Statement) -> None:
        place, attributes = statement.head.place, [(pair.key, pair.value, pair.place.line) for pair in statement.pairs]
        try:
            self._findings.updates.append(
                Update(noun=noun, name=name, attributes=tuple(attributes), origin=place.origin)
            )
        except ValidationError as error:
            self._findings.error(place, "bad-value", f"{statement.head.key}: {in_plain_words(error)}")

    def _override_job(self, name: str, statement: Statement) -> None:
        if (draft := self._inserted(name, statement)) and statement.pairs:
            draft.cannot_run("override_job is not supported in a file that is applied: give it to `jil`")

    def _rename_job(self, name: str, statement: Statement) -> None:
        if self._inserted(name, statement):
            message = f"rename_job is not supported in a file that is applied: give it to `jil`, or rename {name} here"
            self._findings.error(statement.head.place, "unsupported", message)

    def _delete(self, name: str, statement: Statement) -> None:
        head, with_members = statement.head, statement.head.key == "delete_box"
        for pair in statement.pairs:
            if pair.key != "job_type":
                self._findings.error(pair.place, "unknown-key", f"{pair.key}: {head.key} takes no attributes")
        if draft := self._draft(name):
            if with_members and draft.parsed("job_type", job_type) != "BOX":
                self._findings.error(head.place, "not-a-box", f"delete_box: {name} is not a box")
                return
        elif other := self._findings.place_of("jobs", name):
            self._findings.error(head.place, "conflict", f"{head.key}: {name} is defined at {other}; remove it there")
            return
        elif is_valid_name(self._findings, "jobs", name, head.place):
            self._findings.deletions.append(Deletion(job=name, with_members=with_members, origin=head.place.origin))
        doomed = [name]
        while doomed:
            if place := self._findings.place_of("jobs", job := doomed.pop()):
                self._note_amendment(statement, job, place.source.absolute)
                self._findings.withdrawn.append(Deletion(job=job, origin=head.place.origin))
            members = self._forget(job)
            if with_members:
                doomed += members

    def _inserted(self, name: str, statement: Statement) -> Draft | None:
        if name not in self._jobs:
            message = (
                f"{statement.head.key}: no insert_job before it in these files defines {name}; "
                "for a job that is loaded, give the statement to `jil`"
            )
            self._findings.error(statement.head.place, "not-in-files", message)
        return self._draft(name)

    def _draft(self, name: str) -> Draft | None:
        if name not in self._jobs:
            return None
        draft = self._jobs[name] = self._drafted(name, self._jobs[name])
        return draft

    def _drafted(self, name: str, job: Statement | Inserted | Draft) -> Draft:
        if isinstance(job, Draft):
            return job
        statement = job.statement if isinstance(job, Inserted) else job
        draft = Draft(name, statement.head.place, self._findings)
        draft.assign(statement.pairs)
        return draft

    def _enter_box(self, name: str) -> None:
        if self._members is not None and (box := self._drafted(name, self._jobs[name]).pair("box_name")):
            self._members[values.text(box.value)].add(name)

    def _leave_box(self, draft: Draft) -> None:
        if self._members is not None and (box := draft.pair("box_name")):
            self._members[values.text(box.value)].discard(draft.name)

    def _forget(self, name: str) -> set[str]:
        """Removes a job, and returns its members, which now stand alone."""
        if self._members is None:
            self._members = defaultdict(set)
            for each in self._jobs:
                self._enter_box(each)
        self._deleted.add(name)
        self._updates.pop(name, None)
        if name in self._jobs:
            self._leave_box(self._drafted(name, self._jobs.pop(name)))
            self._findings.release("jobs", name)
        members = self._members.pop(name, set())
        for member in filter(None, map(self._draft, members)):
            del member.pairs["box_name"]
        return members


def _statements_in(source: Source, text: str, findings: Findings) -> Iterator[Statement]:
    check_count(text, "insert_job")
    return statements(scan(source, text, findings), findings)


def _if_sound(source: Source, text: str, findings: Findings) -> list[Statement] | None:
    """All of a file's statements at once. Those of a faulty file are played as they are scanned, up to its fault."""
    with suppress(Fault, Enough):
        found = list(_statements_in(source, text, trial := Findings()))
        if not trial.errors:
            findings.repeat(trial.problems(), source)
            return found
    return None
