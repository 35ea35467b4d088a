"""Every route has a rule, and one without is closed."""

from unittest.mock import Mock

import pytest
from fastapi import HTTPException

from nightrun_gateway.api.app import build_api
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.auth.permits import Routes, permit
from nightrun_gateway.auth.route_rules import RULES


def test_each_route_has_a_rule_and_each_rule_a_route():
    assert {route.name for route in Routes(build_api(Mock()).routes)} == RULES.keys()


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_a_route_without_a_rule_is_closed_even_to_an_admin(method):
    app = build_api(Mock())
    app.get("/api/v1/brand-new")(lambda: "secret")
    with pytest.raises(HTTPException, match="GET /api/v1/brand-new has no rule"):
        permit(Actor("admin", "admin"), Routes(app.routes).find(method, "/api/v1/brand-new"))
