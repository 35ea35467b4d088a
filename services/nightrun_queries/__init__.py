"""The read side: every question about the scheduler's state is answered here, and nothing is changed.

There are two ways to read. Use SQL for lists, counts and history: it reads other services' `*_view` views, and the
tables of the gateway, in whose process it runs. Use a service's own state when the answer needs its rules, as `why`
does: ask `Snapshots`, which reads only what has changed, or load the small state of locks or calendar afresh.

Each module is one subject, and answers with the classes of `nightrun.reports`.
"""
