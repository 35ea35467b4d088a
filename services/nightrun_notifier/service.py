"""The notifier as a process."""

from typing import Any

from nightrun import topics
from nightrun.messages.events import Notification
from nightrun.runtime.decider import Decider
from nightrun.runtime.kafka.feed import Feed, Record
from nightrun.runtime.postgres import database
from nightrun.runtime.postgres.takeover import deciding
from nightrun.runtime.process import announce_ready, run_service
from nightrun.runtime.tasks import Tasks
from nightrun.settings import NotifierSettings
from nightrun_notifier.app import build_app, run_app
from nightrun_notifier.delivery import Deliverer
from nightrun_notifier.follower import Follower
from nightrun_notifier.leads import LeadFinder
from nightrun_notifier.rules import CORE
from nightrun_notifier.rules.state import Notifier
from nightrun_notifier.trials import Trials


def main() -> None:
    settings = NotifierSettings()
    run_service(Notifier.service, lambda: _serve(settings), settings)


async def _serve(settings: NotifierSettings) -> None:
    async with deciding(settings, Notifier.service) as store, database.readers(settings, 2) as pool:
        feed = Feed(topics.NOTIFICATIONS, "notifier.notifications", "id", _record)
        decider = await Decider.load(CORE, store, settings.zone)
        async with Tasks() as tasks:
            finder = LeadFinder(settings, pool)
            tasks.create_task(finder.run())
            deliverer = Deliverer(store, tasks, finder)
            follower = Follower(decider, store, deliverer, feed.wake)
            await deliverer.resume(decider.state.routing, follower.decide)
            trials = Trials(store, deliverer.turn, follower.decide, finder)
            await trials.listen()
            tasks.create_task(trials.run())
            tasks.create_task(follower.run())
            tasks.create_task(feed.run(settings, pool))
            tasks.create_task(run_app(build_app(settings, follower.offer)))
            announce_ready()


def _record(row: dict[str, Any]) -> Record:
    notification = Notification.model_validate(row)
    return Record(notification.job, notification.model_dump_json(), tuple(notification.headers().items()))
