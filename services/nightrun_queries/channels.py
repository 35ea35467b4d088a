"""Reports how each channel's deliveries go."""

from nightrun.model.channels import Channel
from nightrun.reports.channels import ChannelReport
from nightrun.runtime.postgres.database import Pool

_CHANNELS = """
    SELECT channel, body::jsonb, oldest, last_success, last_error, last_error_at,
           coalesce(backlog, 0) AS backlog, coalesce(delivered, 0) AS delivered, coalesce(rejected, 0) AS rejected
    FROM (SELECT name AS channel, body FROM gateway.routing_view WHERE kind = 'channels') defined
    FULL JOIN notifier.channels_view USING (channel)
    WHERE body IS NOT NULL OR backlog > 0 OR last_error_at > now() - interval '7 days'
    ORDER BY channel
"""


async def read_channels(pool: Pool) -> list[ChannelReport]:
    reports = []
    for row in map(dict, await pool.fetch(_CHANNELS)):
        body = row.pop("body")
        reports.append(ChannelReport(kind=Channel.model_validate(body).kind if body else None, **row))
    return reports
