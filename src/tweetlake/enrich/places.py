"""From coordinates to the nearest town, by GeoNames' places of 1,000 people or more."""

import numpy as np
import pyarrow as pa

from tweetlake.runtime.arrays import to_mask

# A point further than this from any town is at sea, or is the 0,0 of a broken device.
_MOST_KILOMETRES = 150
_KILOMETRES_A_DEGREE = 111.2


def places(lats: pa.Array, lons: pa.Array) -> dict[str, pa.Array]:
    rows = np.flatnonzero(to_mask(lats.is_valid()) & to_mask(lons.is_valid()))
    names, countries = np.full(len(lats), None), np.full(len(lats), None)
    if len(rows):
        import reverse_geocode

        points = np.column_stack([column.take(rows).to_numpy() for column in (lats, lons)])
        towns = reverse_geocode.search(points)
        gaps = points - [(town["latitude"], town["longitude"]) for town in towns]
        is_near = (
            np.hypot(gaps[:, 0], gaps[:, 1] * np.cos(np.radians(points[:, 0]))) * _KILOMETRES_A_DEGREE
            <= _MOST_KILOMETRES
        )
        for row, town in zip(rows[is_near], np.array(towns)[is_near], strict=True):
            names[row] = ", ".join(filter(None, [town["city"], town.get("state")]))
            countries[row] = town["country"] or town["country_code"]
    return {"geo_name": pa.array(names, pa.string()), "country": pa.array(countries, pa.string())}
