"""Sweep the settings in `sweep.axes`, if there are any."""

import thetalab as tl

if __name__ == "__main__":  # the sweep's workers import this file too
    with tl.stage() as (config, results):
        sweep = tl.tune(config, results)
        if sweep:
            tl.print_leaderboard(sweep)
