"""Writes what the console gets from the gateway into a folder, so that the type check can read it."""

import json
import sys
from pathlib import Path
from unittest.mock import Mock

from nightrun_gateway.api.app import build_api
from nightrun_gateway.api.openapi import describe
from nightrun_gateway.api.statuses import MODULE

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
# No request is served, so the backend is never used.
(folder / "openapi.json").write_text(json.dumps(describe(build_api(Mock()))))
(folder / "statuses.js").write_text(MODULE)
