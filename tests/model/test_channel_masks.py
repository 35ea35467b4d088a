from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightrun.model.channel_masks import masked
from nightrun.model.channels import Channel


def shown(fields):
    return masked(Channel.model_validate(fields)).model_dump(mode="json", exclude_defaults=True)


def places(secret):
    return [
        {"email": {"smtp": f"smtp://batch:{secret}@mail.example.org:587"}},
        {"jms": {"url": f"stomp+ssl://batch:{secret}@mq.example.org/night", "queue": "alerts"}},
        {"webhook": {"url": f"https://{secret}@pager.example.org"}},
        {"webhook": {"url": f"https://batch:{secret}@pager.example.org/${{ROOM}}"}},
        {"webhook": {"url": f"https://batch:${{PASSWORD}}@chat.example.org/hooks/{secret}"}},
        {"webhook": {"url": f"https://pager.example.org?key={secret}"}},
        {"webhook": {"url": "https://pager.example.org", "headers": {"X-Key": secret}}},
        {"command": {"run": "./page", "env": {"KEY": secret}}},
    ]


@given(st.text(st.characters(codec="utf-8"), max_size=12))
def test_a_password_is_hidden_wherever_it_stands_and_the_rest_still_loads(text):
    for fields in places(f"hunter2{quote(text, safe='')}hunter2"):
        assert "hunter2" not in str(shown(fields))
        assert shown(shown(fields)) == shown(fields)


def test_the_host_and_the_user_still_show():
    assert shown(places("x")[0]) == {"email": {"smtp": "smtp://batch:${HIDDEN}@mail.example.org:587"}}


@pytest.mark.parametrize("fields", [*places("${KEY}"), {"webhook": {"url": "${URL}"}}, {"log": {"path": "alerts"}}])
def test_a_channel_that_names_its_secrets_is_shown_as_it_is(fields):
    assert shown(fields) == fields


@pytest.mark.parametrize(
    "fields",
    [
        {"slack": "https://chat.example.org/services/hunter2"},
        {"teams": "https://flows.example.org/invoke?sig=hunter2"},
        {"pagerduty": {"key": "hunter22" * 4, "url": "https://relay.example.org/hunter2"}},
        {"webhook": {"url": "${URL}", "body": '{"key": "hunter2", "user": "${USER}"}'}},
        {"webhook": {"url": "${URL}", "body": "hunter2 {{job}}", "headers": {"Content-Type": "text/plain"}}},
    ],
)
def test_a_services_url_or_key_and_a_template_are_hidden_too(fields):
    assert "hunter2" not in str(shown(fields))
    assert shown(shown(fields)) == shown(fields)
