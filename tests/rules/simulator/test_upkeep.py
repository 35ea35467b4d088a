import asyncio

from nightrun_simulator.forecaster.upkeep import Upkeep


class GoingDown:
    """A database whose connection breaks just as a query is canceled."""

    async def fetchval(self, query):
        try:
            await asyncio.Event().wait()
        finally:
            raise ConnectionResetError


def test_it_ends_when_canceled_although_the_database_fails_at_that_moment():
    async def is_canceled():
        keeping = asyncio.create_task(Upkeep(GoingDown(), "UTC").run())
        await asyncio.sleep(0)
        keeping.cancel()
        await asyncio.sleep(0)
        return keeping.cancelled()

    assert asyncio.run(is_canceled())
