"""How single attributes become fields. A rule raises ValueError for a value that it cannot read."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import cache, lru_cache

from pydantic import TypeAdapter

from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.pairs import Pair
from nightrun.model.condition_parser import parse_condition
from nightrun.model.retry import Retry
from nightrun.model.shells import is_shell
from nightrun.model.values import MAX_DURATION, ExitCodes

Rule = Callable[[Draft, Pair], None]

_EXIT_CODES = TypeAdapter[ExitCodes](ExitCodes)
_BLOB = re.compile(r">{0,2}\s*\$\$(?:blobt?|globt?\.\S+)\Z", re.IGNORECASE)


def field(name: str, parse: Callable[[str], object] = values.text) -> Rule:
    return lambda draft, pair: draft.set(name, parse(pair.value), pair)


def label(draft: Draft, pair: Pair) -> None:
    draft.add("labels", {pair.key: values.text(pair.value)}, pair)


def cannot_run(what: str) -> Rule:
    """For an attribute without which the job could run wrongly."""

    def rule(draft: Draft, pair: Pair) -> None:
        draft.kept.add(pair.key)
        if not is_off(pair):
            draft.cannot_run(f"{pair.key} is not supported ({what})")

    return rule


def runs_without(effect: str, check: Callable[[str], object] = str) -> Rule:
    """For an attribute that bears only on alarms or housekeeping."""

    def rule(draft: Draft, pair: Pair) -> None:
        check(pair.value)
        draft.kept.add(pair.key)
        if not is_off(pair):
            draft.warn(pair, "unsupported", f"{pair.key} is not supported: the job runs, but {effect}")

    return rule


def is_off(pair: Pair) -> bool:
    # For auto_delete, 0 means at once.
    return values.text(pair.value).lower() in (("-1",) if pair.key == "auto_delete" else ("0", "n", "no"))


def condition(draft: Draft, pair: Pair) -> None:
    try:
        parsed = parse_condition(values.text(pair.value))
    except ValueError as error:
        draft.error(pair, "bad-condition", str(error))
        return
    if parsed.mixed:
        draft.warn(pair, "mixed-operators", f"{pair.key} mixes & and | without brackets, and is read as {parsed.text}")
    draft.set(pair.key, parsed.text, pair)


def machine(draft: Draft, pair: Pair) -> None:
    if draft.is_box:
        label(draft, pair)
    elif "`" in pair.value or "$" in pair.value:
        draft.cannot_run(f"choosing the machine at run time ({pair.value}) is not supported", pair)
    else:
        draft.set(*_machines(pair.value), pair)


@lru_cache(maxsize=4096)
def _machines(value: str) -> tuple[str, object]:
    """The field, and its value."""
    if len(names := [name for name in re.split(r'[,"]', value) if name.strip()]) > 1:
        return "agents", tuple(dict.fromkeys(values.name(name.strip()) for name in names))
    return "agent", values.name("".join(names).strip())


def owner(draft: Draft, pair: Pair) -> None:
    user, at_a_host, _ = values.name(pair.value).partition("@")
    if at_a_host or "\\" in user:
        draft.kept.add(pair.key)
    if "\\" not in user:
        draft.set("owner", user, pair)
    elif not draft.is_box:
        draft.cannot_run(f"a Windows account as owner ({user}) is not supported")


def envvars(draft: Draft, pair: Pair) -> None:
    draft.add("env", values.assignments(pair.value), pair)


def std_file(name: str) -> Rule:
    def rule(draft: Draft, pair: Pair) -> None:
        text = values.text(pair.value)
        path = text.lstrip(">")
        if "$$" in text and _BLOB.match(text):
            draft.cannot_run(f"a blob as {pair.key} is not supported", pair)
        else:
            draft.set(name, text[: len(text) - len(path)] + values.text(path.strip()), pair)

    return rule


def shell(draft: Draft, pair: Pair) -> None:
    if is_shell(name := values.text(pair.value)):
        draft.set("shell", name, pair)
    elif draft.is_box:
        draft.kept.add(pair.key)
    else:
        reason = f"the shell {pair.value} is not supported: give a name or a Unix path, with no options"
        draft.cannot_run(reason, pair)


def n_retrys(draft: Draft, pair: Pair) -> None:
    if (retries := values.number(pair.value, 9_999)) or not draft.is_box:
        draft.set("retry", _retry(retries), pair)


@cache
def _retry(retries: int) -> Retry:
    delay, step, most = timedelta(seconds=15), timedelta(seconds=5), timedelta(seconds=300)
    return Retry(tries=retries + 1, delay=delay, delay_step=step, max_delay=most) if retries else Retry(tries=1)


def term_run_time(draft: Draft, pair: Pair) -> None:
    if minutes := values.number(pair.value, MAX_DURATION // timedelta(minutes=1)):
        draft.set("terminate_after", timedelta(minutes=minutes), pair)


def avg_runtime(draft: Draft, pair: Pair) -> None:
    """It bears only on forecasts, so a value that cannot be read keeps no job from loading."""
    try:
        minutes = values.number(pair.value, MAX_DURATION // timedelta(minutes=1))
    except ValueError as error:
        draft.kept.add(pair.key)
        draft.warn(pair, "unsupported", f"avg_runtime is ignored: it {error}")
    else:
        if minutes:
            draft.set("expected_duration", timedelta(minutes=minutes), pair)


def max_exit_success(draft: Draft, pair: Pair) -> None:
    highest = values.number(pair.value, 2**31 - 1)
    if draft.pair("success_codes"):
        draft.kept.add(pair.key)
    else:
        draft.set("success_codes", ((0, highest),), pair)


def success_codes(draft: Draft, pair: Pair) -> None:
    draft.set(pair.key, text := values.text(pair.value), pair)
    with suppress(ValueError):  # The job's validation reports it.
        if is_up_to_a_maximum(_EXIT_CODES.validate_python(text)):
            draft.kept.add(pair.key)


def is_up_to_a_maximum(codes: ExitCodes) -> bool:
    """Whether `max_exit_success` can say them."""
    return len(codes) == 1 and codes[0][0] == 0 and codes[0][1] < 2**31


def status(draft: Draft, pair: Pair) -> None:
    if (word := values.text(pair.value).upper()) != "INACTIVE":
        draft.set("initial_status", word, pair)
