"""What a bridge to another instance needs to know."""

from functools import partial

from fastapi import APIRouter

from nightrun.messages.reported import InstanceName
from nightrun_gateway.api.backend import Uses
from nightrun_queries.depends import named_of_instance

router = APIRouter()


@router.get("/instance/jobs")
async def instance_jobs(backend: Uses, instance: InstanceName) -> list[str]:
    """The jobs of another instance that conditions name, as `job^INSTANCE`."""
    return await backend.forecaster.ask(partial(named_of_instance, instance=instance))
