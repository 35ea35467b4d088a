"""A service's log: one JSON object on each line of standard error."""

import json
import logging
from datetime import UTC, datetime
from typing import TextIO, cast

import structlog
from structlog.typing import EventDict

from nightrun.runtime.kafka.log_filter import NoRepeats
from nightrun.runtime.log_stream import LogStream


def log_as_json(service: str) -> None:
    encode = json.JSONEncoder(default=str).encode

    def render(logger: object, method: str, line: EventDict) -> str:
        """One processor in place of five, as each job is logged six times."""
        if "exc_info" in line:
            line = structlog.processors.format_exc_info(logger, method, line)
        level, time = "error" if method == "exception" else method, datetime.now(UTC).isoformat()
        return encode({"service": service, **line, "level": level, "time": time.replace("+00:00", "Z")})

    stream = cast(TextIO, LogStream())
    structlog.configure(
        processors=[render],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(stream),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler(stream)
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render))
    libraries.addFilter(NoRepeats())
    logging.basicConfig(level=logging.WARNING, handlers=[libraries])
