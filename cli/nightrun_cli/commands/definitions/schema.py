"""Prints a JSON Schema for editors."""

import click

from nightrun_cli.display.output import print_json


@click.command()
@click.argument("of", type=click.Choice(["definitions", "scenario", "map"]), default="definitions")
def schema(of: str) -> None:
    """Print a JSON Schema of YAML definitions, scenarios or maps, for editors."""
    from nightrun.formats.maps.names import MapFile
    from nightrun.formats.yaml.schema import schema_of, schema_of_definitions
    from nightrun_simulator.scenario import Scenario

    print_json(schema_of_definitions() if of == "definitions" else schema_of(Scenario if of == "scenario" else MapFile))
