"""The normal distribution of the effects that gives the highest lower bound on the likelihood.

With a binary row or a rare count to each effect, Laplace's approximation can lie far above the likelihood, and peak at
a huge sd with no correlation. A bound cannot. Each row's term is averaged over the variance of its predictor, and
those variances are the ones that the averaged terms imply (Opper and Archambeau, Neural Computation 21, 2009).
"""

from dataclasses import replace

import numpy as np

from verosim.arrays import Floats
from verosim.models.latent.curvature import Precision
from verosim.models.latent.mode import Joint, Mode

_TOLERANCE = 1e-8
"""Of the variances' logarithms. A Hessian by differences then keeps four digits."""
_LEAST_VARIANCE = 1e-10
_MOST_ROUNDS, _REMEMBERED_ROUNDS = 40, 5
_LONGEST_STEP = 2.0


def settled(joint: Joint, start: Floats, nearby: Precision | None = None) -> Mode:
    """From the joint's variances, by Anderson's mixing (Journal of the ACM 12, 1965). May raise LinAlgError."""
    assert joint.variances is not None
    logs, (predictor,) = np.log(joint.variances), joint.integrand.varying
    images, misses = list[Floats](), list[Floats]()
    for _ in range(_MOST_ROUNDS):
        mode = joint.mode(start, nearby)
        variances = mode.precision.row_covariances()[predictor, predictor]
        images.append(np.log(variances + _LEAST_VARIANCE))
        misses.append(images[-1] - logs)
        if not np.isfinite(miss := np.abs(misses[-1] * np.minimum(variances, 1)).max()):
            break
        if miss < _TOLERANCE:
            entropy = -float(mode.trial.rows.second[predictor, predictor] @ joint.variances) / 2
            return replace(mode, trial=replace(mode.trial, value=mode.trial.value + entropy))
        of_images, of_misses = (np.diff(each[-_REMEMBERED_ROUNDS:], axis=0).T for each in (images, misses))
        shift = of_images @ np.linalg.lstsq(of_misses, misses[-1])[0]
        logs = images[-1] - np.clip(shift, -_LONGEST_STEP, _LONGEST_STEP)
        joint, start, nearby = replace(joint, variances=np.exp(logs)), mode.trial.effects, mode.precision
    raise np.linalg.LinAlgError
