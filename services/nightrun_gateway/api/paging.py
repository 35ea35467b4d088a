"""Points from one page of a list to the next."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Query, Request, Response

LAST = 2**63 - 1
Cursor = Annotated[int, Query(ge=0, lt=2**63, description="Where a page begins, from the `Link` header of the last")]


@dataclass
class Pager:
    request: Request
    response: Response

    def next(self, **cursor: object) -> None:
        """The link is relative, so that it holds behind a proxy."""
        query = urlencode(dict(self.request.query_params) | cursor)
        self.response.headers["Link"] = f'<{self.request.url.path.rpartition("/")[2]}?{query}>; rel="next"'


Pages = Annotated[Pager, Depends()]
