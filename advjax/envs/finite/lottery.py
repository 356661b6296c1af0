"""Many discrete distributions, stored as compressed sparse rows."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.component import Component
from advjax.core.lookup import take

_TICKETS = 2**32
_MOST_COMPARED = 8  # A longer row is bisected.


class Lottery(Component):
    """Row i is the entries from `offsets[i]` up to `offsets[i + 1]`. No row is empty.

    Draws compare whole numbers, so they are the same in any dtype, and a chance is met to 2⁻³².
    """

    offsets: Any
    chances: Any
    first_tickets: Any
    """For each entry, the least 32-bit number that draws it.

    If the rows are short and even, this is [row, entry], without each row's first, which is 0.
    """
    widest: int

    @classmethod
    def of(cls, counts: np.ndarray, chances: np.ndarray) -> Self:
        """From each row's length, and the chances of all rows end to end."""
        offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        tickets = np.empty(len(chances), np.uint32)
        rows, before = np.arange(len(counts)), np.zeros(len(counts))
        for place in range(widest := int(counts.max())):
            if not (is_longer := counts[rows] > place).all():
                rows, before = rows[is_longer], before[is_longer]
            if len(rows) == 1:  # One long row is common: the distribution of first states.
                rest = slice(offsets[rows[0]] + place, offsets[rows[0] + 1])
                tickets[rest] = _tickets(before + np.cumsum(chances[rest]) - chances[rest])
                break
            entries = offsets[rows] + place
            tickets[entries] = _tickets(before)
            before += chances[entries]
        if 1 < widest <= _MOST_COMPARED and counts.min() == widest:
            return cls(offsets, chances, tickets.reshape(-1, widest)[:, 1:].copy(), widest)
        return cls(offsets, chances, tickets, widest)

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    def draw(self, row: Any, key: jax.Array) -> jax.Array:
        """The position of a random entry of `row`."""
        ticket = jax.random.bits(key, dtype=jnp.uint32)
        if self.first_tickets.ndim == 2:
            firsts = take(self.first_tickets, row)
            return row * self.widest + jnp.sum(ticket >= firsts, dtype=jnp.int32)
        if len(self.chances) == self.rows * self.widest:
            entry, last = row * self.widest, (row + 1) * self.widest - 1
        else:
            entry, last = take(self.offsets, row), take(self.offsets, row + 1) - 1
        for power in reversed(range((self.widest - 1).bit_length())):
            further = jnp.minimum(entry + 2**power, last)
            entry = jnp.where(ticket >= take(self.first_tickets, further), further, entry)
        return entry


def _tickets(chance: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(chance * _TICKETS), 0, _TICKETS - 1)
