"""The posterior of a joint fit's group-level numbers: its peak, and a normal distribution around it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from analysis.fitting.joint.evidence import Evidence, Height
from analysis.fitting.joint.reweighing import Draws, Store

MOST_ROUNDS = 30
ROUGH_ESS = 200
WORN, WORN_OUT = 2.5, 8.0  # of the draws: they are renewed after a climb, and the climb is broken off
LEVEL = 0.02  # a slope, for each standard error, that counts as none
STEP = 0.02  # in prior SDs, for the curvature
FEW_SESSIONS = 200
ROUND_WEIGHTS = 0.9, 0.6, 0.4, 0.3, 0.25, 0.2
SETTLED = 0.2  # a step in posterior SDs, and a change in their logs
NOISE_PARTS = 6


@dataclass(frozen=True)
class Peak:
    evidence: Evidence
    point: np.ndarray  # the highest
    mean: np.ndarray
    axes: np.ndarray  # [number, axis]: the posterior is mean + axes @ standard normals
    converged: bool

    def plausible(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """[draw, number], from the posterior."""
        return self.mean + balanced_normals(count, len(self.mean), rng) @ self.axes.T

    def evidence_variance(self) -> float:
        """What Monte Carlo error in the peak's place adds to that of the log evidence.

        The slope's error shows in how it differs between parts of the draws.
        """
        store = self.evidence.sketch
        sessions = [store[session] for session in range(len(store))]
        slopes = []
        for part in range(NOISE_PARTS):
            some = slice(part, None, NOISE_PARTS)
            parts = [Draws(x.rows[:, some], x.log_weights[some], x.log_scale) for x in sessions]
            enough = [x if len(x.log_weights) else whole for x, whole in zip(parts, sessions, strict=True)]
            slopes.append(self.evidence.height(self.point, Store(enough)))
        # From the noise of a part to that of all the stored draws.
        scale = self.evidence.height(self.point).noise / np.mean([x.noise for x in slopes])
        noise = scale * np.atleast_2d(np.cov(np.array([x.slope for x in slopes]) @ self.axes, rowvar=False))
        lever = self.point @ self.axes  # at the peak, the evidence's slope is the prior's, reversed
        return float(lever @ noise @ lever + np.sum(noise.diagonal() ** 2) / 2)


def balanced_normals(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """[count, size] standard normals in mirrored pairs, with exactly the right covariance if they can."""
    half = rng.standard_normal((count // 2, size))
    if len(half) > size:
        half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.vstack([half, -half])


def posterior_axes(evidence: Evidence, point: np.ndarray) -> np.ndarray:
    """The principal axes of the posterior, each one SD long, from how its slope changes around the point."""
    here, *beside = evidence.slopes(np.vstack([point, point + STEP * np.eye(len(point))]))
    return axes_of((here - np.array(beside)) / STEP)


def axes_of(information: np.ndarray) -> np.ndarray:
    curvatures, directions = np.linalg.eigh((information + information.T) / 2)
    return directions / np.sqrt(np.maximum(curvatures, 1))  # the data may only add to the prior's curvature


def climb(evidence: Evidence, start: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, Height]:
    """As high as the stored draws reach. Along the axes the posterior is nearly round, so this is quick."""
    latest: list[tuple[np.ndarray, Height]] = []

    def depth(steps: np.ndarray) -> tuple[float, np.ndarray]:
        point = start + axes @ steps
        height = evidence.height(point)
        latest[:] = [(point, height)]
        return -height.log_posterior, -height.slope @ axes

    def stop_when_worn_out(_: np.ndarray) -> None:
        if evidence.wear(*latest[0]) > WORN_OUT:
            raise StopIteration

    found = minimize(
        depth,
        np.zeros(len(start)),
        jac=True,
        method="L-BFGS-B",
        callback=stop_when_worn_out,
        options={"gtol": LEVEL, "ftol": 0, "maxiter": 60, "maxls": 8},
    )
    point = start + axes @ found.x
    return point, evidence.height(point)


def nearest_normal(evidence: Evidence, peak: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the axes of the normal distribution that is nearest the posterior (variational Bayes).

    The peak alone would mislead. In a small study it understates how much people differ, and where nobody
    is model-based it lies between a plateau and a cliff. So the slope and the curvature are averaged over
    points as far out as the posterior's typical ones, and each round takes a smaller step towards them.
    """
    size = len(peak)
    mean = peak
    [sketch_error] = evidence.slopes(peak[None])  # with all the draws, the slope there is 0
    fewest_rounds = 5 if len(evidence.people) <= 60 else 1
    for done, weight in enumerate(ROUND_WEIGHTS, 1):
        directions, _ = np.linalg.qr(evidence.sampler.rng.standard_normal((size, size)))
        offsets = np.sqrt(size) * (axes @ directions).T
        ahead, behind = np.split(evidence.slopes(np.vstack([mean + offsets, mean - offsets])), 2)
        slope = (ahead + behind).mean(axis=0) / 2 - sketch_error
        information = np.linalg.solve(offsets, (behind - ahead) / 2)

        earlier = axes
        axes = axes_of(weight * information + (1 - weight) * np.linalg.inv(axes @ axes.T))
        step = np.clip(weight * slope @ axes, -1, 1)
        mean = mean + axes @ step
        stretch = np.log(np.linalg.norm(np.linalg.solve(earlier, axes), axis=0))
        if done >= fewest_rounds and max(np.abs(step).max(), np.abs(stretch).max()) < SETTLED:
            break
    return mean, axes


def reach_peak(evidence: Evidence, start: np.ndarray, fine_ess: float) -> Peak:
    """Draw, climb, and draw again, until a climb on `fine_ess` draws each stays near where they were made."""
    sessions = len(evidence.people)
    rough_ess = max(ROUGH_ESS, min(fine_ess / 3, 30_000 / sessions))
    blended = 2 * int(np.clip(1000 // sessions, 1, 16))
    point = start
    if evidence.drawn_ess:
        # In a small study, terms move people so far that the draws of the fit without them are only rough.
        fine = evidence.drawn_ess >= fine_ess and sessions > FEW_SESSIONS
    else:
        evidence.draw(point, point[None], rough_ess)
        fine = rough_ess >= fine_ess
    evidence.listen(point)
    axes = posterior_axes(evidence, point)

    converged = False
    for _ in range(MOST_ROUNDS):
        before = point
        point, height = climb(evidence, before, axes)
        evidence.listen(point)
        wear = evidence.wear(point, height)
        if wear > WORN or not fine:
            fine = wear <= WORN_OUT
            rough_ess = min(1.2 * rough_ess, fine_ess)  # too few draws can keep leading a climb astray
            plausible = point + balanced_normals(blended, len(point), evidence.sampler.rng) @ axes.T
            evidence.draw(point, plausible, fine_ess if fine else rough_ess)
            if not fine:
                axes = posterior_axes(evidence, point)
        elif np.abs(height.slope @ axes).max() > 10 * LEVEL:
            axes = posterior_axes(evidence, point)
        elif not evidence.visits.repeated or np.abs(np.linalg.solve(axes, point - before)).max() < 0.5:
            converged = True  # after a longer climb, the messages between sessions would change
            break
    return Peak(evidence, point, point, axes, converged)


def find_peak(evidence: Evidence, start: np.ndarray) -> Peak:
    sessions = len(evidence.people)
    fine_ess = float(np.clip(80_000 / sessions, 1000 if sessions < 4000 else 400, 10_000))
    peak = reach_peak(evidence, start, fine_ess)
    mean, axes = nearest_normal(evidence, peak.point, peak.axes)
    population = evidence.population
    axes[population.coefficient_places] *= population.widening(len(np.unique(evidence.people)))
    return replace(peak, mean=mean, axes=axes)
