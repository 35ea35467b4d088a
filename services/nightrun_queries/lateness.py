"""When a job counts as late.

The notifier warns when a run takes too long, or a job misses a deadline. The job is late while its latest such warning
stands. In the conditions below, `warning` is that warning, and `state` is the job as it is now.
"""

from nightrun.model.status import AT_REST
from nightrun_queries.sql import one_of

_LONG_RUN_GOES_ON = 'warning.run = state.run AND state."end" IS NULL'

# A deadline's warning names no run, so it stands until the job's next result, or for a day if the job is at rest.
_IS_STILL_EXPECTED = f"""
    state.status <> 'ON_ICE' AND (state.status NOT IN {one_of(AT_REST)} OR warning.time > now() - interval '1 day')
"""
_HAS_NO_RESULT_SINCE = """
    (state."end" IS NULL OR state."end" < warning.time)
    AND NOT EXISTS (SELECT FROM dependencies.results_view r WHERE r.job = warning.job AND r.time >= warning.time)
"""

LATE_JOBS = f"""
    SELECT job, warning.message AS late FROM (
        SELECT DISTINCT ON (job) job, time, reason, run, message FROM notifier.lateness_view ORDER BY job, time DESC
    ) warning JOIN dependencies.jobs_view state USING (job)
    WHERE CASE WHEN reason = 'longer_than' THEN {_LONG_RUN_GOES_ON}
               ELSE {_IS_STILL_EXPECTED} AND {_HAS_NO_RESULT_SINCE} END
"""
"""Each job that is late, with the text of its warning."""
