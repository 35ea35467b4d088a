"""Whom a token or a session stands for."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping
from datetime import datetime
from types import MappingProxyType
from typing import NamedTuple

from nightrun.job_process import job_tokens
from nightrun.messages.commands import Command
from nightrun.model.rights import Rights
from nightrun.model.roles import Role
from nightrun.rights.ownership import rights_of_job
from nightrun.runtime.postgres.database import Pool
from nightrun_gateway.rules.access import OnTokens
from nightrun_gateway.rules.commands import Ping, Submit
from nightrun_gateway.rules.ids import stored_id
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
    """The digest of a person's token."""
    session: str | None = None
    """The digest of the cookie that the request came with, in place of the token."""
    run: int | None = None
    job: str | None = None
    """These two are of a job's token."""
    is_over: bool = False
    grants: frozenset[str] = frozenset()
    """Of a job's token: the job's own and the installation's."""
    teams: Mapping[str, Role] = MappingProxyType({})

    @property
    def rights(self) -> Rights:
        return Rights(role=self.role, teams=dict(self.teams))

    def having(self, rights: Rights) -> "Actor":
        return self._replace(role=rights.role, teams=rights.teams)

    def submits(self, command_id: str, command: Command | OnTokens | Ping, expires: datetime | None) -> Submit:
        stored = stored_id(job_tokens.hidden_in(command_id), self.run, self.rights)
        holds_token = job_tokens.is_in(command_id) or job_tokens.is_in(command.model_dump_json(exclude_defaults=True))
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
        if (run := job_tokens.run_of(token, self._secret)) is None:
            return await self._person(digest_of(token))
        query = """
            SELECT job, "end", ARRAY(
                SELECT json_array_elements_text(body -> 'grants')
                UNION SELECT json_array_elements_text(common.body -> 'commands')
                FROM gateway.definitions common WHERE common.kind = 'installation' AND common.name = 'grants'
            ) AS grants
            FROM dependencies.runs_view LEFT JOIN gateway.definitions ON kind = 'jobs' AND name = job WHERE run = $1
        """
        if (row := await self._pool.fetchrow(query, run)) is None:
            return None
        name = f"{row['job']} (run {run})"
        actor = Actor(name, run=run, job=row["job"], is_over=row["end"] is not None, grants=frozenset(row["grants"]))
        return actor.having(rights_of_job(await read_ownership_of(self._pool, row["job"]), row["job"]))

    def key_of(self, cookie: str) -> str:
        """The half of a session that only the console's origin keeps: every port of the host gets the cookie."""
        return hmac.new(self._secret.encode(), b"session " + cookie.encode(errors="replace"), "sha256").hexdigest()

    async def has_pass(self, digest: str) -> bool:
        return bool(await self._pool.fetchval("SELECT true FROM gateway.passes WHERE digest = $1", digest))

    async def in_session(self, cookie: str) -> Actor | None:
        query = "SELECT token FROM gateway.passes WHERE digest = $1 AND kind = 'session' AND expires > now()"
        token = await self._pool.fetchval(query, session := digest_of(cookie))
        actor = await self._person(token) if token else None
        return actor._replace(session=session) if actor else None

    async def _person(self, digest: str) -> Actor | None:
        if secrets.compare_digest(digest, self._admin):
            return Actor("admin", "admin", digest)
        query = "SELECT * FROM gateway.tokens WHERE digest = $1 AND (expires IS NULL OR expires > now())"
        if (row := await self._pool.fetchrow(query, digest)) is None:
            return None
        return Actor(row["name"], token=digest).having(Rights.of(row["role"], row["teams"]))
