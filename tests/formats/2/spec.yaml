format: 2
name: parish
version: "2.0.0"
timezone: Europe/London
extent: [-3.3, 55.9, -3.1, 56.0]
units: {distance: km, area: ha, custom: {lpm: litres per minute}}
bounds:
  radius_km: {min: 0.01, max: 20}
regions:
  green: {description: The green., geometry: {type: Point, coordinates: [-3.2, 55.95], epsg: 4326}}
layers:
  wells:
    description: Public wells.
    file: wells.csv
    delimiter: ";"
    decimal: ","
    x_column: lon
    y_column: lat
    geometry: point
    crs: "OGC:CRS84"
    extent: [-3.3, 55.9, -3.1, 56.0]
    id: no
    label: name
    fields:
      name: {type: string, list_values: false}
      state: {type: string, column: STATE, values: {w: working, d: dry}}
      flow_lpm: {type: number, unit: lpm, nulls: [n/a]}
  repairs:
    description: Repairs of wells.
    file: repairs.csv
    located_by: {layer: wells, column: well}
    joins:
      jobs: {file: jobs.csv, key: code, column: job}
    fields:
      done: {type: date, format: "%d.%m.%Y"}
      job: {type: string, from: jobs, column: title}
types:
  site:
    description: Where to dig.
    one_of:
      - {type: ref, layer: wells}
      - {type: bbox}
tools:
  find: {operation: find, omit: [order_by]}
  near: {operation: query, predicates: [dwithin, nearest]}
  rank: {operation: rank}
  describe: {operation: describe}
  strongest:
    description: List the wells that give at least some flow.
    sql: queries/strongest.sql
    parameters:
      least_lpm: {type: number, unit: lpm, min: 0, max: 100, example: 5, description: The flow.}
    returns: {layer: wells}
  request_well:
    title: Request a well
    effect: write
    idempotent: true
    description: Ask for a new well. Returns its depth.
    parameters:
      depth_m: {type: integer, unit: m, min: 1, max: 300, default: 20, description: How deep.}
      contact: {type: string, format: email, omitted: nobody is told, description: Whom to tell.}
      site: {type: site, nullable: true, omitted: the parish chooses}
      tags: {type: map, max_items: 5, items: {type: boolean}, omitted: none, description: Flags.}
    rules:
      - {when: {depth_m: {gt: 50}}, require: contact}
    returns: {type: integer}
providers: [openai-chat, mcp]
outputs: [typescript]
