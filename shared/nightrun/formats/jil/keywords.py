"""The words of JIL, and the slips that people make in typing them."""

from functools import lru_cache

from nightrun.formats.jil.attributes.table import JOB_KEYS
from nightrun.model.kept import NOUNS

SUBCOMMANDS = frozenset(
    {"override_job", "rename_job", "delete_box"}
    | {f"{verb}_{noun}" for verb in ("insert", "update", "delete") for noun in ("job", "machine", "resource", *NOUNS)}
)
KEYWORDS = SUBCOMMANDS | JOB_KEYS

ONE_WORD = SUBCOMMANDS | {
    *("job_type", "box_name", "machine", "owner", "timezone", "status", "date_conditions", "n_retrys"),
    *("run_calendar", "exclude_calendar", "permission", "type", "node_name", "opsys", "agent_name"),
    *("port", "max_load", "factor", "priority", "job_load", "max_run_alarm", "min_run_alarm", "avg_runtime"),
    *("res_type", "amount", "xtype", "xmachine", "xport", "xmanager", "xcrypt_type", "encryption_type"),
    *("character_code", "ftp_server_name", "ftp_server_port", "ftp_transfer_type", "ftp_transfer_direction"),
}
"""Keys whose value is never prose, so that any `word:` after it is meant as a key."""

_STEM = 7


def _less_a_letter(word: str) -> set[str]:
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}


_SHORTENED = {short for keyword in KEYWORDS for short in _less_a_letter(keyword)}
_STEMS = {keyword[:_STEM] for keyword in KEYWORDS if "_" in keyword[:_STEM]} | {"n_retri"}
_LONGEST = max(map(len, KEYWORDS))


def is_slip(word: str) -> bool:
    """Whether a word is one letter away from a keyword. This runs on words of commands, where difflib is too slow."""
    return len(word) <= _LONGEST + 1 and _is_slip(word)


def has_stem(word: str) -> bool:
    """Whether a word begins as a keyword does, like `std_out` or `start_at`."""
    return word[:_STEM] in _STEMS


@lru_cache(maxsize=4096)
def _is_slip(word: str) -> bool:
    return not _SHORTENED.isdisjoint(_less_a_letter(word))
