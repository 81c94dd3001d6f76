# Every kind of parameter, under names and with text that could trip a generator.
format: 1
name: awkward spec
version: 2.0.0-rc.1
description: "<script>alert(1)</script> | *stars* {{ 7*7 }} \"\"\" \\n é"

frames: [27700, 4326]
geometries: [Point, MultiPoint, LineString, MultiLineString]
constants: {name: 7, half: 0.5}

tools:
  everything:
    description: "Triple \"\"\" quotes, a \\ backslash, {{ jinja }} and {% raw %}. Uses ISO 8601 and UTF-8."
    parameters:
      class: {type: string, values: [NO, "it's", 'a"b', 1.10, "back\\slash", "two\nlines", "null", "a|b`c"]}
      json: {type: boolean, default: false}
      schema: {type: integer, values: [0, 1, 2], default: 1}
      model_dump: {type: number, values: [0.5, 1, 2.25], omitted: nothing}
      list: {type: array, items: {type: integer, min: -5, max: 5}, max_items: 3, default: [1]}
      grid:
        type: array
        min_items: 2
        max_items: 2
        items: {type: array, max_items: 2, items: {type: integer, values: [1, 7]}}
      shares: {type: array, max_items: 2, omitted: none, items: {type: number, values: [0.25, 0.5]}}
      camelCase: {type: integer, min: 0, max: 9007199254740993, omitted: zero}
      distance_km: {type: number, min: 0.001, max: 5e4, default: 2}
      word: {type: string, pattern: '^\b[a-z]+$', min_length: 2, max_length: 6, example: abc}
      options:
        type: object
        default: {}
        parameters:
          copy: {type: boolean, default: true}
          inner: {type: object, omitted: none, parameters: {str: {type: string, max_length: 3}}}
      places: {type: array, max_items: 2, omitted: anywhere, items: {type: geometry}}
    rules:
      - at_most_one_of: [shares, places]
      - when: {json: true, schema: {gte: 1, lt: 2}}
        forbid: [camelCase]

  formats:
    parameters:
      a: {type: string, format: date}
      b: {type: string, format: date-time}
      c: {type: string, format: time}
      d: {type: string, format: duration}
      e: {type: string, format: email, max_length: 40}
      f: {type: string, format: hostname}
      g: {type: string, format: ipv4}
      h: {type: string, format: ipv6}
      i: {type: string, format: uri}
      j: {type: string, format: uuid}

  no-arguments:
    description: Takes nothing.
    parameters: {}

  old_way:
    deprecated: call {tools.everything}
    parameters:
      where: {type: geometry, geometries: [Point]}

providers:
  [openai-chat, openai-responses, anthropic, anthropic-strict, gemini, gemini-openapi, bedrock, mistral, ollama, mcp]
