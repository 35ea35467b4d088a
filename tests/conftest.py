from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("live.hot", "live.installation", "live.topics")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SLOWEST = {name: place for place, name in enumerate(["chaos", "infra", "replication", "live", "upgrade", "deploy"])}


def _folder(item):
    return item.path.relative_to(Path(__file__).parent).parts[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share servers go to one worker. The slow go first, so that the workers finish together."""
    items.sort(key=lambda item: ("nightrun" not in item.fixturenames, SLOWEST.get(_folder(item), len(SLOWEST))))
    for item in items:
        folder = _folder(item)
        is_shared = folder in ("infra", "channels") or "nightrun" in item.fixturenames
        item.add_marker(pytest.mark.xdist_group(folder if is_shared else f"{folder}.{item.path.stem}"))
