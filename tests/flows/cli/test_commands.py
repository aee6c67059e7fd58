import pytest
from flights import command

from canalscan.flows.cli.config import site_settings
from canalscan.schemas.errors import InputError


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "nowhere"], "does not exist"),
        (["run", "."], "holds no photos"),
        (["run", ".", "--workers", "0"], "workers"),
        (["run", "s3://key:hunter2@bucket/flight"], "credentials"),
        (["train", "."], "no labelled pictures"),
    ],
)
def test_bad_input_exits_2_and_changes_nothing(arguments, words, prefect_server, tmp_path):
    done = command(*arguments, "--out", "store", cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr
    assert "Traceback" not in done.stderr and "hunter2" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_config_paths_are_relative_to_the_file_and_options_win(tmp_path):
    config = tmp_path / "site.toml"
    config.write_text('\ufeffdsm = "maps/dsm.tif"\nworkers = 3\n[detection]\nmin_length_m = 1\n')
    settings = site_settings(str(config), scheduler="tcp://127.0.0.1:8786", area=None)
    assert settings.dsm == str(tmp_path / "maps/dsm.tif")
    assert (settings.workers, settings.detection.min_length_m) == (None, 1)


def test_a_mistyped_key_names_the_right_one(tmp_path):
    (tmp_path / "site.toml").write_text('centreline = "x"')
    with pytest.raises(InputError, match="centreline: no such setting; did you mean centerline"):
        site_settings(str(tmp_path / "site.toml"))
