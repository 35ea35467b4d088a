"""Whom a token or a session stands for."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping
from datetime import datetime
from types import MappingProxyType
from typing import NamedTuple

from nightrun.job_process import job_tokens
from nightrun.logins import LOGIN_PREFIX
from nightrun.messages.commands import Command
from nightrun.model.rights import Rights
from nightrun.model.roles import Role
from nightrun.rights.ownership import rights_of_job
from nightrun.runtime.postgres.database import Pool
from nightrun_gateway.rules.access import PERSON, OnTokens
from nightrun_gateway.rules.commands import Ping, Submit
from nightrun_gateway.rules.ids import stored_id
from nightrun_gateway.rules.state import Pass, PassKind
from nightrun_queries.teams import read_ownership_of


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def digest_of(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Actor(NamedTuple):
    name: str
    role: Role | None = "operator"
    """Over the whole installation. Ask `rights`, which also has the roles in `teams`."""
    token: str | None = None
    """The digest of a named token, or the name of a person from the sign-on provider."""
    session: str | None = None
    """The digest of the cookie that the request came with, in place of the token."""
    run: int | None = None
    job: str | None = None
    """These two are of a job's token."""
    is_over: bool = False
    grants: frozenset[str] = frozenset()
    """Of a job's token: the job's own and the installation's."""
    teams: Mapping[str, Role] = MappingProxyType({})
    login: str | None = None
    """The digest of what `nightrun login` saved, if the request came with that."""
    expires: datetime | None = None

    @property
    def rights(self) -> Rights:
        return Rights(role=self.role, teams=dict(self.teams))

    def having(self, rights: Rights) -> "Actor":
        return self._replace(role=rights.role, teams=rights.teams)

    def submits(
        self, command_id: str, command: Command | OnTokens | Ping, expires: datetime | None, as_sent: str = ""
    ) -> Submit:
        """`as_sent` is the command's JSON, which spares writing out a large one again."""
        stored = stored_id(job_tokens.hidden_in(command_id), self.run, self.rights)
        holds_token = job_tokens.is_in(command_id) or job_tokens.is_in(
            as_sent or command.model_dump_json(exclude_defaults=True)
        )
        return Submit(
            id=stored,
            by=self.name,
            role=self.role,
            teams=dict(self.teams),
            as_run=self.run,
            as_job=self.job,
            grants=self.grants,
            expires=expires,
            command=command,
            holds_token=holds_token,
        )


class Actors:
    def __init__(self, pool: Pool, admin_token: str, secret: str) -> None:
        self._pool, self._admin, self._secret = pool, digest_of(admin_token), secret
        self.cookie = f"nightrun_{digest_of('cookie' + secret)[:12]}"
        """Each installation's own, since a browser shares cookies among a host's ports."""

    async def of(self, token: str) -> Actor | None:
        if token.startswith(LOGIN_PREFIX):
            actor = await self._holder(login := digest_of(token), "login")
            return actor._replace(login=login) if actor else None
        if (run := job_tokens.run_of(token, self._secret)) is None:
            return await self._named(digest_of(token))
        query = """
            SELECT job, "end", ARRAY(
                SELECT json_array_elements_text(body -> 'grants')
                UNION SELECT json_array_elements_text(common.body -> 'commands')
                FROM gateway.definitions common WHERE common.kind = 'installation' AND common.name = 'grants'
            ) AS grants
            FROM dependencies.all_runs_view LEFT JOIN gateway.definitions ON kind = 'jobs' AND name = job WHERE run = $1
        """
        if (row := await self._pool.fetchrow(query, run)) is None:
            return None
        name = f"{row['job']} (run {run})"
        actor = Actor(name, run=run, job=row["job"], is_over=row["end"] is not None, grants=frozenset(row["grants"]))
        return actor.having(rights_of_job(await read_ownership_of(self._pool, row["job"]), row["job"]))

    def key_of(self, cookie: str) -> str:
        """The half of a session that only the console's origin keeps: every port of the host gets the cookie."""
        return hmac.new(self._secret.encode(), b"session " + cookie.encode(errors="replace"), "sha256").hexdigest()

    def key_for(self, purpose: str) -> bytes:
        """The same at every gateway of the installation."""
        return hmac.digest(self._secret.encode(), f"key for {purpose}".encode(), "sha256")

    async def pass_of(self, digest: str, kind: PassKind) -> Pass | None:
        query = "SELECT * FROM gateway.passes WHERE digest = $1 AND kind = $2 AND expires > now()"
        row = await self._pool.fetchrow(query, digest, kind)
        return Pass(**row) if row else None

    async def in_session(self, cookie: str) -> Actor | None:
        actor = await self._holder(session := digest_of(cookie), "session")
        return actor._replace(session=session) if actor else None

    async def _holder(self, digest: str, kind: PassKind) -> Actor | None:
        if (held := await self.pass_of(digest, kind)) is None:
            return None
        actor = await (self._person if held.token.startswith(PERSON) else self._named)(held.token)
        return actor._replace(expires=min(held.expires, actor.expires or held.expires)) if actor else None

    async def _person(self, name: str) -> Actor | None:
        stored = await self._pool.fetchval("SELECT rights FROM gateway.people WHERE name = $1", name)
        rights = Rights.model_validate(stored or {})
        return Actor(name, token=name).having(rights) if rights.somewhere("viewer") else None

    async def _named(self, digest: str) -> Actor | None:
        if secrets.compare_digest(digest, self._admin):
            return Actor("admin", "admin", digest)
        query = "SELECT * FROM gateway.tokens WHERE digest = $1 AND (expires IS NULL OR expires > now())"
        if (row := await self._pool.fetchrow(query, digest)) is None:
            return None
        return Actor(row["name"], token=digest, expires=row["expires"]).having(Rights.of(row["role"], row["teams"]))
