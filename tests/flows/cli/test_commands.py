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


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('centreline = "x"', "centreline: no such setting; did you mean centerline?"),
        ("Height-Above-Ground = 30", "did you mean height_above_ground_m?"),
        ("min_length_m = 1", "did you mean min_length_m, under [detection]?"),
        ('[detection]\ndsm = "x"', "did you mean dsm, above the first [section]?"),
        ("[detction]\nmin_length_m = 1", "detction: no such setting; did you mean detection?"),
        ('pos_angles = "Gimble"', "pos_angles: 'Gimble' is not possible; did you mean gimbal?"),
        ("[detection]\nmin_confidence = 60", "60 is not possible; it must be at most 1"),
        ('[columns]\nlatitude = "B"', "columns.latitude: no such column; did you mean lat?"),
        ("[columns]\nlat = 0", "columns.lat: 0 is not possible; it must be at least 1"),
        ('[[hazard.rules]]\nname = "a"\nhazard = "hihg"', "hazard.rules.1.hazard: 'hihg' is not"),
        ('workers = "many"', "workers: must be a valid integer"),
        ('pose_crs = "EPSG4546"', "pose_crs: 'EPSG4546' is not a coordinate system"),
        ('dsm = "C:\\maps\\dsm.tif"', "single quotes"),
        ('dsm = "maps\\terrain.tif"', "dsm: the path holds a control character"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_a_wrong_key_or_value_names_itself_and_the_right_one(text, words, tmp_path):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(InputError) as refusal:
        site_settings(str(tmp_path / "site.toml"))
    assert words in str(refusal.value)
