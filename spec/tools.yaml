# yaml-language-server: $schema=../docs/spec.schema.json
#
# The demo: Kelpie Bay, a made-up town. Edit this file, run `make generate`, and review the diff
# in generated/. Every key is described in docs/spec.md.
format: 2
name: kelpie_bay
version: "1.0.0" # Of the tool surface. It is stamped on every answer.
description: Land, people, roads and fire hydrants of Kelpie Bay, a made-up town.

# Units name things. With `distance: km`, radius_m would become radius_km in every file.
units:
  distance: m
  area: m2
  custom:
    lps: litres per second

# Each number is typed here and nowhere else. A parameter takes the entry of its own name.
bounds:
  radius_m: {min: 1, max: 5000}
  limit: {min: 1, max: 100, default: 20}

predicates: [intersects, within, contains, dwithin, beyond, nearest]

# A model refers to these as region:town_hall, and so need not know any coordinates.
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
    file: town.gpkg # For the file backend. On PostGIS the table has the layer's name.
    file_layer: parcels
    geometry: polygon
    epsg: 27700 # The CRS of the stored data. A caller never has to state it.
    extent: &town [-3.205, 55.941, -3.175, 55.959] # Degrees, always. It catches swapped axes.
    id: parcel_no # Makes refs such as parcels:17.
    label: address
    fields: # An allowlist: the data also has owners' names, which no tool can read.
      address: {type: string}
      use:
        column: land_use
        type: string
        values: {R: residential, C: commercial, I: industrial, P: park} # Codes, with meanings.
      value_gbp: {type: integer, unit: gbp, description: Last assessed value.}
      # Polygons also get area_m2 and lines length_m, measured on the ground.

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
      height_m: {type: number, unit: m, additive: false} # A unit must be the suffix of the name.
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
    epsg: 3857 # Web Mercator nearly doubles lengths here. Answers are true all the same.
    extent: *town
    label: risk
    fields:
      risk: {type: string, values: {high: floods about once a decade, low: about once a century}}

  census:
    description: Census tracts.
    file: census.gpkg
    geometry: polygon
    epsg: 27700
    extent: *town
    id: code
    label: code
    fields:
      code: {type: string}
      people: {type: integer} # It adds up, so a zone that cuts a tract gets its share.
      age: {type: number, weight: people, description: Their mean age.} # Never summed.

# Leave `tools` out to get these seven. A tool that your application runs takes `parameters`
# in place of `operation`.
tools:
  find_features: {operation: find}
  spatial_query: {operation: query}
  spatial_measure: {operation: measure}
  spatial_relate: {operation: relate}
  spatial_summarise: {operation: summarise}
  spatial_rank: {operation: rank}
  describe_layers: {operation: describe}

providers:
  - openai-chat
  - openai-responses
  - anthropic
  - anthropic-strict
  - gemini
  - gemini-openapi
  - gemini-interactions
  - bedrock
  - mistral
  - ollama
  - mcp
