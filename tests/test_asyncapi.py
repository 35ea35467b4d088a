from pathlib import Path

from nightrun import asyncapi, topics


def test_the_document_is_as_the_models_are():
    assert (Path(__file__).parents[1] / "docs/reference/asyncapi.yaml").read_text() == asyncapi.text(), (
        "run `make docs`"
    )


def test_it_has_every_topic_that_a_client_may_use():
    addresses = {channel["address"] for channel in asyncapi.document()["channels"].values()}
    assert addresses == {*topics.PUBLIC_READS, *topics.PUBLIC_WRITES}
