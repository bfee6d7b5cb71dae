"""Your own activations, optimisers and metrics.

Every stage and command of this project runs this file, and can then use the names that it
registers. To try the examples below, remove the "# " before their lines, and run:

    thetalab run model.activation=softplus train.optimizer=rmsprop

The manual's page "Add your own activation, optimiser or metric" explains each piece.
"""

# import numpy as np
# from sklearn.metrics import cohen_kappa_score
#
# import thetalab
#
#
# def softplus(z):
#     return np.logaddexp(0, z)
#
#
# class RMSProp:
#     def __init__(self, weights, settings):
#         self.squares = np.zeros_like(weights)
#
#     def step(self, gradient, rate):
#         self.squares = 0.9 * self.squares + 0.1 * gradient**2
#         return rate * gradient / (np.sqrt(self.squares) + 1e-8)
#
#
# thetalab.register_activation("softplus", g=softplus, slope=thetalab.sigmoid)
# thetalab.register_optimizer("rmsprop", RMSProp)
# thetalab.register_metric("kappa", cohen_kappa_score, higher_is_better=True, task="classification")
