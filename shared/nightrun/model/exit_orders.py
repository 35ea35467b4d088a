"""Orders that are sent when a process ends."""

from typing import Annotated

from pydantic import Field

from nightrun.model.parameters import Parameters
from nightrun.model.values import ExitCodes, Frozen, Label, Name

SENDERS_ID = "${ORDER_ID}"


class ExitOrder(Frozen):
    exit_codes: ExitCodes = ((0, 0),)
    chain: Name
    id: Label | None = None
    """`${ORDER_ID}` in it stands for the id of the order that the job served. By default, a new id."""
    step: Label | None = None
    defaults: Parameters = Field(default_factory=dict)
    copy_params: bool = False
    """It gets what the run was given, and the values that it wrote. They beat `defaults`, and `params` beat them."""
    params: Parameters = Field(default_factory=dict)


ExitOrders = Annotated[tuple[ExitOrder, ...], Field(max_length=100)]
