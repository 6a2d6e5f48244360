"""Fits area ~ level + age + sex + height + sex:height + (1 | subject)."""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from statsmodels.regression.mixed_linear_model import MixedLM

from spinemri.anatomy import DISCS
from spinemri.canal.norms import REFERENCE_AGE, REFERENCE_HEIGHT_CM, TERMS, Norms
from spinemri.cohort.norms_sample import Observation
from spinemri.errors import InputError

MIN_SUBJECTS_OF_EACH_SEX, MIN_AREAS_AT_A_LEVEL = 10, 10


def fit_norms(sample: Sequence[Observation]) -> Norms:
    """A level with too few areas is left out of the model."""
    counts = Counter(item.level for item in sample)
    levels = [level for level in DISCS if counts[level] >= MIN_AREAS_AT_A_LEVEL]
    sample = sorted((item for item in sample if item.level in levels), key=lambda item: (item.subject, item.level))
    sexes = Counter({item.subject: item.patient.sex for item in sample}.values())
    if min(sexes["F"], sexes["M"]) < MIN_SUBJECTS_OF_EACH_SEX:
        needed = f"{MIN_SUBJECTS_OF_EACH_SEX} women and as many men, and {MIN_AREAS_AT_A_LEVEL} areas at a level"
        raise InputError(f"norms need at least {needed}: there are {sexes['F']} women and {sexes['M']} men")

    ages, heights = np.array([(item.patient.age, item.patient.height_cm) for item in sample]).T
    male, taller = np.array([item.patient.sex == "M" for item in sample]), heights - REFERENCE_HEIGHT_CM
    at_level = np.array([item.level for item in sample])[:, None] == levels
    design = np.column_stack([at_level, ages - REFERENCE_AGE, male, taller, male * taller])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError("age and height must vary among both women and men")
    subjects = np.unique([item.subject for item in sample], return_inverse=True)[1]
    with warnings.catch_warnings(action="ignore"):  # It warns of each optimiser that it gives up.
        try:
            fit = MixedLM(np.array([item.area_mm2 for item in sample]), design, subjects).fit()
        except np.linalg.LinAlgError:
            fit = None
        if fit is None or not (fit.converged and np.isfinite(fit.bse_fe).all() and fit.scale > 0):
            raise InputError("the model does not converge on this cohort")
    values, errors = (
        dict(zip((*levels, *TERMS), row.round(4).tolist(), strict=True)) for row in (fit.fe_params, fit.bse_fe)
    )
    return Norms(
        {level: values[level] for level in levels},
        **{term: values[term] for term in TERMS},
        subject_sd=round(float(np.sqrt(fit.cov_re[0, 0])), 4),
        residual_sd=round(float(np.sqrt(fit.scale)), 4),
        age_range=(float(ages.min()), float(ages.max())),
        height_range_cm=(float(heights.min()), float(heights.max())),
        subjects=sexes.total(),
        standard_errors=errors,
    )
