"""What a search knows of one candidate."""

from dataclasses import dataclass, field
from typing import Literal

from matchbench.study.costs import Costs
from matchbench.tuning.space import Candidate

State = Literal["racing", "complete", "behind", "over a limit", "over the budget", "failed"]


@dataclass(eq=False)
class Attempt:
    candidate: Candidate
    reference: bool = False  # the protocol has this row, so no search picked it
    state: State = "racing"
    costs: Costs = field(default_factory=Costs)  # estimates; the highest among the tasks
    settled: bool = False  # its times are from every resource pair, and not from a first look
    shares: dict[int, float] = field(default_factory=dict)  # of the AUC, by a pair's place among the search's
    auc: float = 0  # on the search's pairs, of the worst task; an estimate unless it is complete
    stored: bool = False  # the study has its row, with the resource protocol of this search

    @property
    def ms(self) -> float:
        return self.costs.total_ms or 0
