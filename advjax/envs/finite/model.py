"""The arrays of a finite MDP, and the checks that every source of them goes through."""

from typing import Any, NamedTuple

import numpy as np

from advjax.core.component import Component
from advjax.core.lookup import pack, unpack
from advjax.envs.finite.lottery import Lottery

_SUM_TOLERANCE = 1e-6  # Float32 rows pass, and are then rescaled.
_MOST_PADDING = 2**20


class Entries(NamedTuple):
    """Possible outcomes, in any order. `pairs` is state × number of actions + action."""

    pairs: np.ndarray
    successors: np.ndarray
    chances: np.ndarray
    rewards: np.ndarray
    ends: np.ndarray

    def only(self, chosen: np.ndarray) -> "Entries":
        return Entries(*(column[chosen] for column in self))


class Model(Component):
    """Outcomes, in a row for each state and action, and the distribution of first states.

    An action that a state lacks has one outcome, with a reward of NaN. A row may end in
    copies of its last outcome that have no chance.
    """

    outcomes: Lottery
    destinations: Any
    """The next state and whether the episode ends, packed so that one lookup finds both."""
    rewards: Any
    available: Any
    starts: Lottery
    first_states: Any
    is_complete: bool
    """Whether every state offers every action."""
    is_episodic: bool

    holds_settings = False

    @property
    def successors(self) -> Any:
        return unpack(self.destinations)[0]

    @property
    def ends(self) -> Any:
        return unpack(self.destinations)[1]

    def __repr__(self) -> str:
        states, actions = self.available.shape
        return f"<{states:,} states, {actions:,} actions, {len(self.rewards):,} outcomes>"


def build_model(
    shape: tuple[int, int], entries: Entries, start: Any, terminal: Any, available: Any
) -> Model:
    """Check `entries` and put them in order. The other arguments are as a user wrote them."""
    states, actions = shape
    is_terminal = state_mask("terminal", terminal, states)
    available = action_mask(available, shape) | is_terminal[:, None]
    if len(stuck := np.flatnonzero(~available.any(1))):
        raise ValueError(f"State {stuck[0]} has no available action; give it one, or end there")
    is_read = (available & ~is_terminal[:, None]).ravel()
    if not (is_kept := is_read[entries.pairs] & (entries.chances != 0)).all():
        entries = entries.only(is_kept)
    entries = _checked(entries, is_read, shape)

    # A state that only ever repeats itself for nothing is how plain arrays write an end.
    is_idle = (entries.successors == entries.pairs // actions) & (entries.rewards == 0)
    is_busy = np.zeros(states * actions, bool)
    is_busy[entries.pairs[~is_idle]] = True
    is_terminal |= ~is_busy.reshape(shape).any(1)
    entries = entries._replace(ends=entries.ends | is_terminal[entries.successors])

    if len(unread := np.flatnonzero(~is_read)):
        rewards, ones = np.where(available.ravel()[unread], 0, np.nan), np.ones(len(unread))
        filler = Entries(unread, unread // actions, ones, rewards, ones > 0)
        entries = Entries(*map(np.concatenate, zip(entries, filler, strict=True)))
    if (entries.pairs[1:] < entries.pairs[:-1]).any():
        entries = entries.only(np.argsort(entries.pairs, kind="stable"))

    entries = _evened(entries)

    first = _start_distribution(start, is_terminal)
    first_states = np.flatnonzero(first).astype(np.int32)
    return Model(
        Lottery.of(np.bincount(entries.pairs), entries.chances),
        pack(entries.successors.astype(np.int32, copy=False), entries.ends),
        entries.rewards,
        available,
        Lottery.of(np.array([len(first_states)]), first[first_states]),
        first_states,
        is_complete=bool(available.all()),
        is_episodic=bool((entries.ends & ~np.isnan(entries.rewards)).any()),
    )


def _evened(entries: Entries) -> Entries:
    """Pad the rows to one length if that costs little, so that a step need not look them up."""
    counts = np.bincount(entries.pairs)
    missing = counts.max() - counts
    if not 0 < missing.sum() <= min(len(entries.pairs), _MOST_PADDING):
        return entries
    copies = np.ones(len(entries.pairs), int)
    copies[np.cumsum(counts) - 1] += missing
    source = np.arange(len(copies)).repeat(copies)
    padded = entries.only(source)
    padded.chances[1:][source[1:] == source[:-1]] = 0
    return padded


def place(pair: Any, actions: int) -> str:
    return f"state {pair // actions}, action {pair % actions}"


def _checked(entries: Entries, is_read: np.ndarray, shape: tuple[int, int]) -> Entries:
    """`entries`, with each row's chances rescaled to sum to 1 to the last digit."""
    (pairs, successors, chances, rewards, _), (states, actions) = entries, shape
    for name, values, is_fine, allowed in (
        ("next state", successors, (successors >= 0) & (successors < states), f"below {states}"),
        ("probability", chances, np.isfinite(chances) & (chances >= 0), "from 0 to 1"),
        ("reward", rewards, np.isfinite(rewards), "finite"),
    ):
        if not is_fine.all():
            first = np.flatnonzero(~is_fine)[np.argmin(pairs[~is_fine])]
            raise ValueError(
                f"Each {name} must be {allowed}; got {values[first]:g} "
                f"for {place(pairs[first], actions)}, next state {successors[first]}"
            )
    sums = np.bincount(pairs, chances, states * actions)
    if len(wrong := np.flatnonzero(is_read & (np.abs(sums - 1) > _SUM_TOLERANCE))):
        others = f", and {len(wrong) - 1} more are wrong" * (len(wrong) > 1)
        hint = " If the state lacks that action or is terminal, say so in available= or terminal=."
        raise ValueError(
            f"The probabilities for {place(wrong[0], actions)} must sum to 1; "
            f"they sum to {sums[wrong[0]]:.9g}{others}.{hint * int(sums[wrong[0]] == 0)}"
        )
    return entries._replace(chances=chances / sums[pairs])


def state_mask(name: str, chosen: Any, states: int) -> np.ndarray:
    """A set of states, written as one state, several, or a Boolean mask."""
    array = np.asarray(list(chosen) if isinstance(chosen, set | frozenset) else chosen)
    mask = np.zeros(states, bool)
    if chosen is None or not array.size:
        return mask
    if array.dtype.kind in "biuf":
        # A long list of zeros and ones would name the same two states over and over.
        is_mask = array.dtype == bool or (states > 2 and np.isin(array, (0, 1)).all())
        if is_mask and array.shape == (states,):
            return array.astype(bool)
        if array.dtype != bool and array.ndim <= 1 and np.isin(array, range(states)).all():
            mask[array.astype(int)] = True
            return mask
    raise ValueError(
        f"{name} must be states from 0 to {states - 1}, or a Boolean mask of length {states}; "
        f"got {np.array2string(array, threshold=8)}"
    )


def action_mask(available: Any, shape: tuple[int, int]) -> np.ndarray:
    mask = np.ones(shape, bool) if available is None else np.asarray(available)
    if mask.shape != shape or not np.isin(mask, (0, 1)).all():
        raise ValueError(
            f"available must be a Boolean mask of shape [states, actions] = {list(shape)}; "
            f"got {mask.dtype} of shape {list(mask.shape)}"
        )
    return mask.astype(bool)


def _start_distribution(start: Any, is_terminal: np.ndarray) -> np.ndarray:
    states = len(is_terminal)
    if start is None:
        chances = (~is_terminal | is_terminal.all()).astype(float)
        return chances / chances.sum()
    chances = np.asarray(start, float)
    if not chances.ndim and chances in np.arange(states):
        return (np.arange(states) == chances).astype(float)
    is_distribution = (chances >= 0).all() and abs(chances.sum() - 1) <= _SUM_TOLERANCE
    if chances.shape != (states,) or not is_distribution:
        raise ValueError(
            f"start must be a state from 0 to {states - 1}, or {states} probabilities that sum "
            f"to 1; got {np.array2string(chances, threshold=8)}"
        )
    return chances / chances.sum()
