import numpy as np
import pytest
from cases import optional
from scipy import stats

from npexp.inference.sky_map import SkyMap

SHAPES = {
    "spot": lambda rng, n: (rng.normal(1, 0.004, n), rng.normal(0.3, 0.002, n)),
    "arc": lambda rng, n: (rng.normal(0, 0.6, n) % (2 * np.pi), rng.normal(0.6, 0.008, n)),
    "poles": lambda rng, n: (rng.uniform(0, 2 * np.pi, n), np.arcsin(np.cbrt(rng.uniform(-1, 1, n)))),
}


def draws(shape, count, rng):
    ra, dec = SHAPES[shape](rng, count)
    return {"ra": ra, "dec": dec, "luminosity_distance": rng.normal(100, 10, count)}


@pytest.mark.parametrize("shape", SHAPES)
def test_its_regions_hold_what_they_claim(shape):
    rng = np.random.default_rng(0)
    sky, truths = SkyMap.of(draws(shape, 3000, rng)), draws(shape, 200, rng)
    levels = [sky.level_at(*place) for place in zip(truths["ra"], truths["dec"], strict=True)]
    assert stats.kstest(levels, "uniform").statistic < 0.15
    assert np.sum(4.0**-sky.order) == pytest.approx(12) and sky.probability.sum() == pytest.approx(1)


def test_ligo_skymap_reads_its_area_distance_and_time(tmp_path):
    optional("ligo.skymap")
    from ligo.skymap import distance, io, postprocess

    SkyMap.of(draws("spot", 3000, np.random.default_rng(0))).save(tmp_path / "map.fits", "GW ☉", 1187008882.43)
    sky = io.read_sky_map(str(tmp_path / "map.fits"), moc=True)
    area = np.pi * stats.chi2.ppf(0.9, 2) * np.degrees(0.004) * np.cos(0.3) * np.degrees(0.002)
    assert postprocess.crossmatch(sky, contours=[0.9]).contour_areas[0] == pytest.approx(area, rel=0.15)
    peak = sky[sky["PROBDENSITY"].argmax()]
    moments = distance.parameters_to_moments(peak["DISTMU"], peak["DISTSIGMA"])
    assert moments == pytest.approx((100, 10, peak["DISTNORM"]), abs=2) and moments[2] == pytest.approx(
        peak["DISTNORM"], rel=1e-3
    )
    assert sky.meta["distmean"] == pytest.approx(100, abs=0.8)
    assert sky.meta["gps_time"] == pytest.approx(1187008882.43, abs=1e-4)


def test_a_fixed_or_absent_sky_has_no_map():
    samples = draws("spot", 500, np.random.default_rng(0))
    assert SkyMap.of(samples | {"dec": np.zeros(500)}) is SkyMap.of({"ra": samples["ra"]}) is None
