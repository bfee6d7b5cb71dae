"""Deskewing: shear each image upright, and move its centre of mass to the middle."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Array, ImageLayout
from thetalab.base.errors import InputError
from thetalab.data.images.pixels import TINY, moment_basis, moments
from thetalab.features.step import Graph, Rows, Step, StepOptions


@dataclass(frozen=True)
class Deskew(ImageLayout, Step):
    kind = "deskew"
    keeps_units = True

    @classmethod
    def fit(cls, rows: Rows, options: StepOptions) -> Self | None:
        if options.deskew and not rows.schema.image:
            raise InputError("data.deskew needs images. Give their size as data.image_shape")
        return cls(**vars(rows.schema.image)) if options.deskew else None

    def apply(self, X: Array) -> Array:
        from scipy.ndimage import affine_transform

        images, middle = self.to_images(X), (self.height - 1) / 2
        upright = np.empty(images.shape)
        for image, out, y, x, slant in zip(images, upright, *moments(images), strict=True):
            shear, shift = [[1, 0], [slant, 1]], (y, x - slant * middle)
            affine_transform(image, shear, shift, output=out, order=1, mode="grid-constant")
        return self.to_rows(upright)

    def describe(self) -> str:
        return "images deskewed"

    def to_onnx(self, g: Graph, X: str) -> str:
        """Each array of pixels is in the order of X's columns."""
        height, width = self.height, self.width
        basis = self.to_rows(moment_basis(height, width).T.reshape(5, height, width))
        ink = g.op("Relu", X)
        mass, *sums = (g.op("MatMul", ink, row[:, None]) for row in basis)
        y, x, yy, xy = (g.op("Div", total, g.op("Max", mass, TINY)) for total in sums)
        spread = g.op("Add", g.op("Sub", yy, g.op("Mul", y, y)), TINY)
        slant = g.op("Div", g.op("Sub", xy, g.op("Mul", x, y)), spread)

        # Where each output pixel comes from, on GridSample's scale of -1 to 1.
        rows, columns = basis[1], basis[2]
        from_y = g.op("Mul", g.op("Add", y, rows), 2 / height)
        from_x = g.op(
            "Mul", g.op("Add", g.op("Add", x, columns), g.op("Mul", slant, rows)), 2 / width
        )
        shape, across_first = (height, width), [from_x, from_y]
        if self.order == "F":
            shape, across_first = (width, height), [from_y, from_x]
        grid = g.op("Concat", *(g.reshape(part, -1, *shape, 1) for part in across_first), axis=3)
        return g.reshape(g.op("GridSample", g.reshape(X, -1, 1, *shape), grid), -1, height * width)
