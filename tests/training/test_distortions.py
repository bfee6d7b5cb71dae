import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from thetalab.base.arrays import ImageLayout
from thetalab.training.distortions import Distortions
from thetalab.training.options import TrainOptions

ALL = {"warp": 1, "rotation": 20, "stretch": 0.2, "shear": 0.2, "shift": 2, "mirror": True}


def distort(images, order="C", seed=0, **options):
    layout = ImageLayout(*images.shape[1:3], order, *images.shape[3:])
    distortions = Distortions(layout, TrainOptions(**options))
    return layout.to_images(distortions(layout.to_rows(images), np.random.default_rng(seed)))


def sources(**options):
    """The y and x that each pixel of 300 distortions comes from, from the middle of 41 × 41."""
    places = np.indices((41, 41)) - 20.0
    return np.array([distort(places, seed=seed, **options) for seed in range(300)])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(9, 14), (1, 6), (6, 1)])
def test_images_are_resampled_as_scipy_does_it(order, shape):
    image = np.random.default_rng(0).random(shape)
    *places, ours = distort(np.array([*np.indices(shape), image]), order, **ALL)
    assert ours == pytest.approx(map_coordinates(image, places, order=1, mode="nearest"), abs=1e-5)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("m", [1, 37])
def test_each_channel_of_a_colour_image_moves_as_a_grey_image_would(order, m):
    images = np.random.default_rng(0).random((m, 9, 14, 3))
    each_alone = [distort(images[..., channel], order, **ALL) for channel in range(3)]
    assert distort(images, order, **ALL) == pytest.approx(np.stack(each_alone, axis=3))


@pytest.mark.parametrize("m", [1, 37, 64])
def test_each_image_stays_in_its_row(m):
    flat = np.arange(m, dtype=np.float32)[:, None, None] * np.ones((5, 7), np.float32)
    assert distort(flat, **ALL) == pytest.approx(flat, abs=1e-4)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_mirror_swaps_left_and_right_in_about_half(order):
    images = np.random.default_rng(0).random((1600, 4, 6))
    seen = distort(images, order, mirror=True)
    same, mirrored = ((seen == other).all(axis=(1, 2)) for other in (images, images[:, :, ::-1]))
    assert (same ^ mirrored).all() and 0.35 < same.mean() < 0.65


def test_a_rotation_is_in_degrees():
    turned = sources(rotation=12)[:, :, 20, 30]
    assert np.degrees(np.abs(np.arctan2(*turned.T))).max() == pytest.approx(12, abs=0.2)


def test_a_stretch_is_a_fraction_of_the_size():
    assert sources(stretch=0.2)[:, 1, 20, 30].max() == pytest.approx(12, abs=0.1)


def test_a_shear_is_a_slope():
    assert sources(shear=0.3)[:, 1, 30, 20].max() == pytest.approx(3, abs=0.1)


def test_a_shift_is_in_whole_pixels():
    assert set(sources(shift=1)[:, :, 20, 20].ravel()) == {-1, 0, 1}


def test_a_warp_is_smooth_and_its_size_is_a_deviation_in_pixels():
    warped = sources(warp=1.5)
    assert warped[:, :, 20, 20].std() == pytest.approx(1.5, rel=0.1)
    assert np.diff(warped[:, 1, 20, 10:30]).std() < 0.25  # neighbours move together
