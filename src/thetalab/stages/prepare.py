"""prepare: read the data, split it, and turn raw features into network inputs."""

from thetalab.config.sections import Config
from thetalab.figures.run import draw_sample
from thetalab.runs.prepared import Prepared
from thetalab.runs.preparing import announce, load_data, prepare_data
from thetalab.runs.results import Results


def prepare(config: Config, results: Results) -> None:
    prepare_data(config, results.data)
    announce(Prepared.load(results.data))
    draw_data(config, results)


def draw_data(config: Config, results: Results) -> None:
    data = Prepared.load(results.data)
    train = data.splits["train"]
    draw_sample(results.figures / "sample.png", data.plan, load_data(config.data), train.rows)
