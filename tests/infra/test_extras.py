"""What a user of the default install is told about PyTorch."""

import sys

import pytest

from canalscan.flows import train
from canalscan.infra import devices
from canalscan.schemas.errors import InputError
from canalscan.tasks.vision.detect import models
from canalscan.tasks.vision.detect.models import load_detector
from canalscan.tasks.vision.networks.weights_file import SHIPPED

HOW = r"pip install '\.\[torch\]'"


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


def test_training_says_what_to_install(no_torch, tmp_path):
    with pytest.raises(InputError, match=HOW):
        train.fn(str(tmp_path), str(tmp_path / "mine.safetensors"))


def test_a_trained_model_says_what_to_install(no_torch):
    with pytest.raises(InputError, match=HOW):
        load_detector(str(SHIPPED), "never loaded before")


@pytest.mark.parametrize("cards", [0, 1])
def test_an_unused_card_says_what_to_install(cards, no_torch, monkeypatch):
    for module in (devices, models):
        monkeypatch.setattr(module, "nvidia_cards", lambda: cards)
    model = models.load_model(None, f"with {cards} cards")
    assert (model.device, model.note.count("pip install '.[torch]'")) == ("cpu", cards)
