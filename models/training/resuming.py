"""The progress that lets a killed training go on."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from oceancast.errors import StoreError
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.rounds import State, TrainingRound

log = logging.getLogger(__name__)


class SavedProgress:
    """The members that are finished, and the latest checkpoint of the one being trained."""

    def __init__(
        self, identity: str, resume: bytes | None, on_checkpoint: Callable[[bytes], None] | None
    ) -> None:
        self.identity, self.on_checkpoint = identity, on_checkpoint
        self.parts: dict[str, Checkpoint] = {}
        try:
            saved = Checkpoint.from_bytes(resume) if resume else Checkpoint()
        except StoreError as error:
            log.warning("Training starts afresh. %s", error)
            return
        if saved.metadata.get("identity") == identity:
            self.parts = {name: saved.part(name) for name in saved.part_names}

    def state(
        self, name: str, fit: Callable[[TrainingRound], State], round_: TrainingRound
    ) -> State:
        """Return `fit(round_)`, going on from whatever was saved under this name."""
        done, running = f"{name} done", f"{name} running"
        if done not in self.parts:
            save = partial(self._save, running) if self.on_checkpoint else None
            round_ = replace(round_, resume=self.parts.get(running), on_checkpoint=save)
            self.parts[done] = Checkpoint(fit(round_))
            self.parts.pop(running, None)
        return self.parts[done].arrays

    def _save(self, name: str, checkpoint: Checkpoint) -> None:
        self.parts[name] = checkpoint
        if self.on_checkpoint:
            self.on_checkpoint(Checkpoint.of_parts(self.parts, identity=self.identity).to_bytes())
