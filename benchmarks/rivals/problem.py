"""The constants of Baird's LQR, by quadrature and the scalar Riccati equation."""

import math

from scipy.integrate import quad

GAMMA, THRESHOLD = 0.9, 1e-3


def constants(dt: float) -> tuple[float, float, float, float, float]:
    """R's coefficients of x², x·u and u², the discount over a step, and k1."""
    m0, m1, m2 = (quad(lambda s, n=n: s**n * GAMMA ** (s * dt), 0, 1)[0] for n in range(3))
    xx, xu, uu, g = m0, 2 * dt * m1, m0 + dt**2 * m2, GAMMA**dt
    loss = -math.log(GAMMA) * m0  # (1 − g)/dt
    # (xx − loss·k2)·(uu + g·dt·k2) = (xu/2 + g·k2)²
    a, b, c = g * (g + loss * dt), g * xu + loss * uu - g * dt * xx, xu**2 / 4 - xx * uu
    k2 = (-b + math.sqrt(b * b - 4 * a * c)) / (2 * a)
    return -dt * xx, -dt * xu, -dt * uu, g, (xu / 2 + g * k2) / (uu + g * dt * k2)
