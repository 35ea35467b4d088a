from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("live.hot", "live.installation", "live.topics")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SLOWEST = {name: place for place, name in enumerate(["chaos", "infra", "replication", "live", "upgrade", "deploy"])}
ON_A_SECOND_INSTALLATION = ("alerts", "console", "definitions")
"""One worker alone would still be at the live tests long after the others have finished."""


def _folder(item):
    return item.path.relative_to(Path(__file__).parent).parts[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share servers go to one worker. The slow go first, so that the workers finish together."""
    items.sort(key=lambda item: ("nightrun" not in item.fixturenames, SLOWEST.get(_folder(item), len(SLOWEST))))
    for item in items:
        folder = _folder(item)
        if "nightrun" in item.fixturenames:
            group = f"{folder}.{'second' if item.path.parent.name in ON_A_SECOND_INSTALLATION else 'first'}"
        else:
            group = folder if folder in ("infra", "channels") else f"{folder}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
