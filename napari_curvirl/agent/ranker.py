"""The network that says how likely a suggestion is to be right."""

from torch import nn

FEATURES = 30  # as `correction.candidates` makes them
HIDDEN = 32


class Ranker(nn.Sequential):
    """Gives a logit for each row of features."""

    def __init__(self) -> None:
        super().__init__(
            nn.BatchNorm1d(FEATURES),
            nn.Linear(FEATURES, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, 1),
            nn.Flatten(0),
        )
