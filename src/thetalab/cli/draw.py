"""thetalab draw"""

import logging
from argparse import Namespace
from contextlib import suppress

from thetalab.base.errors import InputError
from thetalab.draw.board import Board
from thetalab.draw.server import Server
from thetalab.model.model import Model
from thetalab.runs.finding import find_model

# A third of the recipe's epochs, so that the page opens within seconds.
QUICK = ("experiment=digits_best", "train.max_iter=40", "train.schedule_length=40")

log = logging.getLogger(__name__)


def main(arguments: Namespace) -> int:
    if not 0 <= (arguments.port or 0) <= 65535:
        raise InputError("--port must be from 1 to 65535")
    model = find_model(arguments.model) if arguments.model else _digit_model()
    board = Board(model, arguments.save_to)
    try:
        server = Server(arguments.port or 0, board)
    except OSError as error:
        raise InputError(f"port {arguments.port}: {error.strerror}. Try another --port") from None
    with server, suppress(KeyboardInterrupt):
        log.info("Open this page, and draw. Ctrl-C stops it.")
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()
    return 0


def _digit_model() -> Model:
    from thetalab.config.composition import Composer
    from thetalab.runs.fitting import Fit
    from thetalab.runs.prepared import Prepared
    from thetalab.runs.shared_data import shared_data

    log.info("No model was named, so a quick one is being trained on the course's digits.")
    config = Composer().config(QUICK)
    data = Prepared.load(shared_data(config))
    return Fit(config, data, None, None).run(config.train.max_iter).model
