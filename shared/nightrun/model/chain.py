"""Chains of steps, and the orders that pass through them."""

from collections.abc import Container, Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nightrun.errors import did_you_mean
from nightrun.model.boards import BoardExpression, boards_in
from nightrun.model.capacity import Count, Priority
from nightrun.model.exit_orders import ExitOrders
from nightrun.model.formulas import Formula, FormulaError, JobFormula, Value, as_text, checked, is_number
from nightrun.model.formulas.values import structured
from nightrun.model.lists import BranchPerItem
from nightrun.model.parameters import Parameters
from nightrun.model.submission import WindowOrExpression
from nightrun.model.times.cycle import Cycle, Periods
from nightrun.model.times.days import Days
from nightrun.model.times.schedule import Schedule
from nightrun.model.times.window import WindowName
from nightrun.model.values import (
    Duration,
    ExitCodes,
    Frozen,
    Label,
    Name,
    Text,
    VariableName,
    Zone,
    is_among,
    parse_duration,
)


class Route(Frozen):
    exit_codes: ExitCodes
    to: Label


class Attempt(Frozen):
    tries: Annotated[Count, Field(ge=1)] | None = None
    """With the first. By default there is no limit."""
    delays: tuple[Duration, ...] = ()
    """The last repeats."""

    def delay_after(self, tries: int) -> timedelta:
        return self.delays[min(tries, len(self.delays)) - 1] if self.delays else timedelta(0)


_ONE_OR_MORE = BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)


class AfterRetry(Frozen):
    """What an order has in place of its `stop_at` and `halt_at`, once it has gone `again` to an `attempt` step."""

    attempt: Label
    stop_at: Annotated[tuple[Label, ...], _ONE_OR_MORE] = ()
    halt_at: Annotated[tuple[Label, ...], _ONE_OR_MORE] = ()


class NewOrder(Frozen):
    """One that a step sends."""

    chain: Name
    id: Formula | None = None
    """By default, a new one."""
    params: dict[Label, Formula] = Field(default_factory=dict)
    step: Label | None = None
    stop_at: Annotated[tuple[Label, ...], _ONE_OR_MORE] = ()
    """It ends when it comes to one of these steps, which it does not take."""
    halt_at: Annotated[tuple[Label, ...], _ONE_OR_MORE] = ()
    """A failure at one of these steps halts it, whatever the step's `on_error`."""
    without_locks: Annotated[tuple[Label, ...], _ONE_OR_MORE] = ()
    """It takes the steps that are `within` one of these without that step's locks."""
    after_retry: AfterRetry | None = None
    same_date: bool = True
    """It has its sender's business date, and not that of the moment."""
    any_time: bool = False
    """It disregards its jobs' own windows, and its steps' `only_on` and `during`."""


def is_duration(text: str) -> bool:
    try:
        parse_duration(text)
    except ValueError:
        return False
    return True


def _duration_or_formula(text: str) -> str:
    if is_duration(text) or not any(sign in text for sign in "$(+*/-"):
        parse_duration(text)
        return text
    return checked(text)


Shares = dict[str, int | Literal["all"]]
"""By lock."""
MAX_NESTED_LOCKS = 40
GIVE_VALUES = ("job", "fork", "fail")
"""The keys of the steps whose values an order can remember."""
_WAITS = ("sleep", "prompt", "during", "cycle")
_ON_NOTICES = ("post", "expect", "consume", "release")
_ACTIONS = (*_WAITS, *_ON_NOTICES, "order", "result", "job", "when", "fork", "attempt", "again", "locks", "fail")


class Step(Frozen):
    """One that does nothing ends the order."""

    job: Name | None = None
    next: Label | None = None
    """By default, the step that follows; after the last, the order ends."""
    error: Label | None = None
    """By default, the order ends."""
    routes: tuple[Route, ...] = ()
    """The first that has the job's exit code goes before `next` and `error`."""
    on_exit: ExitOrders = ()
    """Orders that are sent when its job's process ends, beside the job's own."""
    on_error: Literal["continue", "suspend", "setback", "catch", "halt"] = "continue"
    delay: Duration = timedelta(0)
    params: Parameters = Field(default_factory=dict)
    last: bool = False
    """The order ends after this step's job, although other steps follow it."""
    takes_file: bool = False
    """Its job removes the file that made the order, so one of the same name is then a new file."""
    arguments: dict[Label, JobFormula] = Field(default_factory=dict)
    """For the variables that the order lacks."""
    env: dict[VariableName, JobFormula] = Field(default_factory=dict)
    only_on: Annotated[tuple[Days, ...], Field(max_length=1000)] = ()
    """An order whose business date is none of these days skips the step."""
    values_win: bool = False
    """Its job gets what earlier jobs wrote as its parameters, in spite of the chain's `params_win`."""
    remember: bool = False
    """The order keeps the values that it last gave, for `variable()` with a `job` or a `label`."""
    label: Label | None = None
    """What formulas call it. By default that is its name, but in JS7's dialect `variable()` knows only this."""
    when: Formula | None = None
    otherwise: Label | None = None
    """Where to go if `when` is false, a `cycle` is over, or `during` has no period on the order's date."""
    fork: tuple[Label, ...] = Field(default=(), max_length=100)
    """The first step of each branch. The order goes on when all have ended."""
    for_each: BranchPerItem | None = None
    """The one branch of `fork` is taken once for each item of a list."""
    attempt: Attempt | None = None
    again: Label | None = None
    """An `attempt` or `cycle` step, after which the order goes on once more. With no try left, this step fails."""
    tries_of: Label | None = None
    """The `attempt` step of which its formulas see `tryCount` and `maxTries`."""
    try_part: Literal["try", "catch"] | None = None
    """The part of `tries_of` in which it stands, from which `catchCount` follows."""
    locks: dict[Name, Annotated[Count, Field(ge=1)] | Literal["all"]] = Field(default_factory=dict)
    within: Label | None = None
    """The step whose `locks` the order holds here, with those of any step that that one is within."""
    fail: Formula | None = None
    """Its message."""
    values: Parameters = Field(default_factory=dict)
    """What `fail` gives the order, as a job would by writing them."""
    sleep: Annotated[Text, AfterValidator(_duration_or_formula)] | None = None
    """A duration, or a formula that gives one."""
    prompt: Formula | None = None
    """A question. The order goes on when an operator confirms it."""
    during: Periods = ()
    """The order waits until one of these is open."""
    cycle: Cycle | None = None
    """Each pass begins at `next`, and ends at a step that goes `again` to this one."""
    order: NewOrder | None = None
    post: Annotated[tuple[Name, ...], _ONE_OR_MORE, Field(max_length=100)] = ()
    """The boards on which it posts a notice."""
    expect: BoardExpression | None = None
    """The boards on which it waits for a notice."""
    consume: Label | None = None
    """An `expect` step, whose notices are now deleted."""
    release: Label | None = None
    """An `expect` step, whose notices the order will not consume after all."""
    result: dict[Label, Formula] = Field(default_factory=dict)
    """Ends a branch. The order that forked it gets these values, if all its branches succeed."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if len(actions := [key for key in _ACTIONS if getattr(self, key)]) > 1:
            raise ValueError(f"a step has {actions[0]} or {actions[1]}, not both")
        if self.for_each and len(self.fork) != 1:
            raise ValueError("a step with for_each needs a fork with one branch. For a single job, give that for_each")
        if self.try_part and not self.tries_of:
            raise ValueError("try_part needs tries_of")
        if self.otherwise and not (self.when or self.during or self.cycle):
            raise ValueError("otherwise needs when, during or cycle")
        if self.on_exit and not self.job:
            raise ValueError("on_exit needs job")
        if self.remember and not self.gives_values:
            raise ValueError("remember needs job, fork or fail")
        if self.values and not self.fail:
            raise ValueError("values needs fail")
        if (self.arguments or self.env) and not self.job:
            raise ValueError("only a step with a job has arguments or env")
        return self

    @property
    def is_end(self) -> bool:
        return not any(getattr(self, key) for key in _ACTIONS)

    @property
    def gives_values(self) -> bool:
        return any(getattr(self, key) for key in GIVE_VALUES)

    def is_skipped_on(self, day: date | None) -> bool:
        return bool(self.only_on and day and not any(days.includes(day) for days in self.only_on))

    @property
    def sends_to(self) -> list[str]:
        """Chains."""
        return [new.chain for new in (self.order, *self.on_exit) if new]

    @property
    def boards(self) -> list[str]:
        return boards_in(self.expect) if self.expect else list(self.post)

    def route_of(self, exit_code: int) -> str | None:
        return next((route.to for route in self.routes if is_among(exit_code, route.exit_codes)), None)


FILE_PARAMETER = "scheduler_file_path"


class FileSource(Frozen):
    """Each file that appears in the folder makes one order."""

    folder: Text
    regex: Text | None = None
    step: Label | None = None
    param: Label = FILE_PARAMETER
    """The parameter that holds the file's path."""


_IN_WORDS = {"number": "a number", "boolean": "true or false", "list": "a list in JSON", "object": "an object in JSON"}


_Type = Literal["text", "number", "boolean", "list", "object"]


def _is_of(kind: _Type, value: str) -> bool:
    if kind in ("list", "object"):
        return isinstance(structured(value), list if kind == "list" else dict)
    return {"text": True, "number": is_number(value), "boolean": value in ("true", "false")}[kind]


class Member(Frozen):
    """Of an object, or of each item of a list. It is required unless it has a default."""

    type: _Type = "text"
    default: Text | None = None

    @model_validator(mode="after")
    def _default_is_of_its_type(self) -> Self:
        if self.default is not None and not _is_of(self.type, self.default):
            raise ValueError(f"its default must be {_IN_WORDS[self.type]}")
        return self

    @property
    def default_value(self) -> Value:
        if self.default is None or self.type == "text":
            return self.default
        if self.type == "boolean":
            return self.default == "true"
        return Decimal(self.default) if self.type == "number" else structured(self.default)


class Declared(Frozen):
    """A parameter of a chain's orders. Each order must have it, unless the chain's `params` give a default."""

    type: _Type = "text"
    final: bool = False
    """Neither an order nor a job can change it."""
    default: Formula | None = None
    """Worked out from what the order was given, and from when it was sent."""
    members: dict[Label, Member] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_have_members(self) -> Self:
        if self.members and self.type not in ("list", "object"):
            raise ValueError("only a list or an object has members")
        return self

    def completed(self, value: str) -> str:
        """With the defaults of the members that it lacks. The FormulaError completes "the parameter ..."."""
        if not _is_of(self.type, value):
            raise FormulaError(f"must be {_IN_WORDS[self.type]}, not {value[:50]!r}")
        if not self.members:
            return value
        whole, is_changed = structured(value), False
        items = list[Value]()
        for number, item in enumerate(whole if isinstance(whole, list) else [whole], 1):
            where = f" in item {number}" if self.type == "list" else ""
            if not isinstance(item, dict):
                raise FormulaError(f"must have an object{where}")
            lacking = {name: each.default_value for name, each in self.members.items() if item.get(name) is None}
            for name, member in self.members.items():
                if name in lacking and member.default is None:
                    raise FormulaError(f"lacks {name}{where}")
                if name not in lacking and not _is_of(member.type, as_text(item[name])):
                    raise FormulaError(f"must have {_IN_WORDS[member.type]} as {name}{where}")
            items.append(item | lacking)
            is_changed = is_changed or bool(lacking)
        return as_text(items if self.type == "list" else items[0]) if is_changed else value


class Chain(Frozen):
    description: Text | None = None
    steps: dict[Label, Step] = Field(min_length=1, max_length=10_000)
    params: Parameters = Field(default_factory=dict)
    """Defaults for its orders."""
    declare: dict[Label, Declared] = Field(default_factory=dict)
    allow_undeclared: bool = True
    params_win: bool = False
    """What an order is given, and the defaults, beat the values that its jobs write."""
    dialect: Literal["nightrun", "js7"] = "nightrun"
    """JS7's scripts look for variables such as `JS7_ORDER_ID`."""
    max_orders: Count | None = None
    queue: Name | None = None
    """For its jobs that name neither a queue nor an agent."""
    priority: Priority | None = None
    zone: Zone | None = None
    window: WindowName | None = None
    """An order's first run starts only while it is open."""
    hold_on_run: bool = False
    """Each order begins suspended."""
    files: tuple[FileSource, ...] = ()
    unsupported: tuple[Text, ...] = ()
    """What the source asked for that Nightrun cannot honour. The chain loads, and its orders fail."""

    @model_validator(mode="after")
    def _leads_to_its_own_steps(self) -> Self:
        targets = [source.step for source in self.files]
        for step in self.steps.values():
            targets += [step.next, step.error, *(route.to for route in step.routes)]
            targets += [step.otherwise, step.again, step.tries_of, step.within, step.consume, step.release, *step.fork]
        for target in targets:
            if target is not None and target not in self.steps:
                raise ValueError(f"its steps have none named {target}{did_you_mean(target, self.steps)}")
        for name, step in self.steps.items():
            if step.again and not (self.steps[step.again].attempt or self.steps[step.again].cycle):
                raise ValueError(f"in its steps, {name} goes again to {step.again}, which has no attempt or cycle")
            if (source := step.consume or step.release) and not self.steps[source].expect:
                raise ValueError(f"in its steps, {name} is about the notices of {source}, which has no expect")
            if step.within and not self.steps[step.within].locks:
                raise ValueError(f"in its steps, {name} is within {step.within}, which has no locks")
        return self

    @model_validator(mode="after")
    def _nested_locks_can_be_had(self) -> Self:
        for name in (name for name, step in self.steps.items() if step.locks and step.within):
            held = {lock: share for _, shares in self.locks_at(name) for lock, share in shares.items()}
            for lock, share in self.steps[name].locks.items():
                if (had := held[lock]) != "all" and (share == "all" or share > had):
                    raise ValueError(f"in its steps, {name} needs more of lock {lock} than a step around it takes")
        return self

    def locking_steps(self, name: str) -> list[str]:
        """Those whose locks an order holds at this step, outermost first."""
        found, step = [name] * bool(self.steps[name].locks), self.steps[name]
        while step.within:
            if len(found) > MAX_NESTED_LOCKS:
                raise ValueError(f"in its steps, {name} is within itself, or within over {MAX_NESTED_LOCKS} others")
            found.append(step.within)
            step = self.steps[step.within]
        return found[::-1]

    def locks_at(self, name: str, without: Container[str] = ()) -> list[tuple[str, Shares]]:
        """Likewise, each with what it takes. That leaves out the locks which a step around it has taken."""
        found, held = list[tuple[str, Shares]](), set[str]()
        for each in (each for each in self.locking_steps(name) if each == name or each not in without):
            if shares := {lock: share for lock, share in self.steps[each].locks.items() if lock not in held}:
                found.append((each, shares))
                held.update(shares)
        return found

    @model_validator(mode="after")
    def _finals_have_values(self) -> Self:
        for name, declared in self.declare.items():
            if declared.final and name not in self.params and not declared.default:
                raise ValueError(f"in its declare, {name} is final, so params must give its value")
        return self

    def fault_in(self, params: Mapping[str, str]) -> str | None:
        """Why an order cannot have these parameters."""
        for name, value in params.items():
            if (declared := self.declare.get(name)) is None:
                if not self.allow_undeclared and name not in (FILE_PARAMETER, *(each.param for each in self.files)):
                    return f"the parameter {name} is not declared{did_you_mean(name, self.declare)}"
            elif declared.final:
                return f"the parameter {name} is final, and cannot be given"
            else:
                try:
                    declared.completed(value)
                except FormulaError as error:
                    return f"the parameter {name} {error}"
        needed = (name for name, declared in self.declare.items() if not declared.default)
        missing = [name for name in needed if name not in params and name not in self.params]
        return f"the parameter {missing[0]} is required" if missing else None

    def completed(self, params: Mapping[str, str]) -> dict[str, str]:
        """Of parameters that have no fault."""
        return {
            name: self.declare[name].completed(value) if name in self.declare else value
            for name, value in params.items()
        }

    @property
    def first(self) -> str:
        return next(iter(self.steps))

    def after(self, name: str) -> str | None:
        """Where an order goes when the step's job succeeds."""
        if (step := self.steps[name]).next or step.last:
            return step.next
        names = list(self.steps)
        return next(iter(names[names.index(name) + 1 :]), None)


class StandingOrder(Frozen):
    """An order that is defined, and sent on its schedule or on request. Its name is `CHAIN,ID`."""

    description: Text | None = None
    schedule: Schedule | None = None
    params: Parameters = Field(default_factory=dict)
    step: Label | None = None
    end_step: Label | None = None
    """The order ends after this one."""
    stop_at: Annotated[tuple[Label, ...], _ONE_OR_MORE] = ()
    """It ends when it comes to one of these steps, which it does not take."""
    window: WindowOrExpression | None = None
    """In place of its chain's."""
    priority: Priority | None = None
    overlap: bool = False
    """It is sent when it is due even if its last pass has not ended, and then has the id `ID#NUMBER`."""
    halt_at: Annotated[tuple[Label, ...], _ONE_OR_MORE] = ()
    without_locks: Annotated[tuple[Label, ...], _ONE_OR_MORE] = ()
    after_retry: AfterRetry | None = None
    any_time: bool = False
    """These four are as for an order that a step sends."""
    unsupported: tuple[Text, ...] = ()


def steps_named_by(order: NewOrder | StandingOrder) -> list[str]:
    """Those of its route, but for where it begins."""
    later = (retry.attempt, *retry.stop_at, *retry.halt_at) if (retry := order.after_retry) else ()
    return [*order.stop_at, *order.halt_at, *order.without_locks, *later]


def order_name(chain: str, order_id: str) -> str:
    return f"{chain},{order_id}"


def chain_and_id(name: str) -> tuple[str, str]:
    chain, _, order_id = name.partition(",")
    return chain, order_id
