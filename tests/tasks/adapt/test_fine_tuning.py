import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from pictures import concrete, crack_line, darken, to_rgb
from safetensors.torch import load_file
from stopped_training import stopped_at

from canalscan.flows.cli.model_summaries import training_summary
from canalscan.schemas.errors import InputError
from canalscan.schemas.models import TrainSettings
from canalscan.schemas.photo_results import Request, Window
from canalscan.tasks.adapt import replay
from canalscan.tasks.adapt.fast_graphs import read_scout
from canalscan.tasks.adapt.fine_tune import train_and_compare
from canalscan.tasks.adapt.line_check import read_line_check
from canalscan.tasks.adapt.surface import adapt_surface
from canalscan.tasks.learn.datasets.reader import read_dataset
from canalscan.tasks.learn.evaluate.rivals import set_side_by_side
from canalscan.tasks.learn.evaluate.scores import Counts
from canalscan.tasks.vision.detect.cpu import CpuGraph
from canalscan.tasks.vision.networks.weights_file import graph_paths, shipped_graphs
from canalscan.tasks.vision.process_photo import process_pixels
from canalscan.tasks.vision.worker import ModelOnWorker


@pytest.fixture(scope="module")
def rejections(tmp_path_factory):
    """A reviewer has rejected every line on a green surface, and confirmed nothing."""
    folder = tmp_path_factory.mktemp("rejections")
    for n in range(8):
        line = crack_line(n, 200, np.full(2, 30), 0.6 + 0.05 * n)
        picture = np.uint8(to_rgb(darken(concrete(n, 192, 192), line, 3)) * (0.6, 1, 0.6))
        for kind, pixels in (("images", picture), ("masks", 0 * picture)):
            (own := folder / ("train" if n < 6 else "test") / kind).mkdir(
                parents=True, exist_ok=True
            )
            cv2.imwrite(str(own / f"{n}.png"), pixels)
    return folder


def fine_tuned(folder, name, resume=False, **changes):
    settings, out = TrainSettings(steps=40, batch=4, crop_px=96, **changes), folder / name
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(replay, "REFERENCE_PICTURES", 30)
        return train_and_compare(read_dataset(str(folder)), str(out), settings, resume)


@pytest.fixture(scope="module")
def summary(rejections):
    return fine_tuned(rejections, "mine.safetensors")


def test_fine_tuning_drops_what_was_rejected_and_keeps_other_cracks(summary):
    old, new = summary.held_out.models
    assert old.false > 100 and new.false < old.false / 4
    assert summary.reference.models[1].f1_change > -0.05
    assert "6 pictures are too few" in training_summary(summary, "")


def test_plain_fine_tuning_forgets_and_says_so(rejections):
    summary = fine_tuned(rejections, "plain.safetensors", forget=True)
    assert summary.reference.models[1].f1_change < -0.2
    assert "FORGOTTEN" in training_summary(summary, "")


def test_a_fine_tuned_model_has_a_scout_and_needs_no_pytorch(rejections, summary):
    program = (
        "import sys; from canalscan.tasks.vision.detect.models import load_detector; "
        "print(type(load_detector(sys.argv[1], '')).__name__, 'torch' in sys.modules)"
    )
    arguments = [sys.executable, "-c", program, rejections / "mine.safetensors"]
    assert subprocess.check_output(arguments, text=True).split() == ["ScoutedDetector", "False"]


def test_stopped_fine_tuning_resumes_to_the_same_weights(rejections, summary, monkeypatch):
    with stopped_at(5):
        fine_tuned(rejections, "resumed.safetensors")
    assert fine_tuned(rejections, "resumed.safetensors", resume=True).resumed_at == 5
    weights = (load_file(rejections / f"{name}.safetensors") for name in ("mine", "resumed"))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_the_scout_and_the_line_check_are_read_back_from_their_graphs():
    pictures = np.stack(
        [p.rgb for p, _ in zip(replay.reference_pictures(), range(8), strict=False)]
    )
    graph = shipped_graphs().scout
    with torch.no_grad():
        logits = read_scout(graph)(torch.from_numpy(pictures)).numpy()
    assert np.corrcoef(logits.ravel(), CpuGraph(graph).run(pictures).ravel())[0, 1] > 0.98

    graph = graph_paths().lines.read_bytes()
    strips = np.random.default_rng(0).integers(100, 156, (1, 64, 104), np.uint8)
    with torch.no_grad():
        logits = read_line_check(graph)(torch.from_numpy(strips)).numpy()
    assert logits == pytest.approx(CpuGraph(graph).run(strips), rel=0.05, abs=0.3)


@pytest.mark.parametrize(
    ("photos", "tiles", "gains", "verdict"),
    [
        (4, 10, [30], "too few to tell"),
        (12, 1, [30, -25], "too few to tell"),
        (12, 1, [20, 5], "better"),
        (12, 1, [-20, -5], "worse"),
        (12, 1, [1, 0], "alike"),
    ],
)
def test_models_are_told_apart_only_by_enough_photos(photos, tiles, gains, verdict):
    names = [str(photo) for photo in range(photos) for _ in range(tiles)]
    hits = 60 + np.resize(gains, len(names))
    counts = [
        [Counts(60, 100, 60, 100)] * len(names),
        [Counts(n, 100, n, 100) for n in hits.tolist()],
    ]
    rival = set_side_by_side("ab", counts, names, True).models[1]
    assert (rival.verdict, rival.f1_change) == (verdict, pytest.approx(np.mean(gains) / 100))


def brick_lining(seed):
    """Green tiles on the left, and blue water on the right."""
    grey = concrete(seed, 280, 420)
    for step in range(3):
        grey[step + seed :: 18, :210] *= 0.4
        grey[:, step + seed : 210 : 30] *= 0.4
    return np.uint8(
        to_rgb(grey) * np.where(np.arange(420)[:, None] < 210, (0.3, 0.8, 0.2), (0.2, 0.4, 0.7))
    )


def test_a_few_polygons_teach_a_new_lining(tmp_path):
    (tmp_path / "classes.txt").write_text("lining\nwater\n")
    for n in range(2):
        cv2.imwrite(str(tmp_path / f"{n}.png"), brick_lining(n)[..., ::-1])
        (tmp_path / f"{n}.txt").write_text("0 0 0 .4 0 .4 .8 0 .8\n1 .6 0 1 0 1 .8 .6 .8\n")
    out = str(tmp_path / "mine.safetensors")
    scores = adapt_surface(read_dataset(str(tmp_path)), out, 50, None).called_lining
    assert scores["concrete"].old < 0.5 and scores["concrete"].new > 0.9
    assert scores["water"].new < 0.02

    model, rgb = ModelOnWorker.of(out), np.ascontiguousarray(brick_lining(7)[:, ::-1])
    request = Request(0, "", (Window(0, 0, 420, 280),), False, 50, ("concrete",))
    lining = (
        process_pixels(request, rgb, model.detector(), model.own_surface()).surface.lining > 127
    )
    assert lining[:, 35:].mean() > 0.9 and not lining[:, :25].any()

    (tmp_path / "classes.txt").write_text("lining\nbrick\n")
    with pytest.raises(InputError, match="'brick' is no material"):
        adapt_surface(read_dataset(str(tmp_path)), str(tmp_path / "b.safetensors"), 50, None)
