"""Gives each try a keeper."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from nightrun.errors import NightrunError
from nightrun.messages.agent import Start, ending_by
from nightrun.settings import ExecutorSettings
from nightrun_executor.accounts import Account, account_for, own_account
from nightrun_executor.process.handles import KeeperHandle, ShimHandle, prepare_process
from nightrun_executor.process.spares import Spares
from nightrun_executor.shell import autosys, script, shells
from nightrun_executor.storage import authorities, scratch
from nightrun_executor.storage.spool import Spool
from nightrun_executor.tries import CannotStartError, Launch


class Launcher:
    def __init__(self, settings: ExecutorSettings, spool: Spool) -> None:
        self._settings, self._spool = settings, spool
        self._capacity = prepare_process()
        try:
            self._shell = shells.default_shell(settings.shell)
        except CannotStartError as error:
            raise NightrunError(f"{error}: install it, or change --shell or NIGHTRUN_SHELL") from None
        self._autosys = autosys.Folders(spool.folder)
        self.spares = Spares()
        self._shim = ShimHandle(spool)

    def launch(self, start: Start, secrets: dict[str, bytes], running: int) -> tuple[Launch, KeeperHandle]:
        """Nothing of the job runs until the keeper's barrier is opened."""
        if running >= self._capacity:
            raise CannotStartError(f"the agent can watch only {self._capacity} jobs: raise its limit on open files")
        specification, settings = start.specification, self._settings
        account, shell = account_for(specification.owner, settings), shells.shell_for(specification.shell, self._shell)
        files = self._spool.files(start.try_id)
        stem = scratch.place(account, files.stem)
        variables, ca_file = self._autosys.variables(account), self._ca_file(account)
        host = script.Host(account, shell, stem, settings.url, settings.profile, variables, ca_file)
        built, keeper = script.build(specification, host, secrets), None
        try:
            keeper = self.spares.take((account, shell)) or self._new_keeper(account, shell)
            keeper.assign(built.text, files)
            scratch.create(stem, account, built.program, built.files, makes_files=built.makes_files)
        except OSError as error:
            scratch.remove(stem)
            if keeper:
                keeper.let_go()
            raise CannotStartError(f"the agent cannot start a process: {error}") from None
        limit = ending_by(specification, start.kill_at, datetime.now(UTC)).timeout
        launch = Launch(
            keeper=keeper.identity,
            tag=keeper.tag,
            at=time.time(),
            owner=account.name if account.switch else None,
            uid=account.uid,
            scratch=stem,
            timeout=limit.total_seconds() if limit else None,
            grace=specification.grace.total_seconds(),
            reports_stderr=specification.reports_stderr,
            pipes=keeper.name,
        )
        return launch, keeper

    def replenish(self) -> None:
        # If this fails, so will the next launch, which has someone to tell.
        if not self.spares.has((own_account(), self._shell)):
            with suppress(OSError):
                self.spares.add(self._new_keeper(own_account(), self._shell))

    def take_back(self, keeper: KeeperHandle) -> None:
        """One that is between tries, and that the journal no longer names."""
        with suppress(OSError, ValueError):
            if keeper.is_unchanged():
                keeper.renew()
                self.spares.add(keeper)
                return
        keeper.let_go()

    def relieve(self, only: str | None = None) -> None:
        """Finds a keeper for pipes that have lost theirs and its shim too. Meanwhile, a job that fills one waits."""
        for name in self._spool.abandoned_pipes(only):
            with suppress(OSError):
                self._sound_shim().take_over(name)

    def close(self) -> None:
        self._shim.let_go()
        self.spares.close()

    def _ca_file(self, account: Account) -> str | None:
        if self._settings.ca:
            return str(authorities.jobs_file(self._spool.folder, for_owners=bool(account.switch)))
        return str(self._settings.ca_file.absolute()) if self._settings.ca_file else None

    def _new_keeper(self, account: Account, shell: str) -> KeeperHandle:
        try:
            return KeeperHandle(account, shell, self._sound_shim())
        except ConnectionError:  # The shim has only just been killed.
            return KeeperHandle(account, shell, self._sound_shim())

    def _sound_shim(self) -> ShimHandle:
        if not self._shim.is_unchanged():
            self._shim.let_go()
            self._shim = ShimHandle(self._spool)
        return self._shim
