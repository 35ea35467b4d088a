"""The statuses of jobs and runs, and the causes of their changes."""

from typing import Literal

from nightrun.model.words import Word


class Status(Word):
    INACTIVE = "INACTIVE"
    ACTIVATED = "ACTIVATED"
    STARTING = "STARTING"
    RUNNING = "RUNNING"
    SUCCESS = "SUCCESS"
    FAILURE = "FAILURE"
    TERMINATED = "TERMINATED"
    RESTART = "RESTART"
    ON_HOLD = "ON_HOLD"
    ON_ICE = "ON_ICE"
    ON_NOEXEC = "ON_NOEXEC"
    QUE_WAIT = "QUE_WAIT"
    RESWAIT = "RESWAIT"
    PEND_MACH = "PEND_MACH"
    WINDOW_WAIT = "WINDOW_WAIT"
    LOCK_WAIT = "LOCK_WAIT"
    OVERDUE = "OVERDUE"
    CANCELED = "CANCELED"
    WAITING = "WAITING"
    UNKNOWN = "UNKNOWN"


RUNNING = frozenset({Status.STARTING, Status.RUNNING, Status.RESTART, Status.WAITING, Status.UNKNOWN})
"""A run has started and has no result yet."""
IN_LINE = frozenset({Status.QUE_WAIT, Status.RESWAIT, Status.PEND_MACH, Status.WINDOW_WAIT, Status.LOCK_WAIT})
"""A run waits for a lock, a queue, a resource, an agent or a window."""
FAILURES = frozenset({Status.FAILURE, Status.TERMINATED})
"""The bad ends of a run that was not canceled."""
FAILED = FAILURES | {Status.CANCELED}
"""Every end but success."""
FINAL = FAILED | {Status.SUCCESS}
"""Every end."""
RESULTS = FAILURES | {Status.SUCCESS}
"""The ends of a run that was not canceled."""
STATUS_OF_MARK = {"hold": Status.ON_HOLD, "ice": Status.ON_ICE, "noexec": Status.ON_NOEXEC}
MARKED = frozenset(STATUS_OF_MARK.values())
AT_REST = frozenset({Status.INACTIVE, Status.SUCCESS})
"""Nothing is under way, and nothing is wrong."""
ON_AGENT = frozenset({Status.STARTING, Status.RUNNING, Status.UNKNOWN})
"""A try has a process, or may have one."""

CompletedStatus = Literal[Status.SUCCESS, Status.FAILURE, Status.TERMINATED]
"""The results that `complete` can give a run."""
SettableStatus = Literal[CompletedStatus, Status.INACTIVE]
"""The statuses that `set-status` can give a job."""


class Cause(Word):
    """Why a status changed. An operator's action has the name of its command."""

    SCHEDULE = "schedule"
    MISSED = "missed"
    OUTAGE = "outage"
    CONDITION = "condition"
    BOX = "box"
    MEMBERS = "members"
    ITEMS = "items"
    DELETED = "deleted"
    DEFINED = "defined"
    WAITS = "waits"
    GRANTED = "granted"
    """The run got all that it waited in line for. Events fix this word, which elsewhere means a job's rights."""
    STARTED = "started"
    EXIT = "exit"
    TIMEOUT = "timeout"
    TERM_RUN_TIME = "term_run_time"
    TERMINATOR = "terminator"
    LOST = "lost"
    NOT_STARTED = "not_started"
    BAD_OUTPUT = "bad_output"
    UNSUPPORTED = "unsupported"
    HANDED_BACK = "handed_back"
    UNIT_DOWN = "unit_down"
    PER_PERIOD = "per_period"
    START_TIME = "start_time"
    WINDOW = "window"
    CALENDAR = "calendar"
    OVERDUE = "overdue"
    HOLD_ON_RUN = "hold_on_run"
    EVENT = "event"
    COMPLETE = "complete"
    ORDER = "order"
    STOP_ON_ERROR = "stop_on_error"
    CIRCLE = "circle"
    AGENT_SILENT = "agent_silent"
    AGENT_BACK = "agent_back"
    START = "start"
    FORCE_START = "force-start"
    KILL = "kill"
    CANCEL = "cancel"
    ABANDON = "abandon"
    HOLD = "hold"
    OFF_HOLD = "off-hold"
    ICE = "ice"
    OFF_ICE = "off-ice"
    NOEXEC = "noexec"
    OFF_NOEXEC = "off-noexec"
    RERUN = "rerun"
    BACKFILL = "backfill"
    RESUME = "resume"
    RESTORE = "restore"
    DATE = "date"
    ALARM = "alarm"
    DEFER = "defer"
    SET_STATUS = "set-status"
    IMPORT_STATE = "import-state"
    BRIDGE = "bridge"
    SUSPEND_ORDER = "suspend-order"
    RESUME_ORDER = "resume-order"
    CANCEL_ORDER = "cancel-order"
    PROMPT = "prompt"
    CONFIRM_ORDER = "confirm-order"


class OrderStatus(Word):
    WAITING = "WAITING"
    RUNNING = "RUNNING"
    """Its step has a run, which may itself be waiting."""
    SUSPENDED = "SUSPENDED"
    SUCCESS = "SUCCESS"
    FAILURE = "FAILURE"
    CANCELED = "CANCELED"
