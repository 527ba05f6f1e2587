"""Names for tracks, by asking a gallery now and then and counting its answers."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ldisr.arrays import Floats
from ldisr.frames import Frame
from ldisr.recognition import Gallery

#: Seconds between a track's questions: this many times their number so far, up to the longest.
_INTERVAL, _LONGEST_INTERVAL = 0.05, 0.5
#: What each vote keeps of its weight at the next one, and the weight at which it is dropped.
_FADE, _LEAST = 0.9, 0.01
#: A turned or blurred face often goes unrecognised, so "unknown" says so much less than a name
#: that no run of them keeps a face from its name once it turns to the camera.
_UNKNOWN_WEIGHT = 0.05
#: A new name must outweigh the present one this many times.
_LEAD = 1.5
_SOUND = 0.5


@dataclass(slots=True)
class Ballot:
    name: str | None = None
    votes: dict[str | None, float] = field(default_factory=dict)
    count: int = 0
    due: float = 0.0

    def clear(self) -> None:
        self.name, self.votes, self.count, self.due = None, {}, 0, 0.0

    def cast(self, name: str | None, weight: float, now: float) -> None:
        votes = {key: vote * _FADE for key, vote in self.votes.items() if vote > _LEAST}
        votes[name] = votes.get(name, 0) + weight * (_UNKNOWN_WEIGHT if name is None else 1)
        leader = max(votes, key=votes.__getitem__)
        if votes[leader] > _LEAD * votes.get(self.name, 0):
            self.name = leader
        self.votes, self.count = votes, self.count + 1
        self.due = now + min(self.count * _INTERVAL, _LONGEST_INTERVAL)


class Namer:
    """Asks about one face a frame at most, so that frame times stay even."""

    def __init__(self, gallery: Gallery, threshold: float | None, capacity: int) -> None:
        self._gallery, self._threshold, self._capacity = gallery, threshold, capacity
        self._ballots: OrderedDict[int, Ballot] = OrderedDict()

    def names(
        self, frame: Frame, faces: Sequence[tuple[int, Floats, float]], now: float
    ) -> list[str | None]:
        """The name of each face, which is given as its id, landmarks and confidence."""
        ballots = [self._ballot(number) for number, _, _ in faces]
        for ballot in ballots:
            if ballot.name is not None and ballot.name not in self._gallery:
                ballot.clear()
        waiting = [
            (ballot, points, confidence)
            for ballot, (_, points, confidence) in zip(ballots, faces, strict=True)
            if ballot.due <= now and confidence >= _SOUND
        ]
        if waiting and len(self._gallery):
            ballot, points, confidence = min(waiting, key=lambda entry: entry[0].due)
            match = self._gallery.identify(frame, points, threshold=self._threshold)
            ballot.cast(match.name, confidence**4, now)
        return [ballot.name for ballot in ballots]

    def _ballot(self, number: int) -> Ballot:
        if number not in self._ballots:
            self._ballots[number] = Ballot()
            if len(self._ballots) > self._capacity:
                self._ballots.popitem(last=False)
        self._ballots.move_to_end(number)
        return self._ballots[number]
