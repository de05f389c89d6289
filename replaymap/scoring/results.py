"""What `eval` and `score` report: the metrics, and what they may be compared with."""

import msgspec

from replaymap.agent.data_gaps import DataGaps
from replaymap.models.chat import Usage
from replaymap.scoring.analysis import Analysis
from replaymap.scoring.episode_stats import EpisodeStats
from replaymap.scoring.metrics import Comparison, Scores


class Data(msgspec.Struct, frozen=True, kw_only=True):
    """What a run's tools answered from."""

    snapshot: str
    live: bool
    origins: list[str]
    """Whose data it holds. The lock has their terms."""
    restricted: list[str]
    """The origins whose terms limit sharing what the run holds."""
    tasks_recorded_for: int
    tasks_trained_on: int | None
    no_data: DataGaps | None


class Results(Scores, frozen=True, kw_only=True):
    """What `evaluate` and `score` return: `accuracy` in percent by distance, and other metrics.

    With several samples for each task, the top-level metrics are pass@1.
    """

    protocol: str
    samples: int
    best: Scores | None
    """best@N: each task by its best answer."""
    verified: Scores | None
    """verifier@N: each task by the verifier's answer."""
    at_k: dict[str, Scores] = {}
    """`pass@2`, `best@2`, `verifier@2` and so on, for each power of two and for all the samples."""
    resolved: dict[str, int]
    """How many named places were found to be an `address`, a `city` and so on, or `nothing`."""
    judge: str
    geocoder: str
    failed_calls: dict[str, int] = {}
    """How many answers met each failure, such as `policy refused` or `judge unreadable`."""
    system: str = ""
    model: str = ""
    verifier: str = ""
    data: Data | None = None
    conduct: EpisodeStats | None = None
    tokens: Usage | None = None
    """The policy's, over all episodes, if its engine counted them."""
    cost: float | None = None
    """Of those tokens, if `score` was given prices."""
    analysis: Analysis | None = None
    by: dict[str, dict[str, Scores]] = {}
    """By column, then by value."""
    against: Comparison | None = None
    notes: list[str] = []
    """The same facts in words, where they limit what the metrics mean."""
