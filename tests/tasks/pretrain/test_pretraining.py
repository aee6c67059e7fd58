import cv2
import numpy as np
from pictures import concrete, mask_dataset, to_rgb

from canalscan.tasks.detect.cpu import CpuGraph
from canalscan.tasks.draw.stroke import stroke_cover
from canalscan.tasks.models.weights_file import SHIPPED, graph_paths, read_spec
from canalscan.tasks.pretrain.__main__ import main


def test_one_command_makes_weights_and_makes_them_again(tmp_path):
    for name in ("roboflow", "supervisely", "ozgenel-sound"):
        mask_dataset(tmp_path / "cracks/open" / name, side=400, width_px=4)
    (tmp_path / "flights/brighton/images").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "flights/brighton/images/a.jpg"), to_rgb(concrete(0, 600, 900)))
    made = []
    for name in "ab":
        (tmp_path / name).mkdir()
        out = tmp_path / name / SHIPPED.name
        main([str(tmp_path), str(out), "--steps", "2", "--scout-steps", "2"])
        made.append({path.name: path.read_bytes() for path in out.parent.iterdir()})
    assert made[0] == made[1]
    assert set(made[0]) == {path.name for path in SHIPPED.parent.iterdir()}
    assert read_spec(made[0][SHIPPED.name], "").training["steps"] == 2
    for path, shape in zip(graph_paths(out), [(16, 24, 16), (16, 24, 16), (2, 3, 1)], strict=True):
        assert (
            CpuGraph(path.read_bytes()).run(np.zeros((1, 64, 96, 3), np.uint8)).shape[1:] == shape
        )


def test_the_shipped_files_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.parent.iterdir()) <= 10e6


def test_a_stroke_has_exactly_its_width():
    cover = stroke_cover((40, 40), np.array([[-5, 10.3], [45, 27.9]]), 0.37)
    assert abs(cover.sum() / (40 * np.hypot(1, 17.6 / 50)) - 0.37) < 0.005
