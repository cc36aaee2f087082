"""What the stand-ins of `centring` leave out: effects that trade off against other numbers.

Where a stimulus lies may be known only relative to a boundary, or a shared scale only together
with every subject's sigma. The sampler would crawl along such a ridge. A normal approximation to
the posterior says where the ridges run, and the effects' scores are laid along them. As with the
stand-ins, the posterior is the same however good the approximation is.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from avbayes.cores import checkpoint
from avbayes.design.population import Draws, Population

_POINTS = 24  # draws over which the likelihood's curvature is averaged
_STEP = 1e-4
_LEAST_PULL = 0.7  # in subjects' scores; a weaker one costs more to follow than it hinders
_MOST_NUMBERS = 2e7  # in all subjects' curvatures together


class Coupling(NamedTuple):
    """Linear maps that leave the effects' scores independent of each other and of the subjects'.

    Items come first: `on_items` says how far each other effect follows them. `root` is the
    Cholesky factor of the items' covariance, and of the others' given the items. A few `readouts`
    of the effects add their `loadings` to the subjects' stand-ins.
    """

    centre: np.ndarray  # (effect,)
    root: np.ndarray | None  # (effect, effect); None leaves the effects as their stand-ins say
    on_items: np.ndarray  # (effect, effect)
    readouts: np.ndarray  # (ridge, effect)
    loadings: np.ndarray  # (ridge, subject, varying coefficient)


def by_design(population: Population) -> Coupling:
    """All that is known without draws: the data add the mean of the items to the population's."""
    count = len(population.effects)
    general = ~population.of_items & (population.effects["column"] == 0).to_numpy()
    alike = population.membership @ population.membership.T
    return Coupling(
        np.zeros(count),
        None,
        -alike * np.outer(general, population.of_items),
        np.zeros((1, count)),
        np.zeros((1, *population.spread_of.shape)),
    )


def by_curvature(
    population: Population,
    draws: Draws,
    precision: np.ndarray,
    gradient: Callable[[np.ndarray], np.ndarray],
) -> Coupling:
    """From the log likelihood's `gradient` by (subject, coefficient), near some draws.

    `precision` is that of the subjects' stand-ins.
    """
    points = np.concatenate(draws.coefficients)
    if points[0].size * points.shape[2] > _MOST_NUMBERS:
        return by_design(population)
    spreads, effects, _ = draws.moments.pooled()
    spreads = np.median(spreads, axis=0)
    chosen = points[:: max(1, len(points) // _POINTS)]
    # One draw beside a kink in the likelihood can spoil the mean, and invent a ridge. Steps as wide
    # as the posterior pass over kinks.
    for sizes in (np.full(points.shape[1:], _STEP), _STEP + points.std(axis=0) / 2):
        curvatures = _curvatures(gradient, chosen, sizes)
        if (roots := _subjects_roots(population, curvatures, spreads)) is not None:
            break
    else:
        return by_design(population)
    information, pulls = _without_subjects(population, curvatures, roots, spreads, precision)

    sds = population.effect_sds(spreads)
    strengths, directions = np.linalg.eigh(information * np.outer(sds, sds))
    root = sds[:, None] * directions / np.sqrt(1 + strengths.clip(min=0))
    units = np.sqrt(precision + population.subject_spreads(spreads) ** -2)
    in_scores = ((pulls @ root) / units[..., None]).reshape(-1, len(sds))
    squares, ridges = np.linalg.eigh(in_scores.T @ in_scores)
    ridges = ridges[:, -max(1, int((squares > _LEAST_PULL**2).sum())) :]
    return Coupling(
        effects.mean(axis=0),
        *_items_first(root @ root.T, population.of_items),
        ridges.T @ np.linalg.inv(root),
        np.moveaxis(pulls @ root @ ridges, -1, 0),
    )


def _curvatures(
    gradient: Callable[[np.ndarray], np.ndarray], points: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """(subject, coefficient, coefficient). Subjects are independent, so all take a step at once."""
    steps, total = sizes * np.eye(points.shape[2])[:, None], np.zeros(1)
    for point in points:
        checkpoint()
        total = total + gradient(point) - np.array([gradient(point + step) for step in steps])
    mean = np.moveaxis(total, 1, 0) / (sizes[..., None] * len(points))
    return (mean + mean.mT) / 2


def _subjects_roots(
    population: Population, curvatures: np.ndarray, spreads: np.ndarray
) -> np.ndarray | None:
    """A square root of the covariance of each subject's own deviations.

    None unless, with the population, every subject's curvature has a peak, as its true mean must.
    """
    if not np.isfinite(curvatures).all():
        return None
    own = curvatures[:, population.varying][..., population.varying]
    sds = population.subject_spreads(spreads)[..., None]
    strengths, directions = np.linalg.eigh(own * (sds * sds.mT))
    if (strengths <= -1).any():
        return None
    return sds * directions / np.sqrt(1 + strengths[:, None].clip(min=-0.5))


def _without_subjects(
    population: Population,
    curvatures: np.ndarray,
    roots: np.ndarray,
    spreads: np.ndarray,
    precision: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The data's precision of the effects, with the subjects' own deviations integrated out.

    And (subject, varying coefficient, effect): how much each effect shifts each stand-in.
    """
    varying, information, pulls = population.varying, np.zeros(1), []
    own_sds = population.subject_spreads(spreads)
    subjects = zip(curvatures, roots, population.codes, own_sds, precision, strict=True)
    for curvature, root, codes, sds, own_precision in subjects:
        design = population.membership.T * codes
        across = curvature[varying] @ design
        making_up = root @ root.T @ across
        information = information + design.T @ curvature @ design - across.T @ making_up
        pull = own_precision[:, None] * design[varying]
        pulls.append(pull - (own_precision + sds**-2)[:, None] * making_up)
    return information, np.array(pulls)


def _items_first(covariance: np.ndarray, of_items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A coupling's `root` and `on_items`."""
    order = np.argsort(~of_items, kind="stable")
    root = np.empty_like(covariance)
    root[np.ix_(order, order)] = np.linalg.cholesky(covariance[np.ix_(order, order)])
    across = np.outer(~of_items, of_items)
    blocks = np.where(across, 0, root)
    return blocks, np.where(across, root, 0) @ np.linalg.inv(blocks)
