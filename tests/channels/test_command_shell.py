from channels.support import attempt


async def test_a_command_that_fails_in_bashs_syntax_has_not_delivered():
    assert await attempt({"command": {"run": "false &> /dev/null"}}) is not None
