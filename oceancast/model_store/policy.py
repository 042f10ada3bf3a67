"""When a daily model and a monthly one are fine-tuned, tried and replaced. Counts are in steps."""

from dataclasses import dataclass

from oceancast.steps import Step


@dataclass(frozen=True)
class Policy:
    new_steps: int  # that make a fine-tuning worth while
    trial_starts: int  # that a candidate is scored from, beside the serving model
    trial_leads: tuple[int, ...]
    bootstrap_block: int
    settling_steps: int  # a revision this recent needs no new model


POLICIES = {
    Step.DAY: Policy(7, 60, (1, 3, 7, 14), 10, settling_steps=30),
    Step.MONTH: Policy(1, 12, (1, 2, 3), 2, settling_steps=3),
}
