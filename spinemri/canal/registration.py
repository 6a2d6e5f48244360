"""The movement between two contrasts of one slice: a turn and a shift, found by mutual information."""

import cv2
import numpy as np
import SimpleITK as sitk

MAX_SHIFT = 10  # Pixels.
MAX_REFINEMENT = 6.0  # Pixels. A search that strays further from its start has lost the anatomy.


def shift_between(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The whole (column, row) pixels from `fixed` to `moving`, which are maps of the same regions."""
    scores = cv2.matchTemplate(moving, fixed[MAX_SHIFT:-MAX_SHIFT, MAX_SHIFT:-MAX_SHIFT], cv2.TM_SQDIFF)
    return np.array(np.unravel_index(scores.argmin(), scores.shape))[::-1] - MAX_SHIFT


def register(fixed: np.ndarray, moving: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The 2 x 3 matrix that takes a (column, row) of `fixed` to its place in `moving`, starting from `shift`."""
    centre = (np.array(fixed.shape[::-1]) - 1) / 2
    transform = sitk.Euler2DTransform(centre.tolist(), 0.0, shift.astype(float).tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(24)
    method.SetMetricSamplingStrategy(method.REGULAR)
    method.SetMetricSamplingPercentage(0.2, seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(learningRate=0.6, minStep=0.04, numberOfIterations=20)
    method.SetOptimizerScales([float(centre @ centre) / 3, 1.0, 1.0])
    method.SetInitialTransform(transform, inPlace=True)
    method.SetNumberOfWorkUnits(1)  # Threads would sum in an order that differs from run to run.
    method.Execute(*(sitk.GetImageFromArray(cv2.GaussianBlur(image, (0, 0), 0.8)) for image in (fixed, moving)))
    moved = np.array(transform.GetTranslation())
    if np.linalg.norm(moved - shift) + abs(transform.GetAngle()) * centre.min() / 2 > MAX_REFINEMENT:
        return np.column_stack([np.eye(2), shift])
    turn = np.reshape(transform.GetMatrix(), (2, 2))
    return np.column_stack([turn, centre + moved - turn @ centre])
