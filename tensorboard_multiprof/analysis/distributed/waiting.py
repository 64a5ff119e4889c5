"""Who waits for whom in a job: the one judgement that Distributed and the findings share."""

from __future__ import annotations

from dataclasses import dataclass

from tensorboard_multiprof.analysis.core.links import Link
from tensorboard_multiprof.analysis.distributed.call_links import worst_call
from tensorboard_multiprof.analysis.distributed.imbalance import Imbalance, imbalance_of
from tensorboard_multiprof.analysis.distributed.matching import Matching, match
from tensorboard_multiprof.analysis.distributed.roster import Roster
from tensorboard_multiprof.analysis.distributed.rounds import Rounds, rounds_by_rank
from tensorboard_multiprof.analysis.distributed.straggler import Straggler, straggler_of


@dataclass(frozen=True)
class Waiting:
    roster: Roster
    matching: Matching
    ranks: list[Rounds]
    straggler: Straggler | None
    imbalance: Imbalance | None
    """None where there is a straggler."""

    def late_call(self) -> Link | None:
        """The call that best shows the straggler or the imbalance, on the ranks' timelines."""
        members, found = self.roster.members, self.straggler
        if not found and not self.imbalance:
            return None
        late = [i for i, member in enumerate(members) if not found or member.label == found.label]
        return worst_call(members, self.matching, self.ranks, late)

    def share_of_exposed(self, profile: str) -> float:
        """How much of a profile's exposed communication is waiting.

        Where ranks take turns, one rank's part is chance, so it is the share in the whole job.
        """
        own = [each for each in self.ranks if self.roster.members[each.member].info.id == profile]
        ranks = own if own and not self.imbalance else self.ranks
        exposed = sum(each.exposed_ns for each in ranks)
        return min(sum(each.wait_ns for each in ranks) / max(exposed, 1), 1)


def waiting_in(roster: Roster) -> Waiting:
    matching = match(roster)
    ranks = rounds_by_rank(roster.members, matching)
    straggler = straggler_of(roster, matching, ranks)
    imbalance = None if straggler else imbalance_of(roster.members, matching, ranks)
    return Waiting(roster, matching, ranks, straggler, imbalance)
