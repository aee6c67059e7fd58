"""Commands that work on models, and on pictures with no pose."""

import sys
from typing import Any

import click

from .options import INPUT, OUTPUT, OUTPUT_FOLDER, cluster_options, model_option
from .status import DONE, INCOMPLETE


@click.command()
@click.argument("images", type=INPUT)
@click.option("--out", required=True, type=OUTPUT_FOLDER, help="Folder for masks and overlays.")
@click.option(
    "--scale",
    "mm_per_px",
    type=float,
    metavar="MM_PER_PX",
    help="Size of a pixel on the surface. Adds millimetres, wide joints and hazard classes.",
)
@cluster_options
def detect(images: str, out: str, mm_per_px: float | None, **options: Any) -> None:
    """Find cracks in any pictures or videos; no pose is needed.

    IMAGES is one picture or video, or a folder searched at any depth.
    """
    from .config import site_settings
    from .summaries import rejected_lines

    settings = site_settings(**options)
    from .. import detect_pictures

    summary = detect_pictures.detect(images, out, settings, mm_per_px)
    video, found = summary.video, []
    if summary.photos:
        found += [
            f"{summary.cracks} cracks in {summary.photos_with_cracks} of {summary.photos} pictures"
        ]
    if video.videos:
        found += [f"{video.cracks} cracks in {video.frames} frames of {video.videos} videos"]
    lines = [f"{' and '.join(found)}, written to {out}"]
    if summary.hazards:
        lines += ["  Hazard       " + ", ".join(f"{n} {c}" for c, n in summary.hazards.items())]
    lines += rejected_lines(summary.rejected | video.rejected)
    lines += [f"  Not seen     {problem}" for problem in video.problems]
    click.echo("\n".join(lines + [f"  Note         {note}" for note in video.notes]))
    sys.exit(INCOMPLETE if summary.rejected or video.rejected or video.problems else DONE)


@click.command()
@click.argument("data", type=INPUT)
@click.option("--out", required=True, type=OUTPUT, help="The .safetensors file to write.")
@click.option(
    "--model",
    metavar="NAME_OR_FILE",
    help="Weights to go on from, or an architecture to start afresh: cracknet, yolov5s, yolov5m, "
    "yolov5l, yolov5x, faster-rcnn, deeplab, unet, fcn, canny.  [default: the shipped weights]",
)
@click.option("--steps", type=int, help="[default: 2000]")
@click.option("--batch", type=int, help="[default: 8]")
@click.option("--crop-px", type=int, help="Side of a training crop.  [default: 256]")
@click.option("--learning-rate", type=float, help="[default: 0.002 for cracknet, else 0.0005]")
@click.option("--miss-weight", type=float, help="Cost of a missed mask pixel.  [default: 1]")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--scale", type=float, help="Resize pictures by this, now and in use.  [default: 1]")
@click.option("--backbone", type=click.Choice(["xception", "resnet"]), help="Of deeplab.")
@click.option("--attention/--no-attention", default=None, help="Of deeplab.  [default: on]")
@click.option("--pretrained", is_flag=True, help="Start from an ImageNet backbone (a download).")
@click.option(
    "--crack-class",
    "crack_classes",
    multiple=True,
    help="Counts as a crack; repeatable.  [default: all]",
)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), help="[default: cuda if present]")
@click.option("--resume", is_flag=True, help="Go on with the unfinished run of the same command.")
def train(data: str, out: str, resume: bool, **options: Any) -> None:
    """Train a model on your own labels.

    DATA is a folder in VOC, YOLO, COCO or mask layout.
    """
    from ...schemas.models import TrainSettings
    from .config import checked

    settings = checked(TrainSettings, {k: v for k, v in options.items() if v not in (None, ())})
    from .. import train_model

    summary = train_model.train(data, out, settings, resume)
    click.echo(
        f"{summary.architecture} written to {out}\n"
        f"  Trained      {summary.steps - summary.resumed_at} steps on {summary.images} pictures "
        f"in {summary.seconds:.0f} s ({summary.device})\n"
        f"  Loss         {summary.first_loss:.3f} at first, {summary.last_loss:.3f} at the end"
    )


@click.command()
@click.argument("data", type=INPUT)
@click.option(
    "--out", required=True, type=OUTPUT_FOLDER, help="Folder for figures and worst cases."
)
@model_option
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test", "all"]),
    help="[default: test, or else val]",
)
def evaluate(data: str, out: str, model: str | None, split: Any) -> None:
    """Score a model against labels.

    DATA is a folder in VOC, YOLO, COCO or mask layout.
    """
    from .. import evaluate_model
    from .summaries import evaluation_summary

    click.echo(evaluation_summary(evaluate_model.evaluate(data, out, model, split), out))


COMMANDS = (detect, train, evaluate)
