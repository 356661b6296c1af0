"""The rates and step counts printed in Tables 2 and 3 of Baird (1993)."""

from typing import NamedTuple

from advjax.experiments.criteria import below

GAMMA = 0.9
LEARNERS = 100
CRITERION = below("policy_error", 1e-3)


class Row(NamedTuple):
    setting: float
    """The noise level or the dt."""
    alpha_q: float
    alpha: float
    beta: float
    omega: float
    paper_q: int | None
    paper_advantage: int


class Table(NamedTuple):
    name: str
    title: str
    axis: str
    """The field of the LQR that the rows vary."""
    rows: tuple[Row, ...]


_NOISE_ROWS = (
    Row(0, 1.4, 0.9, 0.4, 0.5, 239, 235),
    Row(1, 1.4, 1, 0.3, 0.5, 272, 222),
    Row(2, 0.74, 0.6, 0.3, 0.3, 415, 286),
    Row(3, 0.44, 0.5, 0.3, 0.3, 660, 375),
    Row(4, 0.26, 0.4, 0.3, 0.4, 1_128, 445),
    Row(5, 0.17, 0.3, 0.2, 0.3, 1_688, 561),
    Row(6, 0.11, 0.2, 0.4, 0.1, 2_402, 755),
    Row(7, 0.088, 0.2, 0.2, 0.2, 3_250, 765),
    Row(8, 0.073, 0.1, 0.1, 0.07, 3_441, 1_335),
    Row(9, 0.054, 0.1, 0.09, 0.05, 4_668, 1_578),
    Row(10, 0.05, 0.1, 0.1, 0.06, 4_880, 1_761),
    Row(11, 0.046, 0.08, 0.06, 0.06, 5_506, 1_761),
    Row(12, 0.03, 0.06, 0.1, 0.1, 8_725, 1_832),
    Row(13, 0.028, 0.06, 0.1, 0.1, 8_863, 1_845),
    Row(14, 0.022, 0.06, 0.1, 0.1, 11_642, 1_850),
    Row(15, 0.018, 0.06, 0.1, 0.1, 13_131, 1_890),
    Row(16, 0.018, 0.06, 0.1, 0.1, 13_183, 1_902),
)

# The paper's counts for Q at 1e-6 and 3e-7 are from 10 learners. It has neither a count nor a rate
# for Q in the last three rows; they take the rate of the rows above.
_DT_ROWS = (
    Row(1.0, 0.44, 1, 0.6, 0.4, 382, 196),
    Row(0.3, 1, 1, 0.4, 0.8, 195, 190),
    Row(0.1, 1.4, 1, 0.3, 0.5, 239, 214),
    Row(0.03, 1.5, 0.9, 0.3, 0.5, 459, 216),
    Row(0.01, 1.6, 0.9, 0.3, 0.5, 1_003, 216),
    Row(0.003, 1.6, 0.9, 0.3, 0.5, 2_870, 216),
    Row(0.001, 1.5, 0.9, 0.3, 0.5, 9_032, 216),
    Row(0.0003, 1.4, 0.9, 0.3, 0.5, 32_117, 216),
    Row(0.0001, 1.4, 0.9, 0.3, 0.5, 96_764, 216),
    Row(3e-05, 1.2, 0.9, 0.3, 0.5, 372_995, 216),
    Row(1e-05, 1.3, 0.9, 0.3, 0.5, 1_032_482, 216),
    Row(3e-06, 1.2, 0.9, 0.3, 0.5, 3_715_221, 216),
    Row(1e-06, 1.2, 0.9, 0.3, 0.5, 10_524_463, 216),
    Row(3e-07, 1.2, 0.9, 0.3, 0.5, 34_678_545, 216),
    Row(1e-07, 1.2, 0.9, 0.3, 0.5, None, 216),
    Row(3e-08, 1.2, 0.9, 0.3, 0.5, None, 216),
    Row(1e-08, 1.2, 0.9, 0.3, 0.5, None, 216),
)

TABLE_2 = Table(
    "table2", "Table 2: steps to learn by noise level, at dt = 0.1", "noise", _NOISE_ROWS
)
TABLE_3 = Table("table3", "Table 3: steps to learn by time step, without noise", "dt", _DT_ROWS)
