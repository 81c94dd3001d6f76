# The built-in tools, in the spec's own language. A `$name` is filled in from the user's spec.
# A parameter whose `values` come out empty is left out, and so are the rules about it.
# `role` tells `lint` and `diff` what a parameter stands for: a layer, a field, a predicate, a ref
# as a place, or a ref that narrows a layer.

find_features:
  operation: find
  description: >-
    List the features of one layer by their fields, such as a place by its name.
    Returns a page of features with their refs, the number matched, and a result_ref for the whole match.
    Do not page through features to count or add them up; matched already counts them all.
  parameters:
    layer: &layer {type: string, role: layer, values: $layers, description: The layer to read.}
    where: &where
      type: array
      max_items: 8
      omitted: no filter
      description: Conditions that must all hold.
      items:
        type: object
        parameters:
          field: {type: string, role: field, values: $fields, description: A field of this layer.}
          op:
            type: string
            values:
              eq:
              ne:
              lt:
              lte:
              gt:
              gte:
              in: value is a list
              matches: substring, any letter case
              is_null: value is true or false
          value:
            description: Of the field's own type; a date is YYYY-MM-DD, and a datetime needs an offset.
            type: string
            max_length: &text_length 512
            any_of:
              - type: number
              - type: boolean
              - type: array
                min_items: 1
                max_items: 128
                items: {type: string, max_length: *text_length, any_of: [{type: number}, {type: boolean}]}
    among_ref: &among
      type: string
      role: narrowing
      max_length: $ref_length
      omitted: the whole layer
      description: The result_ref of an earlier answer about the same layer, to narrow it further.
    order_by:
      type: object
      omitted: by id
      description: The order of the features, nulls last.
      parameters:
        field: {type: string, role: field, values: $fields}
        direction: {type: string, values: [asc, desc]}
    limit: &limit {type: integer, default: $limit, description: Rows to return.}
    offset: &offset {type: integer, default: $offset, description: Rows to skip; pass next_offset.}

spatial_query:
  operation: query
  description: >-
    Find the features of one layer that lie in, on, near or around a region.
    Returns a page of features with their refs, the number matched, and a result_ref for the whole match.
    Do not guess coordinates for a named place; look the feature up and give its ref as a Reference.
  parameters:
    layer: *layer
    region:
      type: geometry
      role: place
      description: What to compare with. A ref is $refs.
    predicate:
      type: string
      role: predicate
      values: $predicates
      description: Read as feature, predicate, region.
    $radius: &radius
      type: number
      unit: $distance
      omitted: no limit on distance
      description: Ground distance, edge to edge.
    where: *where
    among_ref: *among
    limit: *limit
    offset: *offset
  rules: &radius_rules
    - when: {predicate: [dwithin, beyond]}
      require: $radius
    - when: {predicate: [within]}
      forbid: $radius
      hint: within means inside a shape; for a distance use dwithin

spatial_measure:
  operation: measure
  description: >-
    Measure the straight-line ground distance between two things.
    Returns distance_$distance, which between sets of features is the shortest one.
    It is not a distance by road, and it takes refs, never names or coordinates.
  parameters:
    from_ref: {type: string, role: place, max_length: $ref_length, description: "One end: $refs."}
    to_ref: {type: string, role: place, max_length: $ref_length, description: "The other end, in the same form."}
    rule:
      type: string
      values: {edge: between the closest points, centroid: between the centres}
      description: Where to measure.

spatial_relate:
  operation: relate
  description: >-
    Pair each feature of one layer with the features of another that it meets or lies near.
    Returns a page of pairs, as refs and labels, and the number of pairs.
    A feature may be in many pairs, so matched is not a count of features.
  parameters:
    left_layer: {<<: *layer, description: The layer whose features lead the pairs.}
    right_layer: {<<: *layer, description: The layer to pair them with.}
    predicate:
      type: string
      role: predicate
      values: $predicates
      description: Read as left, predicate, right; nearest gives each left feature one partner.
    $radius: *radius
    left_among_ref: {<<: *among, description: A result_ref that narrows left_layer.}
    right_among_ref: {<<: *among, description: A result_ref that narrows right_layer.}
    limit: *limit
    offset: *offset
  rules: *radius_rules

spatial_summarise:
  operation: summarise
  description: >-
    Count or total the features of one layer, overall, by a field, or per zone.
    Returns groups, largest first, and the overall figures.
    Do not add groups together, since zones may overlap; read overall.
  parameters:
    layer: *layer
    where: *where
    among_ref: *among
    group_by:
      type: string
      role: field
      values: $groupable
      omitted: no split by value
      description: A field of this layer to group by.
    per_ref:
      type: string
      role: place
      max_length: $ref_length
      omitted: no zones
      description: >-
        Makes one group per feature of this ref, which is $refs.
        Lengths and areas count only the part inside.
    $radius:
      <<: *radius
      omitted: a zone takes what it touches
      description: With per_ref, a zone takes whole features within this distance.
    metrics:
      type: array
      max_items: 5
      omitted: counts only
      description: Figures to give besides the count.
      items:
        type: object
        parameters:
          stat: {type: string, values: [sum, mean, min, max]}
          field: {type: string, role: field, values: $measurable}
    limit: {<<: *limit, description: Groups to return.}
