# Real data: the folder `cambridge` of GEOCONTRACT_TEST_DATA. Three file formats, three frames, feet and metres.
format: 1
name: cambridge
version: "1.0.0"
description: Public map layers of Cambridge, Massachusetts.

units:
  distance: m
  area: m2
  custom:
    gpm: US gallons per minute

bounds:
  radius_m: {min: 1, max: 50000}
  limit: {min: 1, max: 200, default: 50}

predicates: [intersects, within, contains, dwithin, beyond, nearest]

regions:
  city_hall:
    description: The front steps of City Hall.
    geometry: {type: Point, coordinates: [-71.1056, 42.367], epsg: 4326}

layers:
  parcels:
    description: Tax parcels.
    file: parcels.shp
    geometry: polygon
    epsg: 2249
    extent: [-71.161, 42.352, -71.065, 42.404]
    label: map_lot
    fields:
      map_lot: {column: ML, type: string, description: Assessor's map and lot number.}

  neighborhoods:
    description: Planning neighborhoods.
    file: neighborhoods.gpkg
    geometry: polygon
    epsg: 2249
    extent: [-71.161, 42.352, -71.063, 42.404]
    id: N_HOOD
    label: name
    fields:
      name: {column: NAME, type: string}

  streets:
    description: Street centrelines, one feature per block.
    file: streets.gpkg
    geometry: line
    epsg: 2249
    extent: [-71.162, 42.351, -71.068, 42.405]
    id: ID
    label: name
    fields:
      name: {column: Street, type: string}
      zip: {column: ZIP_Left, type: string}

  flood_zones:
    description: FEMA flood hazard areas.
    file: flood_zones.gpkg
    geometry: polygon
    epsg: 26986
    extent: [-71.159, 42.352, -71.064, 42.404]
    id: fld_ar_id
    label: zone
    fields:
      zone: {column: fld_zone, type: string, values: {AE: 100-year flood, X: 500-year flood}}

  hydrants:
    description: Fire hydrants.
    file: hydrants.geojson
    geometry: point
    epsg: 4326
    extent: [-71.160, 42.353, -71.067, 42.403]
    id: OBJECTID
    label: tag
    fields:
      object_id: {column: OBJECTID, type: integer}
      tag: {column: HYDRANT_ID, type: string}
      status:
        column: LIFECYCLESTATUS
        type: string
        values: {ACT: active, ABN: abandoned, MITFL: MIT fire loop}
      flow_gpm: {column: HYDRANT_GPM, type: number, unit: gpm}
      color: {column: HYDRANT_COLOR, type: string}
      installed: {column: INSTALLDATE, type: date}

  schools:
    description: Public schools.
    file: schools.geojson
    geometry: point
    epsg: 4326
    extent: [-71.153, 42.355, -71.091, 42.393]
    label: name
    fields:
      name: {column: SITE_NAME, type: string}
      address: {column: ADDRESS, type: string}
      shelter: {column: SHELTER, type: string, values: {"YES": is an emergency shelter}}
      shelter_capacity: {column: SHEL_CAP, type: number, description: People it can shelter.}

tools:
  find_features: {operation: find}
  spatial_query: {operation: query}
  spatial_measure: {operation: measure}
  spatial_relate: {operation: relate}
  spatial_summarise: {operation: summarise}

providers:
  [openai-chat, openai-responses, anthropic, anthropic-strict, gemini, gemini-openapi, bedrock, mistral, ollama, mcp]
