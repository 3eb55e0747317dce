"""The network that says how likely a suggestion is to be right."""

from torch import nn

FEATURES = 34  # as `correction.candidates` makes them
HIDDEN = 32


class Ranker(nn.Sequential):
    """Gives a logit for each row of features."""

    def __init__(self) -> None:
        super().__init__(
            nn.BatchNorm1d(FEATURES, eps=0.05),  # a feature may be constant in training
            nn.Linear(FEATURES, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, 1),
            nn.Flatten(0),
        )
