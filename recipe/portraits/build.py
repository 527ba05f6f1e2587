"""The portrait stage: crops, two fits, and the network in 8 bits. Each step goes on if stopped."""

from functools import partial

import numpy as np
import torch

from ldisr import Model
from ldisr.model.portrait import PortraitModel, space_checksum
from recipe.data import TrainingData
from recipe.estimator.regressor import quantized, train_regressor
from recipe.export import export
from recipe.portraits.curriculum import TUNING
from recipe.portraits.fit import SAMPLES, TUNING_SAMPLES, fit, tune
from recipe.portraits.people import Bank
from recipe.portraits.photos import keep_surroundings, label_photos
from recipe.portraits.samples import samples
from recipe.portraits.views import render_heads, render_views
from recipe.workers import side_by_side

CALIBRATION_BATCHES = 6


def build(data: TrainingData, model: Model) -> PortraitModel:
    crops = data.work / "crops"
    makers = {"views": render_views, "photos": label_photos, "heads": render_heads}
    for folder in makers:
        (crops / folder).mkdir(parents=True, exist_ok=True)
    tasks = [partial(make, data, crops / folder) for folder, make in makers.items()]
    side_by_side(data, *tasks, partial(data.keep, train_regressor))
    keep_surroundings(data, crops / "surroundings.npz")
    torch.set_num_threads(data.jobs)
    network = fit(crops, data.work / "portrait.pt", data.amount(SAMPLES, 256))
    network = tune(network, crops, data.work / "tuned.pt", data.amount(TUNING_SAMPLES, 384))
    exported = export(network, calibration(network, crops))
    regressor = quantized(data.kept(train_regressor))
    return PortraitModel(exported, space_checksum(model.space), *regressor)


def calibration(network, crops):
    """Inputs like those of training, as (N, H, W, C) bytes."""
    bank, sharp = Bank(crops, "cpu"), TUNING._replace(detail=2)
    torch.manual_seed(0)
    with torch.no_grad():
        drawn = (bank.draw(16, sharp) for _ in range(CALIBRATION_BATCHES))
        batches = [samples(each, network, sharp).inputs for each in drawn]
    return np.uint8((torch.cat(batches) * 255).round().permute(0, 2, 3, 1))
