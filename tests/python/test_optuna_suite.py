"""Optuna's own tests of a sampler."""

import pytest

suite = pytest.importorskip("optuna.testing.pytest_samplers")
from wfhps.optuna import Sampler  # noqa: E402


class TestSampler(
    suite.BasicSamplerTestCase, suite.RelativeSamplerTestCase, suite.MultiObjectiveSamplerTestCase
):
    @pytest.fixture
    def sampler(self):
        return Sampler
