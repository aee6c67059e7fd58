import json

from flights import command
from PIL import Image


def test_demo_needs_no_server_and_says_that_it_is_rendered(tmp_path):
    done = command("demo", own_server=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "") and "rendered" in done.stdout
    metrics = json.loads((tmp_path / "demo/validation/metrics.json").read_text())
    assert metrics["recall"] >= 0.93 and metrics["precision"] >= 0.93 and metrics["rmse_m"] < 0.07
    with Image.open(tmp_path / "demo/result.png") as picture:
        assert picture.width > 800
