# Real data: the folder `world` of GEOCONTRACT_TEST_DATA. The antimeridian, a pole, and distances in kilometres.
# It names no tools, so it gets the five built-in ones.
format: 1
name: world
version: "1.0.0"
description: Countries and populated places from Natural Earth.

units:
  distance: km
  area: km2

bounds:
  radius_km: {min: 0.1, max: 5000}

predicates: [intersects, within, contains, disjoint, dwithin, nearest]

layers:
  countries:
    description: Country outlines at small scale.
    file: countries.gpkg
    geometry: polygon
    epsg: 4326
    extent: [-180, -90, 180, 84]
    id: ADM0_A3
    label: name
    fields:
      name: {column: NAME, type: string}
      continent:
        column: CONTINENT
        type: string
        values: [Africa, Antarctica, Asia, Europe, North America, Oceania, Seven seas (open ocean), South America]
      population: {column: POP_EST, type: number}

  places:
    description: Capitals and large towns.
    file: places.gpkg
    geometry: point
    epsg: 4326
    extent: [-176, -90, 180, 79]
    label: name
    fields:
      name: {type: string}
      country: {column: adm0name, type: string}
      population: {column: pop_max, type: integer}
