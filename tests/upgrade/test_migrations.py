from nightrun.runtime.postgres.database import migrations
from upgrade.release import RELEASE, git

FOLDER = f"{RELEASE}:shared/nightrun/migrations"


def test_released_migrations_are_as_they_were_released():
    """A database that has had one never runs it again, and a backup is loaded into the tables that they make."""
    released = {
        name: git("show", f"{FOLDER}/{name}") for name in git("ls-tree", "--name-only", FOLDER).decode().split()
    }
    assert released
    assert {
        path.name: path.read_bytes() for number, path in migrations().items() if number <= len(released)
    } == released


def test_each_migration_has_a_number_of_its_own_and_none_is_left_out():
    names = sorted(path.name for path in migrations()[1].parent.iterdir())
    assert [int(name[:4]) for name in names] == list(range(1, len(names) + 1))
