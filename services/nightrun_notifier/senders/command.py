"""A command, for system monitors. Values reach it as variables and on standard input, never as shell text."""

import asyncio
import os
import signal
from contextlib import suppress
from tempfile import TemporaryFile

from nightrun.job_process.default_shell import bash_or_sh
from nightrun.messages.events import NotificationType
from nightrun.model.channels import SECRET, Monitor, is_schedulers_own
from nightrun_notifier.rules.deliveries import Failure
from nightrun_notifier.rules.rows import Notice
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.wording import as_json

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR")
_MONITOR_STATES = {NotificationType.ERROR: 2, NotificationType.WARNING: 1}
_MAX_VALUE = 10_000
_MAX_OUTPUT = 256 * 1024


async def send(monitor: Monitor, notice: Notice, access: Access) -> None:
    # Files, not pipes: a daemon that the command leaves behind would keep a pipe open.
    with TemporaryFile() as given, TemporaryFile() as output:
        given.write(f"{as_json(notice)}\n".encode())
        given.seek(0)
        process = await asyncio.create_subprocess_exec(
            *(bash_or_sh(), "-c", monitor.run),
            stdin=given,
            stdout=output,
            stderr=output,
            env=_environment(monitor, notice, access),
            cwd=access.folder if access.folder.is_dir() else None,
            start_new_session=True,
        )
        try:
            status = await process.wait()
        finally:
            # Once the shell has been reaped, its number may be someone else's.
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                    await process.wait()
        if status:
            output.seek(0)
            said = output.read(_MAX_OUTPUT).decode(errors="replace")
            ending = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
            raise Failure(f"{ending}: {said}" if said else ending, for_good=status == os.EX_DATAERR)


def _environment(monitor: Monitor, notice: Notice, access: Access) -> dict[str, str]:
    shown = notice.notification
    values = {
        "ID": shown.id,
        "TIME": shown.time.isoformat(),
        "TYPE": shown.type.value,
        "REASON": shown.reason,
        "JOB": shown.job,
        "RUN": shown.run or "",
        "CHAIN": shown.chain or "",
        "ORDER": shown.order or "",
        "AGENT": shown.agent or "",
        "MESSAGE": shown.message.replace("\0", " ")[:_MAX_VALUE],
        "STATE": _MONITOR_STATES.get(shown.type, 0),
        "FOLDED": notice.folded,
        # Not URL and OUTPUT, which mean other things to `nightrun` and to jobs.
        "LINK": notice.leads.url or "",
        "RUNBOOK": notice.leads.runbook or "",
        "ERROR_OUTPUT": notice.leads.output or "",
    }
    named = [name for name in SECRET.findall(monitor.run) if name in os.environ and not is_schedulers_own(name)]
    return (
        {name: os.environ[name] for name in _INHERITED if name in os.environ}
        | {name: access.secret(name) for name in named if name not in _INHERITED}
        | {name: access.expand(value) for name, value in monitor.env.items()}
        | {f"NIGHTRUN_{name}": str(value) for name, value in values.items()}
    )
