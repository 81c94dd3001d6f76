# The built-in tools, in the spec's own language, with four additions.
# - A `$name` is filled in from the user's spec.
# - A parameter is left out, with the rules about it, if its `values` come out empty or what it
#   `needs` is absent: an earlier parameter, a predicate, or a `$name` that is not empty.
# - `[Some words](name)` are likewise said only if `name` is present.
# - `role` tells `lint` and `diff` what a parameter stands for: a layer, a field, a predicate, a ref
#   as a place, or a ref that narrows a layer.
# Every word goes with every request, so `omitted: not set` marks what needs no explaining.

find_features:
  operation: find
  description: >-
    List one layer's features by their fields, such as a place by its name.
    Returns a page of them, and a result_ref for all that match.
    To count, read matched; do not page.
  parameters:
    layer: &layer {type: string, role: layer, values: $layers, description: The layer to read.}
    where: &where
      type: array
      max_items: 8
      omitted: not set
      description: Conditions on its fields.
      items:
        type: object
        parameters:
          field: &field {type: string, role: field, values: $fields}
          op:
            type: string
            description: >-
              matches (a substring) and starts_with ignore case and accents.
              in and not_in take a list, is_null a boolean.
            values: [eq, ne, lt, lte, gt, gte, in, not_in, matches, starts_with, is_null]
          value:
            description: "[A date is YYYY-MM-DD.](dates)[ A datetime needs an offset.](times)"
            one_of:
              - &text {type: string, max_length: 512}
              - type: number
              - type: boolean
              - type: array
                min_items: 1
                max_items: 128
                items: {one_of: [*text, {type: number}, {type: boolean}]}
          part:
            type: string
            values: $parts
            omitted: not set
            description: Compare this local part of a date; Monday is 1.
    match: &match
      type: string
      needs: where
      values: [all, any]
      default: all
      description: How many conditions must hold.
    among_ref: &among
      type: string
      role: narrowing
      max_length: $ref_length
      omitted: not set
      description: A result_ref that narrows the layer.
    order_by: &order_by
      type: object
      omitted: by id
      description: Nulls go last.
      parameters:
        field: *field
        direction: {type: string, values: [asc, desc]}
    top: &top
      type: integer
      min: 1
      max: $rows
      omitted: not set
      description: Keep only the first so many, in result_ref too.
    fields: &fields
      type: array
      max_items: 32
      omitted: all
      description: The fields to return.
      items: {type: string, max_length: $name_length}
    limit: &limit {type: integer, default: $limit, description: Page size.}
    offset: &offset {type: integer, default: $offset, description: Pass next_offset.}

spatial_query:
  operation: query
  description: >-
    Find one layer's features in, on, near or around a region.
    Returns a page of whole features, the number matched, and a result_ref.
    Never guess coordinates; find a named place and give its ref.
  parameters:
    layer: *layer
    region: {type: region, role: place, description: A ref is $refs.}
    predicate: &predicate
      type: string
      role: predicate
      values: $predicates
      description: Read as feature, predicate, region.
    $radius: &radius
      type: number
      needs: distances
      unit: $distance
      omitted: no limit
      description: Ground distance, edge to edge.
    direction:
      type: string
      values: $directions
      omitted: not set
      description: Within $sector degrees of this bearing, from a region of one shape.
    where: *where
    match: *match
    among_ref: *among
    order_by:
      <<: *order_by
      omitted: by distance or id
      description: Nulls go last.[ nearest chooses its features first, and this orders them.](nearest)
    top: *top
    fields: *fields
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
    Measure the straight-line ground distance between two refs.
    Returns distance_$distance, the shortest between sets, and bearing_deg from centre to centre.
    It is not a distance by road.
  parameters:
    from_ref: &place
      {type: string, role: place, max_length: $ref_length, description: "One end: $refs."}
    to_ref: {<<: *place, description: The other end.}
    rule:
      type: string
      values: {edge: closest points, centroid: centres}
      default: edge

spatial_relate:
  operation: relate
  description: >-
    Pair one layer's features with those of another that they meet or lie near.
    Returns a page of pairs, as refs and labels.
    matched counts pairs, not features.
  parameters:
    left_layer: {<<: *layer, description: Leads the pairs.}
    right_layer: {<<: *layer, description: Their partners.}
    predicate:
      <<: *predicate
      description: Read as left, predicate, right[; nearest gives each left one partner](nearest).
    $radius: *radius
    left_among_ref: {<<: *among, description: A result_ref that narrows left_layer.}
    right_among_ref: {<<: *among, description: A result_ref that narrows right_layer.}
    limit: *limit
    offset: *offset
  rules: *radius_rules

spatial_summarise:
  operation: summarise
  description: >-
    Count or total one layer's features[, by a field](group_by)[, or in or near places](per_ref).
    Returns groups, and overall[, in which nothing counts twice where zones overlap](per_ref).
    matched counts the groups, or the features if ungrouped.
  parameters:
    layer:
      <<: *layer
      description: The layer to read.[ A sum or mean takes $separated at a time.](separated)
    where: *where
    match: *match
    among_ref: *among
    group_by:
      {type: string, role: field, values: $groupable, omitted: not set, description: A group per value.}
    date_part:
      type: string
      needs: group_by
      values: $date_parts
      omitted: not set
      description: For a date in group_by; Monday is 1.
    per_ref:
      <<: *place
      needs: positions
      omitted: not set
      description: >-
        A layer or other ref, whose features are zones. What only touches one is left out.
        A sum or mean takes a cut feature by its share, other figures whole.
    $radius:
      <<: *radius
      needs: per_ref
      omitted: not set
      description: Widens each zone to all the ground this near.
    whole: &whole
      type: boolean
      needs: per_ref
      omitted: not set
      description: True takes cut features whole, not by share.
    metrics:
      type: array
      max_items: 5
      omitted: not set
      description: Figures besides the count.
      items:
        type: object
        parameters:
          stat:
            type: string
            values: $stats
            description: "[Never sum $rates.](rates)[ A mean weights $weighted.](weighted)"
          field: {type: string, role: field, values: $measurable}
    keep: &keep
      type: object
      omitted: not set
      description: The groups to keep, by[ the first metric or else](metrics) the count.
      parameters:
        op: {type: string, values: [eq, lt, lte, gt, gte]}
        value: {type: number}
    order:
      type: string
      values: [highest, lowest, value]
      omitted: "[value with date_part, else ](date_part)highest"
      description: By[ the first metric or else](metrics) the count, or by the group's value.
    limit: *limit
    offset: *offset

spatial_rank:
  operation: rank
  description: >-
    Give each feature of a layer one number and rank them: a total, rate, share, change or distance.
    Returns a page of rows, a result_ref, and overall, about all the rows[; its ratio is total over
    total](combine).[ Never divide or subtract answers yourself.](combine)
  parameters:
    layer:
      <<: *layer
      description: The layer to rank.[ A sum or mean takes $separated at a time.](separated)
    among_ref: *among
    merge_by:
      type: string
      role: field
      values: $groupable
      omitted: not set
      description: Features that share its value are one row.
    figures:
      type: array
      min_items: 1
      max_items: 2
      description: What to work out for each row.
      items:
        type: object
        parameters:
          stat:
            type: string
            values: $figures
            description: >-
              own: its own field.[ count to max: of the features of ref in it, not just touching;
              a sum or mean takes a cut one by its share, the rest whole. distance: to the nearest of ref.
              covered: its area or length inside ref, or within the radius of ref.](positions)[
              Never sum $rates.](rates)[ A mean weights $weighted.](weighted)
          ref:
            <<: *place
            needs: positions
            omitted: not set
            description: A layer or other ref, unless stat is own.
          field: {type: string, role: field, values: $numeric, omitted: not set}
          predicate:
            type: string
            needs: positions
            values: [intersects, within, centre, nearest]
            omitted: intersects
            description: >-
              centre and nearest give each feature of ref, whole, to one row:
              the one holding, or nearest to, its centre.
          $radius:
            <<: *radius
            needs: positions
            omitted: not set
            description: Widens each row to all the ground this near, or caps nearest.
          whole: {<<: *whole, needs: positions}
    combine:
      type: string
      values: {ratio: first over second, difference: first less second}
      omitted: not set
      description: Required with two figures.
    scale:
      type: number
      needs: combine
      exclusive_min: 0
      max: 1e9
      omitted: not set
      description: Multiplies a ratio, such as by 1000.
    keep: {<<: *keep, description: "The rows to keep, by their number."}
    order: {type: string, values: [highest, lowest], default: highest}
    top: *top
    limit: *limit
    offset: *offset

describe_layers:
  operation: describe
  description: >-
    See the data before you filter on it.
    Returns the layers and saved regions[, or one layer's fields](layer)[, or one field's commonest
    values and range](field).
  parameters:
    layer: {<<: *layer, omitted: list the layers, description: The layer to describe.}
    field: {<<: *field, needs: layer, omitted: list its fields, description: A field of that layer.}
