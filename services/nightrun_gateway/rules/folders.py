"""Works out how much of what a hot folder says can take effect now. The rest stays as it was last loaded."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, Literal

from nightrun.changes.plans import applied, changed_keys
from nightrun.checks.estate import check_estate
from nightrun.formats.common.archives import ARCHIVES
from nightrun.formats.js7.reader import PARTS
from nightrun.model.estate import Definitions, Load, Origin, Problem, Revision
from nightrun.model.rights import Rights
from nightrun.rights.changes import faults_in, may_repeat
from nightrun.rights.ownership import Ownership, Scope
from nightrun_gateway.rules.removals import Key, by_kind, still_needed

Amended = dict[str, list[str]]
"""By file, the names that its `update_` and `delete_` statements are about."""
_UPDATED = {"job": "jobs", "machine": "agents", "resource": "resources"}


@dataclass
class Reading:
    folder: str
    load: Load = field(default_factory=Load)
    problems: list[Problem] = field(default_factory=list)
    moving: set[str] = field(default_factory=set)
    """Files that are being written or have only just gone. What was read of them means nothing."""
    empty: set[str] = field(default_factory=set)


@dataclass
class InForce:
    estate: Definitions
    origins: Mapping[Key, Origin]
    busy: Mapping[Key, str]
    """Jobs and chains that have an unfinished run or order, each with the words for that."""
    time: datetime
    other_folders: Collection[str] = ()
    zone: str = "UTC"
    amended: Amended = field(default_factory=dict)
    """By the last good version of each of the folder's files."""


@dataclass
class Step:
    load: Load
    """Only what differs from the estate."""
    gone: dict[str, tuple[str, ...]]
    problems: Callable[[], list[Problem]]
    """It checks all that the folder defines, which the change itself need not wait for."""
    waits_for: set[Key]
    """What would change if it were not busy."""
    amended: Amended

    @property
    def changes_anything(self) -> bool:
        return any(self.load.origins.values()) or bool(self.gone)


def problem_of(
    file: str, code: str, message: str, line: int = 0, severity: Literal["error", "warning"] = "error"
) -> Problem:
    return Problem(file=file, line=line, severity=severity, code=code, message=message)


def next_step(reading: Reading, now: InForce) -> Step:
    return _Planner(reading, now).plan()


class _Planner:
    def __init__(self, reading: Reading, now: InForce) -> None:
        self.reading, self.now, self.load = reading, now, reading.load
        self.own = {key: at for key, at in now.origins.items() if at.file.startswith(reading.folder + "/")}
        self.said = {(kind, name): at for kind, origins in self.load.origins.items() for name, at in origins.items()}
        self.ownership = Ownership(now.estate.teams, now.estate.jobs)
        self.problems = [problem for problem in reading.problems if problem.file not in reading.moving]
        self.waits_for: set[Key] = set()
        self.held: set[str] = set()
        """Files and folders of which the last good version stays."""
        self._frozen: tuple[int, set[str]] = 0, set()
        self.hold([problem.file for problem in reading.problems if problem.severity == "error"])
        self.hold(reading.moving)

    def plan(self) -> Step:
        self.notice_losses()
        self.notice_updates()
        self.await_teams()
        self.judge_parts()
        self.judge_amendments()
        self.leave_out_shared()
        changed = {key: new for key in self.said if (new := self.if_changed(key)) is not None}
        self.notice_conflicts(changed)
        while True:
            put = {key: new for key, new in changed.items() if self.may_change(key)}
            edited = applied(self.now.estate, Revision(put=Definitions.of(put)))
            gone = [key for key, at in self.own.items() if key not in self.said and self.may_go(key, at)]
            kept = still_needed(edited, gone, self.now.busy)
            gone = [key for key in gone if key not in kept]
            if forbidden := self.beyond_rights(put, gone):
                self.blame(forbidden)
                continue
            errors = self.errors_in(_without(edited, gone), put)
            if not errors or not (errors := self.errors_in(edited, put) if gone else errors):
                break
            # An error that names no file of the edit would come again and again.
            if all(self.is_held(error.file) for error in errors):
                self.hold([self.reading.folder])
            self.blame(errors)
        kept |= self.breaking(edited, gone)
        gone = [key for key in gone if key not in kept]
        for key, reason in kept.items():
            self.put_off(key, self.own[key], "deletion", reason)
        moved = [key for key in self.taken() if key in put or self.has_moved(key)]
        load = Load.model_construct(
            paths=(self.reading.folder,), definitions=Definitions.of(put), origins=self.origins_of(moved)
        )
        amended = {file: sorted(names) for file, names in self.load.amended.items() if not self.is_held(file)}
        amended |= {file: names for file, names in self.now.amended.items() if self.is_held(file)}
        return Step(load, by_kind(gone), partial(self.all_problems, edited, gone), self.waits_for, amended)

    def all_problems(self, edited: Definitions, gone: list[Key]) -> list[Problem]:
        after, now = _without(edited, gone), self.now
        self.problems += check_estate(after, self.origins_of(self.taken()), whole=True, now=now.time, zone=now.zone)
        self.notice_deletions(after)
        return sorted(dict.fromkeys(self.problems), key=lambda problem: (problem.file, problem.line))

    def notice_losses(self) -> None:
        folder, files = self.reading.folder, {at.file for at in self.own.values()}
        for file in files.union(self.now.amended) & self.reading.empty - self.reading.moving:
            self.blame([problem_of(file, "empty", "the file is empty; to remove its definitions, delete it")])
        if len(files) > 1 and not self.said and not any(map(self.is_held, files - self.reading.moving)):
            message = f"all its {len(files):,} files are gone, so nothing is deleted; put one back, or add one"
            self.blame([problem_of(folder, "emptied", message)])

    def notice_updates(self) -> None:
        """Taking such a file away could not undo it, and each reading of the folder would play it again."""
        for update in self.load.updates:
            at, defined = update.origin, self.own.get((_UPDATED[update.noun], update.name))
            if defined and self.is_held(defined.file):
                self.hold([at.file])
            elif at.file not in self.reading.moving:
                message = f"a watched folder changes only what it defines: give {update.name}'s update to `apply`"
                self.blame([problem_of(at.file, "not-in-files", message, at.line)])

    def leave_out_shared(self) -> None:
        """What a team's file only repeats stays with its source."""
        for key, at in list(self.said.items()) if self.ownership.teams else ():
            scope = Scope(self.ownership, self.ownership.teams_of("folders", at.file) or None)
            said = self.load.definitions.of_kind(key[0]).get(key[1])
            if self.now.origins.get(key, at).file != at.file and may_repeat(scope, self.now.estate, key, said):
                del self.said[key]

    def beyond_rights(self, put: Mapping[Key, Any], gone: Collection[Key]) -> list[Problem]:
        """A file in a team's folder is judged as if the team's editor had applied it."""
        if not self.ownership.teams:
            return []
        estate = self.now.estate
        taken_over = {key: estate.of_kind(key[0])[key[1]] for key in self.taken() if self.changes_file(key)}
        puts, places = taken_over | dict(put), {key: self.own[key] for key in gone} | self.said
        by_teams: defaultdict[frozenset[str], set[Key]] = defaultdict(set)
        for key in (*puts, *gone):
            by_teams[self.ownership.teams_of("folders", places[key].file)].add(key)
        problems = []
        for teams, keys in by_teams.items():
            if teams:
                others = {key: new for key, new in put.items() if key not in keys and key[0] != "teams"}
                own = Definitions.of({key: new for key, new in puts.items() if key in keys})
                before = applied(estate, Revision(put=Definitions.of(others)))
                revision = Revision(put=own, removed=by_kind(keys - puts.keys()))
                faults = faults_in(Rights.of("editor", teams), before, revision, places)
                problems += [problem_of(places[key].file, "forbidden", why, places[key].line) for key, why in faults]
        return problems

    def await_teams(self) -> None:
        """A file that this reading gives to a team waits for that, or it would once have an admin's rights."""
        of_admins = {
            name: team
            for name, team in self.load.definitions.teams.items()
            if not self.ownership.teams_of("folders", self.said["teams", name].file)
        }
        coming = Ownership(of_admins, {})
        for file in {at.file for at in self.said.values()} if of_admins else ():
            if teams := coming.teams_of("folders", file) - self.ownership.teams_of("folders", file):
                message = f"it waits until team {min(teams)} is loaded, from a file that is in no team's folder"
                self.blame([problem_of(file, "put-off", message, 0, "warning")])

    def judge_parts(self) -> None:
        """A workflow is only as good as the files that it takes parts from, and no other team's may be among them."""
        teams_of = partial(self.ownership.teams_of, "folders")
        for file, parts in self.load.parts.items():
            for part in sorted(part for part in parts if teams_of(part) and teams_of(part) != teams_of(file)):
                self.blame([problem_of(file, "forbidden", f"it takes a part from {part}, which is another team's")])
        if any(file.lower().endswith((*PARTS, *ARCHIVES)) for file in self.held):
            # Whose part such a file is cannot be told while it is broken or gone.
            chains = self.now.estate.chains
            watching = (at.file for (kind, name), at in self.own.items() if kind == "chains" and chains[name].files)
            self.hold([*self.load.parts, *(file for file in watching if ".workflow." in file.lower())])

    def judge_amendments(self) -> None:
        """A definition is judged by the rights of its own file, so no other team's file may have a say in it."""
        teams_of = partial(self.ownership.teams_of, "folders")
        for file, names in self.load.amended.items():
            for name, inserted_in in names.items() if teams_of(file) else ():
                places = (self.said.get((kind, name)) for kind in (*_UPDATED.values(), "queues"))
                others = [inserted_in] if inserted_in else [at.file for at in places if at]
                if any(teams_of(other) != teams_of(file) for other in others):
                    self.blame([problem_of(file, "forbidden", f"it changes {name}, which is not in its team's files")])

    def changes_file(self, key: Key) -> bool:
        return key in self.now.origins and self.now.origins[key].file != self.said[key].file

    def notice_conflicts(self, changed: Mapping[Key, Any]) -> None:
        busy, jobs = self.now.busy, self.now.estate.jobs
        others = tuple(folder + "/" for folder in self.now.other_folders)
        for key, at in self.said.items():
            if (old := self.now.origins.get(key)) is None or self.is_held(at.file):
                continue
            kind, name = key
            if old.file.startswith(others):
                message = f"{_named(key)} is defined in another watched folder, at {old.file}:{old.line}"
                self.blame([problem_of(at.file, "duplicate", message, at.line)])
            elif kind == "jobs" and key in changed and key in busy and changed[key].type != jobs[name].type:
                self.put_off(key, at, "change of type", busy[key])
                self.hold([at.file])

    def notice_deletions(self, after: Definitions) -> None:
        for deletion in self.load.deletions:
            if deletion.job in after.jobs and ("jobs", deletion.job) not in self.said:
                message = f"a watched folder deletes only what it defined: use `nightrun delete {deletion.job}`"
                at = deletion.origin
                self.problems.append(problem_of(at.file, "unsupported", message, at.line, "warning"))

    def breaking(self, edited: Definitions, gone: list[Key]) -> dict[Key, str]:
        """The deletions without which the folder's other definitions would be at fault."""
        if not gone or not (errors := set(self.errors_in(_without(edited, gone), self.taken()))):
            return {}
        known, kept = set(self.errors_in(edited, self.taken())), {}
        for key in [key for key in gone if key[0] != "jobs"] if errors - known else ():
            if new := [error for error in self.errors_in(_without(edited, [key]), self.taken()) if error not in known]:
                kept[key] = f"without it, {new[0].message}"
        return kept

    def if_changed(self, key: Key) -> Any:
        kind, name = key
        new, old = self.load.definitions.of_kind(kind).get(name), self.now.estate.of_kind(kind).get(name)
        return new if old is None or (new is not None and new is not old and changed_keys(new, old)) else None

    def has_moved(self, key: Key) -> bool:
        at = self.said[key]
        old = self.now.origins.get(key, at)
        return (old.file, old.line) != (at.file, at.line) or not (old.source or at.file).startswith("/")

    def taken(self) -> list[Key]:
        return [key for key in self.said if self.may_change(key)] if self.held else list(self.said)

    def may_change(self, key: Key) -> bool:
        is_held = self.is_held(self.said[key].file) or (key in self.own and self.is_held(self.own[key].file))
        return not is_held and key[1] not in self.frozen

    def may_go(self, key: Key, at: Origin) -> bool:
        """A job that a held file has only just come to delete stays."""
        deleters = (file for file, names in self.load.amended.items() if names.get(key[1]))
        return not self.is_held(at.file) and not (key[1] in self.frozen and any(map(self.is_held, deleters)))

    @property
    def frozen(self) -> set[str]:
        """Names that a held file amends or has amended. What the reading says of them is not to be trusted."""
        if self._frozen[0] != len(self.held):
            amendments = [*self.load.amended.items(), *self.now.amended.items()]
            self._frozen = len(self.held), {name for file, names in amendments if self.is_held(file) for name in names}
        return self._frozen[1]

    def is_held(self, file: str) -> bool:
        while self.held and file:
            if file in self.held:
                return True
            file = file.rpartition("/")[0]
        return False

    def hold(self, files: Collection[str]) -> None:
        for file in files:
            self.held.add(file)
            if (stem := file.removesuffix(".config.xml")) != file:
                self.held |= {f"{stem}.job_chain.xml", f"{stem}.order.xml"}

    def blame(self, errors: list[Problem]) -> None:
        self.problems += errors
        self.hold([error.file for error in errors])

    def put_off(self, key: Key, at: Origin, what: str, reason: str) -> None:
        self.waits_for |= {key} & self.now.busy.keys()
        message = f"the {what} of {_named(key)} is put off: {reason}"
        self.problems.append(problem_of(at.file, "put-off", message, at.line, "warning"))

    def errors_in(self, estate: Definitions, keys: Collection[Key]) -> list[Problem]:
        problems = check_estate(estate, self.origins_of(keys), whole=True, now=self.now.time) if keys else []
        return [problem for problem in problems if problem.severity == "error"]

    def origins_of(self, keys: Collection[Key]) -> dict[str, dict[str, Origin]]:
        return {kind: {name: self.said[kind, name] for name in names} for kind, names in by_kind(keys).items()}


def _without(estate: Definitions, gone: Collection[Key]) -> Definitions:
    return applied(estate, Revision(removed=by_kind(gone)))


def _named(key: Key) -> str:
    return f"{key[0].removesuffix('s')} {key[1]}"
