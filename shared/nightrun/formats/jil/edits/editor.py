"""Plays single statements on a copy of an estate, as AutoSys's `jil` does on its database."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from nightrun.errors import Refused
from nightrun.formats.common.validation import validate
from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.edits.amend import amended_job, laid_over, played
from nightrun.formats.jil.others import noun_and_name
from nightrun.formats.jil.pairs import Statement
from nightrun.formats.jil.script import Entry
from nightrun.formats.jil.writer import Said, say_machine, say_other, say_resource
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import JobTest, Test, as_text, with_tests
from nightrun.model.estate import Definitions
from nightrun.model.job import Job
from nightrun.model.nesting import Members, members_by_box, with_contents

Key = tuple[str, str]
"""A kind and a name."""
Edits = dict[Key, Any]
"""None removes a definition."""


class Editor:
    def __init__(self, estate: Definitions, marked: Collection[str]) -> None:
        """`marked` are the jobs on hold, ice or noexec."""
        self._estate = Definitions.model_construct(None, **{kind: named.copy() for kind, named in estate})
        self.renamed: dict[str, str] = {}
        self._marked = marked
        self._members: Members | None = None
        """Kept only from one deletion to the next."""

    def play(self, entry: Entry, statement: Statement, warnings: list[str]) -> Edits:
        """Raises Refused, and has then changed nothing."""
        verb, _, noun = entry.subcommand.partition("_")
        if verb != "delete":
            self._members = None
        if noun in ("job", "box"):
            edits = self._on_job(entry.name, statement, warnings)
        elif noun in ("machine", "resource"):
            edits = self._on_capacity(verb, noun, entry.name, statement, warnings)
        else:
            edits = self._on_other(verb, noun, entry.name, statement, warnings)
        for (kind, name), definition in edits.items():
            if definition is None:
                del self._estate.of_kind(kind)[name]
            else:
                self._estate.of_kind(kind)[name] = definition
        return edits

    def _on_job(self, name: str, statement: Statement, warnings: list[str]) -> Edits:
        jobs, subcommand = self._estate.jobs, statement.head.key
        if (subcommand == "insert_job") == (name in jobs):
            raise Refused(f"job {name} exists already" if name in jobs else f"there is no job named {name}")
        if subcommand == "rename_job":
            return self._rename(name, statement)
        if subcommand.startswith("delete"):
            return self._delete(name, statement)
        if subcommand == "insert_job":
            job = played([], statement, warnings).jobs[name]
        else:
            job = amended_job(name, jobs[name], statement, warnings)
        if job.box and not (job.box in jobs and jobs[job.box].is_box):
            raise Refused(f"there is no box named {job.box}")
        return {("jobs", name): job}

    def _delete(self, name: str, statement: Statement) -> Edits:
        jobs, head = self._estate.jobs, statement.head
        if stray := [pair.key for pair in statement.pairs if pair.key != "job_type"]:
            raise Refused(f"{stray[0]}: {head.key} takes no attributes")
        if head.key == "delete_box" and not jobs[name].is_box:
            raise Refused(f"{name} is not a box")
        if self._members is None:
            self._members = members_by_box(jobs)
        if box := jobs[name].box:
            del self._members[box][name]
        if head.key == "delete_box":
            return {("jobs", each): None for each in sorted(with_contents(self._members, name))}
        loose = {("jobs", each): jobs[each].model_copy(update={"box": None}) for each in self._members.pop(name, ())}
        return {**loose, ("jobs", name): None}

    def _rename(self, old: str, statement: Statement) -> Edits:
        if [pair.key for pair in statement.pairs] != ["new_name"]:
            raise Refused("rename_job takes one attribute, new_name")
        new = values.text(statement.pairs[0].value)
        if flaws := validate("jobs", {"type": "box", "box": new})[1]:
            raise Refused(f"new_name: {flaws[0].message}")
        if new in self._estate.jobs:
            raise Refused(f"job {new} exists already")
        if old in self._marked:
            raise Refused(f"{old} is on hold, ice or noexec, which a new name would end: take it off first")
        self.renamed[old] = new
        edits: Edits = {("jobs", old): None}
        for name, job in self._estate.jobs.items():
            if (changed := _following(job, old, new)) is not job or name == old:
                edits["jobs", new if name == old else name] = changed
        for name, chain in self._estate.chains.items():
            if steps := {k: step.model_copy(update={"job": new}) for k, step in chain.steps.items() if step.job == old}:
                edits["chains", name] = chain.model_copy(update={"steps": chain.steps | steps})
        return edits

    def _on_capacity(self, verb: str, noun: str, name: str, statement: Statement, warnings: list[str]) -> Edits:
        estate, kinds = self._estate, ("agents", "queues") if noun == "machine" else ("resources",)
        own = [(kind, name) for kind in kinds if name in estate.of_kind(kind)]
        named = [word for p in statement.pairs if p.key == "machine" for word in p.value.replace(",", " ").split()]
        adds_an_amount = noun == "resource" and bool(named)
        if verb == "insert" and own and not adds_an_amount:
            raise Refused(f"{noun} {name} exists already")
        if verb != "insert" and not own:
            raise Refused(f"there is no {noun} named {name}")
        keys = list(own)
        if noun == "machine":
            keys += [("agents", each) for each in dict.fromkeys(map(values.text, named)) if each in estate.agents]
            if verb == "delete":
                keys += [("queues", each) for each, pool in estate.queues.items() if name in pool.providers]
        loaded = [said for key in dict.fromkeys(keys) for said in self._said(*key)]
        before, after = played(loaded, None, []), played(loaded, statement, warnings)
        edits: Edits = {}
        for kind in kinds:
            old, new, live = before.of_kind(kind), after.of_kind(kind), estate.of_kind(kind)
            for each in old | new:
                if each not in new:
                    self._refuse_if_used(noun, each)
                    edits[kind, each] = None
                elif each not in old:
                    edits[kind, each] = new[each]
                elif old[each] != new[each]:
                    edits[kind, each] = laid_over(kind, live[each], old[each], new[each])
        return edits

    def _on_other(self, verb: str, noun: str, name: str, statement: Statement, warnings: list[str]) -> Edits:
        own = {key: each for key, each in self._estate.statements.items() if noun_and_name(key) == (noun, name)}
        if verb == "insert" and own and noun != "blob":
            raise Refused(f"{noun} {name} exists already")
        if verb != "insert" and not own:
            raise Refused(f"there is no {noun} named {name}")
        if verb == "insert" and not statement.pairs:
            raise Refused(f"insert_{noun} needs attributes")
        after = played([say_other(*each) for each in own.items()], statement, warnings).statements
        return {("statements", key): after.get(key) for key in own | after if after.get(key) != own.get(key)}

    def _said(self, kind: str, name: str) -> list[Said]:
        definition = self._estate.of_kind(kind)[name]
        return say_resource(name, definition) if kind == "resources" else [say_machine(name, definition)]

    def _refuse_if_used(self, noun: str, name: str) -> None:
        for user, job in self._estate.jobs.items():
            if name in (job.resources if noun == "resource" else (job.agent, job.queue, *job.agents)):
                raise Refused(f"{noun} {name} is used by job {user}")


def _following(job: Job, old: str, new: str) -> Job:
    def renamed(test: Test) -> Test:
        return replace(test, job=new) if isinstance(test, JobTest) and test.subject == old else test

    changes = {"box": new} if job.box == old else {}
    for key in ("condition", "box_success", "box_failure"):
        if (text := getattr(job, key)) and old in text.replace("\\", ""):
            changes[key] = as_text(with_tests(parse_condition(text).condition, renamed))
    return job.model_copy(update=changes) if any(getattr(job, k) != v for k, v in changes.items()) else job
