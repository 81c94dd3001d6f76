# Tools of the application's own, over the Cambridge data in PostGIS.
format: 2
name: depots
version: "1.0.0"
description: Sites for delivery depots in Cambridge, Massachusetts.

bounds:
  limit: {min: 1, max: 100, default: 20}
  least_area_m2: {min: 100, max: 1000000}
  reach_m: {min: 10, max: 5000}

outputs: [typescript]

types:
  contact:
    type: object
    parameters:
      name: {type: string, max_length: 80, example: Site office, description: Who to ask for.}
      email: {type: string, format: email, max_length: 254, example: office@example.com, description: Their address.}

layers:
  parcels:
    description: Tax parcels.
    geometry: polygon
    epsg: 2249
    extent: &city [-71.162, 42.351, -71.063, 42.405]
    label: map_lot
    fields:
      map_lot: {column: ML, type: string}
  hydrants:
    description: Fire hydrants.
    geometry: point
    epsg: 4326
    extent: *city
    id: OBJECTID
    fields:
      status: {column: LIFECYCLESTATUS, type: string, values: {ACT: active, ABN: abandoned, MITFL: MIT fire loop}}
  neighborhoods:
    description: Planning neighborhoods.
    geometry: polygon
    epsg: 2249
    extent: *city
    id: N_HOOD
    label: name
    fields:
      name: {column: NAME, type: string}

tools:
  find_features: {operation: find}
  spatial_summarise: {operation: summarise}

  depot_sites:
    title: Depot sites
    description: Find parcels in an area that are large enough for a depot. Returns them largest first. It checks no zoning.
    sql: queries/depot_sites.sql
    parameters:
      area: {type: region, description: Where to look.}
      least_area_m2: {type: number, unit: m2, example: 20000, description: The smallest parcel to list.}
    returns:
      layer: parcels
      columns:
        perimeter_m: {type: number, unit: m}

  hydrant_cover:
    description: Count the hydrants around a place. Returns one row for each status. It lists no hydrant.
    sql: queries/hydrant_cover.sql
    parameters:
      place: {type: geometry, geometries: [Point], description: The place.}
      reach_m: {type: number, unit: m, default: 200, description: How far a hose reaches.}
    returns:
      columns:
        status: {type: string}
        hydrants: {type: integer}

  book_survey:
    effect: write
    idempotent: true
    description: Book a survey of one site. Returns the booking. Find the parcel with {tools.depot_sites} first.
    parameters:
      site:
        description: What to survey.
        one_of:
          - {type: ref, layer: parcels, example: "parcels:5"}
          - {type: bbox}
      contact: {type: contact, description: Who meets the surveyor.}
      backup: {type: contact, nullable: true, description: Who else may; null for nobody.}
      tags:
        type: map
        max_items: 10
        items: {type: string, max_length: 40}
        omitted: no tags
        description: Your own labels.
    returns:
      type: object
      parameters:
        booking: {type: string}
        day: {type: string, format: date}
