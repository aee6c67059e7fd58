import numpy as np
import pytest
import torch
from pictures import mask_dataset
from safetensors.torch import load_file
from stopped_training import stopped_at

from canalscan.schemas.errors import InputError
from canalscan.schemas.models import ModelSpec, TrainSettings
from canalscan.tasks.learn.datasets.reader import read_dataset
from canalscan.tasks.learn.datasets.sample import mask_boxes
from canalscan.tasks.learn.evaluate.evaluation import evaluate_model
from canalscan.tasks.learn.train.sampler import Sampler
from canalscan.tasks.learn.train.session import train_model
from canalscan.tasks.vision.networks.base import dice_loss


@pytest.fixture
def dataset(tmp_path):
    return read_dataset(str(mask_dataset(tmp_path / "data")))


def test_a_stopped_run_resumes_to_the_same_weights(dataset, tmp_path, monkeypatch):
    settings = TrainSettings(steps=8, batch=2, crop_px=64, seed=3, device="cpu")
    whole, resumed = str(tmp_path / "whole.safetensors"), str(tmp_path / "resumed.safetensors")
    train_model(dataset, whole, settings, resume=False)

    with stopped_at(5):
        train_model(dataset, resumed, settings, resume=False)
    with pytest.raises(InputError, match="other settings"):
        train_model(dataset, resumed, settings.model_copy(update={"seed": 4}), resume=True)
    assert train_model(dataset, resumed, settings, resume=True).resumed_at == 5
    torch.testing.assert_close(load_file(resumed), load_file(whole), rtol=0, atol=0)
    assert not list(tmp_path.glob("*.resume.*"))


@pytest.mark.parametrize("scale", [1, 0.5])
def test_labels_follow_the_picture_through_augmentation(dataset, scale):
    spec = ModelSpec(architecture="unet", scale=scale)
    batch = Sampler(dataset.split("train"), spec, TrainSettings(crop_px=160)).batch(0)
    for rgb, mask, boxes in zip(batch.rgb, batch.masks.bool(), batch.boxes, strict=True):
        assert rgb[:, mask].mean() < 0.6 * rgb[:, ~mask].mean()
        assert np.abs(mask_boxes(mask.numpy()) - boxes.numpy()).max() <= 2


def test_canny_picks_its_settings_from_the_data(dataset, tmp_path):
    out = str(tmp_path / "canny.safetensors")
    train_model(dataset, out, TrainSettings(model="canny", crop_px=96, batch=2), resume=False)
    assert evaluate_model(dataset, out, "train", str(tmp_path)).pixel.f1 > 0.8


def test_a_segmenter_cannot_learn_from_boxes(tmp_path):
    folder = mask_dataset(tmp_path) / "train/images"
    (folder / "0.txt").write_text("0 .5 .5 .2 .2")
    with pytest.raises(InputError, match="boxes alone"):
        train_model(
            read_dataset(str(folder)), str(tmp_path / "m.safetensors"), TrainSettings(), False
        )


def test_a_miss_weight_makes_misses_dearer_and_leaves_false_pixels_alone():
    truth, none = torch.ones(100), torch.zeros(100)
    assert dice_loss(truth / 2, truth, 3) > 1.5 * dice_loss(truth / 2, truth)
    assert dice_loss(truth, none, 3) == dice_loss(truth, none)
