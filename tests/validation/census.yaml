# Figures that do and do not add up, a table with no position, and a tool that takes one feature.
format: 2
name: census
version: "1.0.0"
bounds:
  radius_m: {min: 1, max: 5000}
regions:
  hall: {geometry: {type: Point, coordinates: [0.5, 50.5], epsg: 4326}}
layers:
  tracts:
    description: Census tracts.
    geometry: polygon
    epsg: 4326
    extent: [0, 50, 1, 51]
    fields:
      parish: {type: string}
      people: {type: integer}
      households: {type: integer}
      mean_income: {type: number, weight: households}
      median_age: {type: number, additive: false}
  visits:
    description: Visits to a clinic.
    geometry: none
    fields:
      day: {type: date}
      at: {type: datetime}
      minutes: {type: integer}
      urgent: {type: boolean}
      kind: {type: string, values: [Straße, Café]}
tools:
  find_features: {operation: find}
  spatial_query: {operation: query}
  spatial_measure: {operation: measure}
  spatial_relate: {operation: relate}
  spatial_summarise: {operation: summarise}
  spatial_rank: {operation: rank}
  describe_layers: {operation: describe}
  close_tract:
    description: Close a tract to visitors. Returns nothing.
    effect: destructive
    parameters:
      tract: {type: ref, layer: tracts, many: false, description: The tract.}
      area: {type: region, many: false, omitted: all of it, description: The part to close.}
