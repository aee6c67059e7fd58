import json

from flights import command


def test_demo_needs_no_server_and_says_that_it_is_rendered(tmp_path):
    done = command("demo", own_server=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "") and "rendered" in done.stdout
    metrics = json.loads((tmp_path / "demo/validation/metrics.json").read_text())
    assert metrics["recall"] >= 0.93 and metrics["precision"] >= 0.93 and metrics["rmse_m"] < 0.07
    page = tmp_path / "demo/report/index.html"
    assert done.stdout.endswith(f"{page}\n") and "<h1>Demo: a rendered canal" in page.read_text()
    assert len(list(page.parent.glob("*/chip-*.jpg"))) >= 0.8 * metrics["matched"]
