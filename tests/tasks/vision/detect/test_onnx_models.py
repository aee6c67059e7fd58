import numpy as np
import onnx
import pytest
import torch
from flights import SMALL, link_photos, run
from pictures import concrete, crack_line, darken, to_rgb
from torch.nn import functional

from canalscan.schemas.errors import InputError
from canalscan.tasks.learn.evaluate.scores import centreline_counts
from canalscan.tasks.render.stroke import stroke_cover
from canalscan.tasks.vision.detect.models import load_detector, model_digest
from canalscan.tasks.vision.detect.search import detect_picture
from canalscan.tasks.vision.networks.weights_file import graph_paths

LINE = crack_line(2, 150, np.array([40, 50]), 0.5)
RGB = to_rgb(darken(concrete(1, 200, 230), LINE, 4))
pytestmark = pytest.mark.filterwarnings("ignore")


def darkness(x):
    return 60 * (0.35 - x.mean(1, keepdim=True))


def box_of_dark(x):
    """Centre, size and score of the box round all dark pixels, then 400 boxes of no score."""
    dark, ends = (darkness(x)[0, 0] > 0).float(), []
    for axis in (0, 1):
        places, used = torch.arange(x.shape[3 - axis]).float(), dark.amax(axis)
        ends.append(torch.stack([(places + 1e4 * (1 - used)).min(), (places * used).max() + 1]))
    low, high = torch.stack(ends).T
    return functional.pad(
        torch.cat([(low + high) / 2, high - low, dark.max()[None] * 0.9])[None], (0, 0, 0, 400)
    )


OUTPUTS = {
    "logits": darkness,
    "probabilities": lambda x: darkness(x).sigmoid()[:, 0],
    "clipped and resized": lambda x: functional.interpolate(
        darkness(x).sigmoid().clamp(0.001, 0.999)[:, :1], scale_factor=1.0, mode="bilinear"
    ),
    "softmax": lambda x: torch.cat([-darkness(x), darkness(x)], 1).softmax(1)[:, 1],
    "argmax": lambda x: torch.cat([-darkness(x), darkness(x)], 1).argmax(1),
    "two classes": lambda x: torch.cat([-darkness(x), darkness(x)], 1),
    "YOLOv5": lambda x: functional.pad(box_of_dark(x), (0, 1), value=1)[None],
    "YOLOv8": lambda x: box_of_dark(x).T[None],
}


def export(path, forward, side=256, dynamic=False):
    module = type("Net", (torch.nn.Module,), {"forward": lambda self, x: forward(x)})()
    axes = {"x": {2: "rows", 3: "columns"}} if dynamic else None
    torch.onnx.export(
        module,
        (torch.rand(1, 3, side, side),),
        path,
        input_names=["x"],
        dynamic_axes=axes,
        dynamo=False,
    )
    return str(path)


@pytest.mark.parametrize(
    ("kind", "dynamic"), [*((kind, False) for kind in OUTPUTS), ("logits", True)]
)
def test_each_kind_of_onnx_file_gives_the_cracks_line(kind, dynamic, tmp_path):
    url = export(tmp_path / "mine.onnx", OUTPUTS[kind], dynamic=dynamic)
    findings = detect_picture(RGB, load_detector(url, model_digest(url)))
    assert len(findings.boxes) == kind.startswith("YOLO")
    assert (
        centreline_counts(findings.mask, stroke_cover(RGB.shape, LINE, 3) > 0.5).score().f1 > 0.95
    )


def test_boxes_take_their_class_names_from_the_file(tmp_path):
    model = onnx.load(url := export(tmp_path / "mine.onnx", OUTPUTS["YOLOv8"]))
    onnx.helper.set_model_props(model, {"names": "{0: 'long crack'}"})
    onnx.save(model, url)
    (box,) = detect_picture(RGB, load_detector(url, model_digest(url))).boxes
    assert box.label == "long crack"


@pytest.mark.parametrize("graph", graph_paths()._fields)
def test_a_shipped_graph_finds_cracks_or_says_why_not(graph):
    url = str(getattr(graph_paths(), graph))
    if graph in ("floats", "int8"):
        mask = detect_picture(RGB, load_detector(url, model_digest(url))).mask
        assert centreline_counts(mask, stroke_cover(RGB.shape, LINE, 3) > 0.5).score().f1 > 0.9
    else:
        with pytest.raises(InputError, match=r"marks no cracks|with one input"):
            load_detector(url, model_digest(url))


def test_a_box_models_cracks_are_located_and_graded(scheduler, tmp_path):
    from flights import render

    from canalscan.tasks.render.spec import PlacedCrack

    crack = PlacedCrack(((100.8, 8.3), (101.6, 8.9)), 30)
    flight = render(
        SMALL, tmp_path / "flight", strips=1, photos_per_strip=3, cracks=0, placed_cracks=(crack,)
    )
    # Only this wide crack and the drain holes stay dark over 5 px; joints do not.
    url = export(
        tmp_path / "mine.onnx",
        lambda x: box_of_dark(functional.avg_pool2d(x, 5, 1, 2, count_include_pad=False) + 0.17).T[
            None
        ],
        320,
    )
    result = run(
        flight,
        tmp_path / "store",
        scheduler,
        link_photos(flight.photos, tmp_path / "photos"),
        model=url,
    )
    (row,) = result.beside_truth(flight.checkpoints).itertuples()
    assert (
        row.error_m < 0.15
        and row.width_mm == pytest.approx(30, rel=0.25)
        and row.hazard in ("high", "critical")
    )


@pytest.mark.parametrize("name", ["model.onnx", "model.pt", "model.safetensors"])
def test_other_files_are_refused(name, tmp_path):
    (tmp_path / name).write_bytes(b"\x80\x04 a pickle, perhaps")
    with pytest.raises(InputError, match="is not a"):
        load_detector(str(tmp_path / name), model_digest(str(tmp_path / name)))
