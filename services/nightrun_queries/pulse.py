"""Tells cheaply whether anything has changed."""

from nightrun.runtime.postgres.database import Pool

# A service changes its state on a message, which moves a link, or on a timer, which leaves the table of timers.
_VERSION = """
    SELECT md5(concat_ws('/',
        (SELECT string_agg(l::text, '' ORDER BY service, peer) FROM nightrun.links_view l
         WHERE service IN ('dependencies', 'locks')),
        (SELECT min(at) FROM nightrun.timers_view WHERE service = 'dependencies'),
        (SELECT min(at) FROM nightrun.timers_view WHERE service = 'locks'),
        (SELECT max(id) FROM dependencies.events_view),
        (SELECT max(id) FROM notifier.notifications_view),
        (SELECT string_agg(c::text, '' ORDER BY channel) FROM notifier.channels_view c),
        (SELECT max(version) FROM gateway.forecast_view),
        (SELECT max(position) FROM gateway.commands),
        (SELECT max(position) FROM gateway.replies)
    ))
"""
_STATE_VERSION = """
    SELECT md5(concat_ws('/',
        (SELECT string_agg(l::text, '') FROM nightrun.links_view l WHERE service <> 'gateway'),
        (SELECT string_agg(c::text, '') FROM nightrun.counters_view c WHERE service <> 'gateway')
    ))
"""


async def read_version(pool: Pool) -> str:
    version: str = await pool.fetchval(_VERSION)
    return version


async def read_state_version(pool: Pool) -> str:
    """Of all that a forecast is made from, which the forecast's own rows and people's commands are not."""
    version: str = await pool.fetchval(_STATE_VERSION)
    return version
