"""Ctrl-C in the middle of training."""

from contextlib import contextmanager

import pytest

from canalscan.tasks.learn.train import session
from canalscan.tasks.learn.train.trainer import Trainer


@contextmanager
def stopped_at(step):
    def learn_until_stopped(self, loss, learn=Trainer.learn):
        if self.step == step:
            raise KeyboardInterrupt
        learn(self, loss)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(session, "SAVE_EVERY_S", 0)
        patch.setattr(Trainer, "learn", learn_until_stopped)
        yield
