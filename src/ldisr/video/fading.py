"""How strongly each tracked face is relit, as it comes and goes."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias, TypeVar

from ldisr.tracking import Track

T = TypeVar("T")
#: Each face with the share of the relighting that it gets.
Shares: TypeAlias = list[tuple[Track, float]]

#: Below this confidence the tracker is guessing, for at most so many frames.
_SOUND, _GUESSES = 0.5, 4
#: Bounds the memory of looking ahead, at any frame rate.
_MOST_HELD = 64
_NEAR = 0.35


class Places:
    """Numbers faces by their place in the frame, so that a change of id there causes no fade."""

    def __init__(self) -> None:
        self._held: dict[int, Track] = {}
        self._numbers = itertools.count()

    def renumbered(self, tracks: list[Track]) -> list[Track]:
        staying = {track.id for track in tracks}
        left = [track for id, track in self._held.items() if id not in staying]
        held = {}
        for track in tracks:
            before = self._held.get(track.id)
            if before is None and (before := next((t for t in left if _same(t, track)), None)):
                left.remove(before)
            held[track.id] = replace(track, id=before.id if before else next(self._numbers))
        self._held = held
        return list(held.values())


def _same(first: Track, second: Track) -> bool:
    """Whether two faces are in one place: their boxes differ by only a part of the width."""
    gaps = (abs(a - b) for a, b in zip(first.box, second.box, strict=True))
    return max(gaps) < _NEAR * first.box[2]


class Fader:
    """Fades each new face in over `seconds`. Those in the first frame need no fade.

    A face loses `fall` of its level in each frame for which the tracker guesses.
    """

    def __init__(self, seconds: float, fall: float = 1 / _GUESSES) -> None:
        self._seconds, self._fall = seconds, fall
        self._levels: dict[int, float] = {}
        self._time = -math.inf

    def levels(self, tracks: list[Track], time: float) -> dict[int, float]:
        rise = _share_of(abs(time - self._time), self._seconds)
        steps = {track.id: rise if track.confidence >= _SOUND else -self._fall for track in tracks}
        self._levels = {
            id: min(max(self._levels.get(id, 0) + step, 0), 1) for id, step in steps.items()
        }
        self._time = time
        return self._levels


def eased(tracks: list[Track], levels: dict[int, float]) -> Shares:
    return [(track, x * x * (3 - 2 * x)) for track in tracks if (x := levels[track.id]) > 0]


def faded_ahead(
    frames: Iterable[tuple[T, float, list[Track]]], seconds: float
) -> Iterator[tuple[T, Shares]]:
    """Holds frames back, so that a face has faded out by the time that it goes.

    Guesses that end in a lost face are not relit at all, and those that do not cause no dip.
    """
    fader = Fader(seconds, fall=0)
    held: deque[tuple[T, float, list[Track], dict[int, float]]] = deque()
    present: list[Track] = []
    #: For each face that is a guess, since when.
    doubts: dict[int, float] = {}

    def fade_out(id: int, gone: float) -> None:
        for _, time, _, levels in reversed(held):
            if id not in levels:
                break
            levels[id] = min(levels[id], _share_of(gone - time, seconds))

    def release() -> tuple[T, Shares]:
        frame, _, tracks, levels = held.popleft()
        return frame, eased(tracks, levels)

    for frame, time, tracks in frames:
        levels = dict(fader.levels(tracks, time))
        for id in {track.id for track in present} - levels.keys():
            fade_out(id, doubts.get(id, time))
        present = tracks
        doubts = {t.id: doubts.get(t.id, time) for t in tracks if t.confidence < _SOUND}
        held.append((frame, time, tracks, levels))
        # The oldest frame is settled once no face can go within a fade of it.
        horizon = min(doubts.values(), default=time)
        while held and (not held[0][2] or held[0][1] + seconds < horizon or len(held) > _MOST_HELD):
            yield release()
    for id, since in doubts.items():
        fade_out(id, since)
    while held:
        yield release()


def _share_of(elapsed: float, seconds: float) -> float:
    return elapsed / seconds if seconds else float(elapsed > 0)
