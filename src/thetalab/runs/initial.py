"""`train.initial_weights`: a model file or a .mat, fitted to this run's classes and scaling."""

import logging

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, naming
from thetalab.base.files import digest
from thetalab.base.paths import locate
from thetalab.config.sections import Config
from thetalab.data.images.pixels import COURSE_LAYOUT
from thetalab.data.load import read_variables
from thetalab.features.step import Step
from thetalab.features.steps import from_raw, to_raw
from thetalab.model.encoder import Encoder
from thetalab.model.initial import read_weights, starting_point
from thetalab.model.model import Model, load_model
from thetalab.network.architecture import Network
from thetalab.network.parameters import describe, shapes, unroll
from thetalab.runs.problem import network_for
from thetalab.tasks.task import Regression

log = logging.getLogger(__name__)


def initial_parameters(config: Config, plan: Encoder) -> Array | None:
    if not config.train.initial_weights:
        return None
    path, network = locate(config.train.initial_weights), network_for(config.model, plan)
    return starting_point(read_weights(path), network, plan)
