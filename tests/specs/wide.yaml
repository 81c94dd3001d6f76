# The application's own tools, with every kind of declaration, over the demo town.
format: 2
name: wide
version: "1.0.0"

regions:
  harbour: {geometry: {type: Point, coordinates: [-3.19, 55.95], epsg: 4326}}

layers:
  parcels:
    description: Parcels.
    file: town.gpkg
    file_layer: parcels
    geometry: polygon
    epsg: 27700
    extent: &town [-3.3, 55.9, -3.1, 56.0]
    id: parcel_no
  hydrants: {description: Hydrants., file: hydrants.geojson, geometry: point, epsg: 4326, extent: *town}

types:
  contact:
    type: object
    description: A person.
    parameters:
      name: {type: string, max_length: 80, example: Site office, description: "At most {name.max_length} letters."}
      email: {type: string, format: email, omitted: none}
      phone: {type: string, max_length: 20, omitted: none, example: "0131 496 0000"}
    rules:
      - exactly_one_of: [email, phone]
  share: {type: number, exclusive_min: 0, max: 1}

tools:
  find_features: {operation: find}

  book:
    title: Book a survey
    effect: write
    idempotent: true
    description: Book a survey of one site.
    parameters:
      site:
        one_of:
          - {type: ref, layer: parcels, example: "parcels:5"}
          - {type: bbox}
      contact: {type: contact, description: Who meets the surveyor.}
      backup: {type: contact, nullable: true}
      tags: {type: map, max_items: 3, items: {type: string, max_length: 8}, omitted: no tags}
    returns:
      type: object
      parameters:
        booking: {type: string}
        day: {type: string, format: date}
        limit: {type: integer, nullable: true}
        contact: {type: contact, omitted: unchanged}

  notify:
    description: Tell the people in an area.
    parameters:
      area: {type: region}
      also: {type: array, max_items: 2, omitted: nowhere, items: {one_of: [{type: region}, {type: bbox}]}}
      about: {omitted: nothing, one_of: [{type: string, max_length: 30}, {type: ref}]}
      asset: {omitted: none, one_of: [{type: ref, layer: parcels}, {type: ref, layer: hydrants}]}
      sample: {type: share, default: 1}
      level: {type: string, values: [low, high], nullable: true, default: low}
      until: {type: string, format: date, nullable: true, default: null}

  shapes:
    description: Unions that are hard to tell apart.
    parameters:
      action:
        one_of:
          - type: object
            parameters:
              kind: {type: string, values: [move]}
              steps: {type: integer, min: 1, max: 9, example: 2}
              fast: {type: boolean, omitted: slowly}
          - type: object
            parameters:
              kind: {type: string, values: [say]}
              text: {type: string, max_length: 5}
      count:
        omitted: none
        one_of:
          - {type: integer, values: [1, 2]}
          - {type: boolean}
          - {type: number, values: [0.5, 2.5]}
          - {type: array, max_items: 2, items: {type: integer, min: 0, exclusive_max: 4, nullable: true}}

  store:
    description: Keep anything.
    ignore: [unbounded]
    parameters:
      value: {type: any}
      extra: {type: map, items: {type: any}, omitted: none}
      counts: {type: map, min_items: 1, max_items: 2, default: {a: 1}, items: {type: integer, values: [1, 7]}}
      _class: {type: boolean, default: false}
    returns: {type: array, items: {type: geometry, geometries: [Point]}}

providers:
  [openai-chat, openai-responses, anthropic, anthropic-strict, gemini, gemini-openapi, bedrock, mistral, ollama, mcp]
