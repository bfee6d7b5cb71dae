"""The errors that a user can put right."""


class InputError(ValueError):
    """A file, array or setting cannot be used. The message names it and says why."""


class DivergenceError(InputError):
    """Training ran away to infinity. The message says what to change."""


class GradientCheckError(RuntimeError):
    """Backpropagation disagrees with the numerical gradient."""
