"""Commands that give people something to look at."""

import click

from .options import OUTPUT_FOLDER


@click.command()
@click.option("--out", default="demo", show_default=True, type=OUTPUT_FOLDER, help="Where to work.")
def demo(out: str) -> None:
    """Render a small canal flight, run it and validate it."""
    click.echo("Rendering a small canal flight. Its photos are computer-drawn, not real.")
    from .. import demo_flight
    from .summaries import run_summary, validation_summary

    result = demo_flight.demo(out)
    click.echo(run_summary(result.summary, result.store))
    click.echo(validation_summary(result.metrics, result.validation))
    click.echo(f"Picture of the result (rendered data): {result.picture}")


COMMANDS = (demo,)
