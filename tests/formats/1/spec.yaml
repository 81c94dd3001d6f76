format: 1
name: parish
version: "1.0.0"
units: {distance: km, area: ha, custom: {lpm: litres per minute}}
bounds:
  radius_km: {min: 0.01, max: 20}
constants: {working_days: 5}
regions:
  green: {description: The green., geometry: {type: Point, coordinates: [-3.2, 55.95], epsg: 4326}}
layers:
  wells:
    description: Public wells.
    file: wells.geojson
    geometry: point
    epsg: 4326
    extent: [-3.3, 55.9, -3.1, 56.0]
    id: no
    label: name
    fields:
      name: {type: string}
      state: {type: string, column: STATE, values: {w: working, d: dry}}
      flow_lpm: {type: number, unit: lpm}
tools:
  find: {operation: find, omit: [order_by]}
  near: {operation: query, predicates: [dwithin, nearest]}
  request_well:
    effect: write
    description: Ask for a new well. Returns a case number within {working_days} working days.
    parameters:
      depth_m: {type: integer, unit: m, min: 1, max: 300, default: 20, description: How deep.}
      share: {type: number, values: [0.5, 1], omitted: all of it, description: Paid by the parish.}
      contact: {type: string, format: email, omitted: nobody is told, description: Whom to tell.}
    rules:
      - {when: {depth_m: {gt: 50}}, require: contact}
providers: [openai-chat, mcp]
