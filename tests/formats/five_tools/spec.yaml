# The demo as it was released in format 1. released.json holds its schemas, less their prose.
format: 1
name: kelpie_bay
version: "1.0.0"
description: Land, roads and fire hydrants of Kelpie Bay, a made-up town.

units:
  distance: m
  area: m2
  custom:
    lps: litres per second

bounds:
  radius_m: {min: 1, max: 5000}
  limit: {min: 1, max: 100, default: 20}

predicates: [intersects, within, contains, dwithin, beyond, nearest]

regions:
  town_hall:
    description: The door of the town hall.
    geometry: {type: Point, coordinates: [-3.19, 55.95], epsg: 4326}
  harbour_quarter:
    description: The old streets between the town hall and the shore.
    geometry:
      type: Polygon
      epsg: 27700
      coordinates:
        - [[325500, 673800], [326100, 673800], [326100, 674300], [325500, 674300], [325500, 673800]]

layers:
  parcels:
    description: Registered plots of land.
    file: town.gpkg
    file_layer: parcels
    geometry: polygon
    epsg: 27700
    extent: &town [-3.205, 55.941, -3.175, 55.959]
    id: parcel_no
    label: address
    fields:
      address: {type: string}
      use:
        column: land_use
        type: string
        values: {R: residential, C: commercial, I: industrial, P: park}
      value_gbp: {type: integer, unit: gbp, description: Last assessed value.}

  buildings:
    description: Building footprints.
    file: town.gpkg
    file_layer: buildings
    geometry: polygon
    epsg: 27700
    extent: *town
    label: name
    fields:
      name: {type: string, description: Only public buildings have one.}
      height_m: {type: number, unit: m}
      listed: {type: boolean, description: Protected as a historic building.}

  roads:
    description: Road centrelines, one feature per block.
    file: roads.fgb
    geometry: line
    epsg: 32630
    extent: *town
    id: road_no
    label: name
    fields:
      name: {type: string}
      class: {type: string, values: [main, residential]}

  zoning:
    description: Planning zones.
    file: zoning.shp
    geometry: polygon
    epsg: 27700
    extent: *town
    id: CODE
    label: name
    fields:
      name: {column: NAME, type: string}

  hydrants:
    description: Fire hydrants.
    file: hydrants.geojson
    geometry: point
    epsg: 4326
    extent: *town
    id: tag
    label: tag
    fields:
      tag: {type: string}
      status: {type: string, values: {ok: in service, repair: awaiting repair}}
      flow_lps: {type: number, unit: lps}
      inspected: {type: date}

  flood_zones:
    description: Land at risk from the sea.
    file: flood_zones.gpkg
    geometry: polygon
    epsg: 3857
    extent: *town
    label: risk
    fields:
      risk: {type: string, values: {high: floods about once a decade, low: about once a century}}

tools:
  find_features: {operation: find}
  spatial_query: {operation: query}
  spatial_measure: {operation: measure}
  spatial_relate: {operation: relate}
  spatial_summarise: {operation: summarise}

providers: [mcp]
