import subprocess
import sys

import cv2
import numpy as np
from pictures import concrete, mask_dataset, to_rgb

from canalscan.tasks.draw.stroke import stroke_cover
from canalscan.tasks.models.weights_file import SHIPPED, read_spec


def test_one_command_makes_weights_and_makes_them_again(tmp_path):
    for name in ("roboflow", "supervisely", "ozgenel-sound"):
        mask_dataset(tmp_path / "cracks/open" / name, side=400, width_px=4)
    (tmp_path / "flights/brighton/images").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "flights/brighton/images/a.jpg"), to_rgb(concrete(0, 600, 900)))
    outputs = [tmp_path / f"{name}.safetensors" for name in "ab"]
    for out in outputs:
        command = [sys.executable, "-m", "canalscan.tasks.pretrain", tmp_path, out, "--steps", "2"]
        subprocess.run(command, check=True, capture_output=True)
    assert outputs[0].read_bytes() == outputs[1].read_bytes()
    assert read_spec(outputs[0].read_bytes(), "").training["steps"] == 2
    assert outputs[0].with_suffix(".onnx").stat().st_size > 1e6


def test_the_shipped_files_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.parent.iterdir()) <= 10e6


def test_a_stroke_has_exactly_its_width():
    cover = stroke_cover((40, 40), np.array([[-5, 10.3], [45, 27.9]]), 0.37)
    assert abs(cover.sum() / (40 * np.hypot(1, 17.6 / 50)) - 0.37) < 0.005
