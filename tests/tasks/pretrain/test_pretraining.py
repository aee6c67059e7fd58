import cv2
import numpy as np
import timm
import torch
from pictures import concrete, crack_line, darken, mask_dataset, to_rgb

from canalscan.tasks.pretrain import fast_files, pack
from canalscan.tasks.pretrain.__main__ import main
from canalscan.tasks.pretrain.sdnet import TRACED
from canalscan.tasks.pretrain.supply import Budget, Supply
from canalscan.tasks.render.stroke import stroke_cover
from canalscan.tasks.vision.detect.cpu import CpuGraph
from canalscan.tasks.vision.networks.weights_file import SHIPPED, graph_paths, read_spec


def sources(folder):
    """Small stand-ins for every set that the recipe reads."""
    for name in ("roboflow", "supervisely", "ozgenel-sound"):
        mask_dataset(folder / "cracks/open" / name, side=400, width_px=4)
    line = crack_line(1, 2000, np.array([50, 250]), 0)
    photo = to_rgb(darken(concrete(0, 512, 18 * 256), line, 5))
    for number in range(36):
        row, column = divmod(number, 18)
        tile = photo[256 * row : 256 * (row + 1), 256 * column : 256 * (column + 1)]
        kind = folder / pack.SDNET / ("Cracked" if column < 8 else "Non-cracked")
        kind.mkdir(parents=True, exist_ok=True)
        for name in ("001", "005"):
            cv2.imwrite(str(kind / f"{name}-{number + 1}.jpg"), tile)
    for labels in pack.LABELS.glob("*/*.png"):
        (folder / labels.parent.name).mkdir(exist_ok=True)
        cv2.imwrite(str(folder / labels.parent.name / f"{labels.stem}.jpg"), photo[:480, :640])


def test_the_recipe_makes_every_shipped_file(tmp_path, monkeypatch):
    # An untrained backbone, since tests download nothing.
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained: create(name))
    monkeypatch.setattr(fast_files, "_CALIBRATION_EXAMPLES", 8)
    sources(tmp_path)
    work, out = tmp_path / "work", tmp_path / "out" / SHIPPED.name
    main([str(work), "pack", str(tmp_path), str(tmp_path)])
    (labels,) = (work / "pack/traced").glob("*.png")  # the other photo is held out
    assert (cv2.imread(str(labels)) == TRACED).any(axis=(0, 2)).sum() > 500

    sizes = ["--steps", "2", "--batch", "2", "--pool", "4", "--drawers", "0"]
    made = []
    for _ in range(2):
        (work / SHIPPED.name).unlink(missing_ok=True)
        main([str(work), "cracknet", *sizes])
        made.append((work / SHIPPED.name).read_bytes())
    assert made[0] == made[1]
    (work / SHIPPED.name).write_bytes(SHIPPED.read_bytes())  # two steps would mark no line
    main([str(work), "strips", *sizes])
    (work / SHIPPED.name).write_bytes(made[0])
    for stage in ("scout", "lines", "clarity", "features", "surface", "glances", "glance"):
        main([str(work), stage, *sizes])
    out.parent.mkdir()
    main([str(work), "export", str(out.parent)])
    assert {p.name for p in out.parent.iterdir()} == {p.name for p in SHIPPED.parent.iterdir()}
    assert read_spec(out.read_bytes(), "").training["steps"] == 2
    pixels = np.zeros((1, 224, 448, 3), np.uint8)
    shapes = [(56, 112, 16), (56, 112, 16), (7, 14, 1), (32, 64, 8)]
    for path, shape in zip(graph_paths(out), shapes, strict=False):
        assert CpuGraph(path.read_bytes()).run(pixels).shape[1:] == shape
    assert CpuGraph(graph_paths(out).clarity.read_bytes()).run(pixels[..., 0]).shape == (1, 2)


def test_other_processes_keep_the_pool_fresh():
    budget = Budget(steps=1, minutes=1, batch=4, pool=8, drawers=2)
    with Supply(lambda rng: rng.integers(1, 256, (4, 4, 3), np.uint8), budget) as supply:
        _, batch = next(supply.batches(torch.device("cpu")))
        assert supply.drawn >= 8 and batch.shape == (4, 3, 4, 4) and batch.min() > 0


def test_the_shipped_files_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.parent.iterdir()) <= 25e6


def test_a_stroke_has_exactly_its_width():
    cover = stroke_cover((40, 40), np.array([[-5, 10.3], [45, 27.9]]), 0.37)
    assert abs(cover.sum() / (40 * np.hypot(1, 17.6 / 50)) - 0.37) < 0.005
