"""Train and score each model on DeepCrack, and print the table of docs/models.md.

Trained weights are kept in the work folder, so scoring can be repeated on a quiet machine. They
are for this table only: DeepCrack's licence is non-commercial.
"""

import argparse
import time
from pathlib import Path

from canalscan.schemas.models import TrainSettings
from canalscan.tasks.learn.datasets.reader import read_dataset
from canalscan.tasks.learn.evaluate.evaluation import evaluate_model
from canalscan.tasks.learn.train.session import train_model

# Half size keeps a whole crack inside a crop that a CPU can afford.
_BOXES = {"scale": 0.5, "crop_px": 192, "batch": 4}
_MASKS = {"crop_px": 128, "batch": 4, "steps": 200}
ROWS = {
    "cracknet": {"model": "cracknet", "steps": 6000, "crop_px": 192},
    "cracknet, from the shipped weights": {"forget": True, "steps": 2500, "crop_px": 256},
    "cracknet, miss weight 3": {
        "model": "cracknet",
        "steps": 4000,
        "crop_px": 192,
        "miss_weight": 3,
    },
    "cracknet, longer": {"model": "cracknet", "steps": 14000, "crop_px": 192, "miss_weight": 3},
    "canny": {"model": "canny"},
    "unet": {"model": "unet", **_MASKS},
    "fcn": {"model": "fcn", **_MASKS},
    "deeplab, Xception, attention": {"model": "deeplab", **_MASKS},
    "deeplab, Xception": {"model": "deeplab", "attention": False, **_MASKS},
    "deeplab, ResNet, attention": {"model": "deeplab", "backbone": "resnet", **_MASKS},
    "deeplab, ResNet": {"model": "deeplab", "backbone": "resnet", "attention": False, **_MASKS},
    "yolov5s": {"model": "yolov5s", "steps": 1500, **_BOXES},
    "yolov5m": {"model": "yolov5m", "steps": 800, **_BOXES},
    "yolov5l": {"model": "yolov5l", "steps": 500, **_BOXES},
    "yolov5x": {"model": "yolov5x", "steps": 400, **_BOXES},
    "faster-rcnn": {"model": "faster-rcnn", "steps": 200, "pretrained": True, **_BOXES, "batch": 2},
}
_REPEATED_IN_TEST = "11158"  # test picture 11216 shows the same crack
_COLUMNS = "Model", "Steps x batch x crop", "CPU minutes", "Pictures", "Pixel F1", "Crack IoU"
_COLUMNS += "Mean IoU", "Centreline F1", "Box F1", "MB", "MP/s"


def trained(data: str, folder: Path, settings: TrainSettings) -> tuple[str, float]:
    weights, cost = str(folder / "model.safetensors"), folder / "cpu_seconds.txt"
    if not cost.exists():
        dataset, started = read_dataset(data), time.process_time()
        dataset.samples["train"] = [
            s for s in dataset.split("train") if _REPEATED_IN_TEST not in s.name
        ]
        train_model(dataset, weights, settings, resume=False)
        cost.write_text(str(time.process_time() - started))
    return weights, float(cost.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("deepcrack")
    parser.add_argument("work", type=Path)
    parser.add_argument("rows", nargs="*", help=f"default: all of {list(ROWS)}")
    parser.add_argument("--train-only", action="store_true")
    options = parser.parse_args()
    print("|", " | ".join(_COLUMNS), "|\n" + "|---" * len(_COLUMNS) + "|")
    for name in options.rows or ROWS:
        folder = options.work.absolute() / "".join(c if c.isalnum() else "-" for c in name)
        settings = TrainSettings(**ROWS[name])
        weights, cpu_s = trained(options.deepcrack, folder, settings)
        budget = (
            "search"
            if name == "canny"
            else f"{settings.steps} x {settings.batch} x {settings.crop_px}"
        )
        # The large networks need minutes for the whole split on a CPU, so all share a fifth of it.
        for stride in () if options.train_only else (1, 5) if name.startswith("cracknet") else (5,):
            dataset = read_dataset(options.deepcrack)
            dataset.samples["test"] = dataset.split("test")[::stride]
            e = evaluate_model(dataset, weights, "test", str(folder))
            figures = [
                f"{v:.3f}" for v in (e.pixel.f1, e.crack_iou, e.mean_iou, e.centreline.f1, e.box.f1)
            ]
            cells = [name, budget, f"{cpu_s / 60:.1f}", str(e.images), *figures, f"{e.size_mb:.0f}"]
            print("|", " | ".join(cells), f"| {e.megapixels_per_s:.1f} |", flush=True)


if __name__ == "__main__":
    main()
