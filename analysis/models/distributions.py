"""The families of group distributions.

Fitting sees each on the real line: y is the logit of a rate, the log of a positive parameter, or a real one
itself. There its log density is `natural() · statistics(y)`. Its `coordinates` are the mean, on that line,
and the log of a number that sets the spread.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np


@dataclass(frozen=True)
class Beta:
    family: ClassVar = "beta"
    a: float = 1.0
    b: float = 1.0

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.beta(self.a, self.b, n)

    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        mean = self.a / (self.a + self.b)
        return mean, math.sqrt(mean * (1 - mean) / (self.a + self.b + 1))

    def from_line(self, y: Any) -> Any:
        return np.exp(-np.logaddexp(0, -y))

    def to_line(self, value: float) -> float:
        return math.log(value / (1 - value))

    def statistics(self, y: np.ndarray) -> np.ndarray:
        log_rate = np.minimum(y, 0) - np.log1p(np.exp(-np.abs(y)))
        return np.array([log_rate, log_rate - y, np.ones_like(y)])

    def natural(self) -> tuple[float, float, float]:
        return self.a, self.b, math.lgamma(self.a + self.b) - math.lgamma(self.a) - math.lgamma(self.b)

    def peak(self) -> tuple[float, float]:
        """The mode on the line, and the width there."""
        return math.log(self.a / self.b), math.sqrt(1 / self.a + 1 / self.b)

    def coordinates(self) -> tuple[float, float]:
        """The logit of the mean, and log(ab / (a + b))."""
        return math.log(self.a / self.b), -math.log(1 / self.a + 1 / self.b)

    @classmethod
    def at(cls, mean: float, spread: float) -> Self:
        return cls(math.exp(spread) * (1 + math.exp(mean)), math.exp(spread) * (1 + math.exp(-mean)))


@dataclass(frozen=True)
class Gamma:
    family: ClassVar = "gamma"
    shape: float = 1.0
    scale: float = 1.0
    shift: float = 0.0

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self.shift + rng.gamma(self.shape, self.scale, n)

    def moments(self) -> tuple[float, float]:
        return self.shift + self.shape * self.scale, math.sqrt(self.shape) * self.scale

    def from_line(self, y: Any) -> Any:
        return self.shift + np.exp(y)

    def to_line(self, value: float) -> float:
        return math.log(value - self.shift)

    def statistics(self, y: np.ndarray) -> np.ndarray:
        return np.array([y, np.exp(np.minimum(y, 100)), np.ones_like(y)])

    def natural(self) -> tuple[float, float, float]:
        return self.shape, -1 / self.scale, -math.lgamma(self.shape) - self.shape * math.log(self.scale)

    def peak(self) -> tuple[float, float]:
        return math.log(self.shape * self.scale), self.shape**-0.5

    def coordinates(self) -> tuple[float, float]:
        """The logs of the mean and of the shape."""
        return math.log(self.shape * self.scale), math.log(self.shape)

    @classmethod
    def at(cls, mean: float, spread: float) -> Self:
        return cls(math.exp(spread), math.exp(mean - spread))


@dataclass(frozen=True)
class Normal:
    family: ClassVar = "normal"
    mean: float = 0.0
    sd: float = 1.0

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(self.mean, self.sd, n)

    def moments(self) -> tuple[float, float]:
        return self.mean, self.sd

    def from_line(self, y: Any) -> Any:
        return y

    def to_line(self, value: float) -> float:
        return value

    def statistics(self, y: np.ndarray) -> np.ndarray:
        return np.array([y, y * y, np.ones_like(y)])

    def natural(self) -> tuple[float, float, float]:
        constant = -0.5 * (self.mean / self.sd) ** 2 - math.log(self.sd * math.sqrt(math.tau))
        return self.mean / self.sd**2, -0.5 / self.sd**2, constant

    def peak(self) -> tuple[float, float]:
        return self.mean, self.sd

    def coordinates(self) -> tuple[float, float]:
        """The mean, and the log of the precision."""
        return self.mean, -2 * math.log(self.sd)

    @classmethod
    def at(cls, mean: float, spread: float) -> Self:
        return cls(float(mean), math.exp(-spread / 2))


@dataclass(frozen=True)
class Fixed:
    """One value for everyone."""

    family: ClassVar = "fixed"
    value: float

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return np.full(n, self.value)

    def moments(self) -> tuple[float, float]:
        return self.value, 0.0


Varying = Beta | Gamma | Normal
Distribution = Varying | Fixed
Priors = dict[str, Distribution]
FAMILIES: dict[str, Any] = {kind.family: kind for kind in (Beta, Gamma, Normal, Fixed)}
