import numpy as np
import pytest

from thetalab.data.images import moments
from thetalab.features.scaling import Deskew


def test_deskewing_stands_a_stroke_upright_and_leaves_a_blank_alone():
    images = np.zeros((2, 21, 21))
    for row in range(3, 15):
        images[0, row, 3 + row // 2 : 6 + row // 2] = 1
    upright = Deskew(21, 21).apply(images.reshape(2, -1)).reshape(images.shape)
    assert np.ravel(moments(upright[:1])) == pytest.approx(0, abs=0.02)
    assert upright.sum(axis=(1, 2)) == pytest.approx([36, 0])
