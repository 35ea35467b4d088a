"""An executor that has gone on while the scheduler was restored from a backup."""

from datetime import UTC, datetime, timedelta

from executor.rig import PEER
from nightrun.links import Links
from nightrun.messages.agent import HandedBack, Hello
from nightrun.messages.restores import Recall, Recalled, Recollection


def test_it_greets_again_tells_what_it_has_run_and_starts_nothing_of_an_earlier_generation(rig):
    rig.up()
    asked, _ = rig.run("exit 4"), rig.run("exit 5")
    release = rig.fifo()
    running = rig.start("echo $$ >pid; read x <go")
    rig.pid("pid")
    rig.heard.clear()
    rig.results.clear()  # What was not yet acknowledged comes again.
    rig.links = {name: Links(name, 2, [PEER]) for name in rig.links}
    rig.until(lambda: any(isinstance(message, Hello) for message in rig.heard))

    rig.send(Recall(since=datetime.now(UTC) + timedelta(hours=1), tries=(asked.try_id,), generation=2))
    rig.until(lambda: any(isinstance(message, Recalled) for message in rig.heard))
    told = {message.try_id: message.ended for message in rig.heard if isinstance(message, Recollection)}
    assert told == {asked.try_id: asked, running: None}
    assert isinstance(rig.run("touch ran"), HandedBack)
    release()
    assert rig.result(running).exit_code == 0
    assert not (rig.home / "ran").exists()
