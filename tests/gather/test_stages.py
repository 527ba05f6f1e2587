"""How the recipe's stages are run, and how it searches for a threshold."""

import dataclasses
import filecmp

import numpy as np
import pytest

from ldisr import Model
from recipe import stages
from recipe.data import TrainingData
from recipe.finder import thresholds
from recipe.workers import MODEL, VERIFIER, side_by_side


def test_a_stopped_run_writes_nothing_and_goes_on(tmp_path, monkeypatch):
    detector, ran, interrupts = Model.default().detector, [], [KeyboardInterrupt]

    def stage(data, name):
        ran.append(name)
        if name == "thresholds":
            return dataclasses.replace(detector, thresholds=np.array([1, 2, len(ran)]))
        if interrupts:
            raise interrupts.pop()
        return "constants"

    monkeypatch.setattr(stages, "stage", stage)
    monkeypatch.setattr(
        stages, "STAGES", {n: stages.STAGES[n] for n in ("thresholds", "estimator")}
    )
    data, output = TrainingData(tmp_path, work=tmp_path / "work"), tmp_path / "output"
    with pytest.raises(KeyboardInterrupt):
        stages.run(data, (), output)
    assert not list(output.iterdir())

    stages.run(data, (), output)
    assert ran == ["thresholds", "estimator", "estimator"]
    assert list(Model.load(output / MODEL).detector.thresholds) == [1, 2, 1]
    assert filecmp.cmp(output / VERIFIER, stages.HOMES[VERIFIER] / VERIFIER, shallow=False)

    stages.run(data, ["thresholds"], output)
    assert list(Model.load(output / MODEL).detector.thresholds) == [1, 2, 4]
    assert (output / stages.TUNING).read_text() == "constants"


def test_a_stage_is_calibrated_and_outdates_the_later_ones(tmp_path, monkeypatch):
    ran = []

    def stage(data, name):
        ran.append(name)
        model = Model.load(data.work / MODEL)
        if name == "space":
            return dataclasses.replace(model.space, soft_images=model.space.soft_images // 2)
        return getattr(model, stages.STAGES[name][1])

    monkeypatch.setattr(stages, "stage", stage)
    names = ["space", "detector", "thresholds", "appearance"]
    monkeypatch.setattr(stages, "STAGES", {name: stages.STAGES[name] for name in names})
    data = TrainingData(tmp_path, work=tmp_path / "work")
    for again, expected in [
        (["detector"], names[1:3]), ((), names), ((), []), (["space"], names[:1]), ((), names[1:]),
    ]:  # fmt: skip
        ran.clear()
        stages.run(data, again, tmp_path)
        assert ran == expected
        assert not Model.load(tmp_path / MODEL).has_own_space


def test_a_step_sees_the_model_so_far(tmp_path):
    model = Model.default()
    detector = dataclasses.replace(model.detector, thresholds=np.array([1, 2, 3]))
    dataclasses.replace(model, detector=detector).save(tmp_path / MODEL)
    data = TrainingData(tmp_path, work=tmp_path, jobs=2)
    for seen in side_by_side(data, Model.default, Model.default):
        assert list(seen.detector.thresholds) == [1, 2, 3]


@pytest.mark.parametrize("most", [0, 2.5, 30, 99])
def test_a_threshold_is_the_lowest_that_few_enough_pass(most):
    def passes(model, score):
        return score > model.detector.thresholds[2]

    scores = np.random.default_rng(0).uniform(-6, 20, 100)
    level = thresholds._level(Model.default(), 2, passes, list(scores), most)
    assert (scores > level).sum() <= most < (scores > level - 0.25).sum()
