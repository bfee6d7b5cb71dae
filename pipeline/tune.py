"""DVC's tune stage."""

import thetalab

if __name__ == "__main__":  # a sweep's workers import this file too
    thetalab.run_stage("tune")
