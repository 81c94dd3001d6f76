# The built-in tools of each format, in the spec's own language. A `$name` is filled in from the
# user's spec. A released format keeps its tools and parameters.
# A parameter whose `values` come out empty is left out, and so are the rules about it.
# `role` tells `lint` and `diff` what a parameter stands for: a layer, a field, a predicate, a ref
# as a place, or a ref that narrows a layer.

format 1:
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
            value: &value
              description: Of the field's own type; a date is YYYY-MM-DD, and a datetime needs an offset.
              one_of:
                - &text {type: string, max_length: 512}
                - type: number
                - type: boolean
                - type: array
                  min_items: 1
                  max_items: 128
                  items: {one_of: [*text, {type: number}, {type: boolean}]}
      among_ref: &among
        type: string
        role: narrowing
        max_length: $ref_length
        omitted: the whole layer
        description: The result_ref of an earlier answer about the same layer, to narrow it further.
      order_by: &order_by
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
      region: &region
        type: region
        role: place
        description: What to compare with. A ref is $refs.
      predicate: &predicate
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
      from_ref: &place {type: string, role: place, max_length: $ref_length, description: "One end: $refs."}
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
          Without a radius, lengths and areas count only the part inside.
      $radius:
        <<: *radius
        omitted: a zone takes what it touches
        description: With per_ref, a zone takes whole features within this distance.
      metrics: &metrics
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

format 2:
  find_features:
    operation: find
    description: >-
      List one layer's features by their fields, such as a place by its name.
      Returns a page of features, and a result_ref that stands for all that match.
      To count, read matched; do not page.
    parameters:
      layer: &layer2 {<<: *layer, description: The layer to read.}
      where: &where2
        <<: *where
        description: Conditions on its fields.
        items:
          type: object
          parameters:
            field: &field {type: string, role: field, values: $fields}
            op:
              type: string
              description: >-
                eq is exact. matches (a substring) and starts_with ignore case and accents.
                in and not_in take a list, is_null true or false.
              values: [eq, ne, lt, lte, gt, gte, in, not_in, matches, starts_with, is_null]
            value: {<<: *value, description: A date is YYYY-MM-DD; a datetime needs an offset.}
            part: {type: string, values: $parts, omitted: the whole value, description: Tests this number of a date.}
      match: &match {type: string, values: [all, any], default: all, description: Of where.}
      among_ref: &among2 {<<: *among, description: A result_ref that narrows the layer.}
      order_by: &order_by2
        <<: *order_by
        description: Nulls go last.
        parameters:
          field: *field
          direction: {type: string, values: [asc, desc]}
      top: &top {type: integer, min: 1, omitted: all, description: Keep only the first so many.}
      fields: &fields
        {type: array, max_items: 32, items: *field, omitted: all, description: Those to return.}
      limit: *limit
      offset: &offset2 {<<: *offset, description: Pass next_offset.}

  spatial_query:
    operation: query
    description: >-
      Find one layer's features in, on, near or around a region.
      Returns a page of them, the number matched, and a result_ref.
      Never guess coordinates; find a named place and give its ref.
    parameters:
      layer: *layer2
      region: {<<: *region, description: A ref is $refs.}
      predicate: *predicate
      $radius: *radius
      direction:
        type: string
        values: $directions
        omitted: any
        description: Within $sector degrees of this bearing, from a region of one shape.
      where: *where2
      match: *match
      among_ref: *among2
      order_by:
        <<: *order_by2
        omitted: by distance or id
        description: nearest finds limit features first, then orders those.
      top: *top
      fields: *fields
      limit: *limit
      offset: *offset2
    rules: *radius_rules

  spatial_measure:
    operation: measure
    description: >-
      Measure the straight-line ground distance between two refs.
      Returns distance_$distance, the shortest between sets, and bearing_deg from centre to centre.
      It is not a distance by road.
    parameters:
      from_ref: {<<: *place, description: "One end: $refs."}
      to_ref: {<<: *place, description: The other end.}
      rule:
        type: string
        values: {edge: closest points, centroid: centres}
        default: edge
        description: Where to measure.

  spatial_relate:
    operation: relate
    description: >-
      Pair the features of one layer with those of another that they meet or lie near.
      Returns a page of pairs, as refs and labels.
      matched counts pairs, not features.
    parameters:
      left_layer: {<<: *layer, description: Leads the pairs.}
      right_layer: {<<: *layer, description: Their partners.}
      predicate:
        <<: *predicate
        description: Read as left, predicate, right; nearest gives each left feature one partner.
      $radius: *radius
      left_among_ref: {<<: *among, description: A result_ref that narrows left_layer.}
      right_among_ref: {<<: *among, description: The same for right_layer.}
      limit: *limit
      offset: *offset2
    rules: *radius_rules

  spatial_summarise:
    operation: summarise
    description: >-
      Count or total one layer's features: overall, by a field or date, or per zone.
      Returns groups, and overall, which counts each feature once even if zones overlap.
      matched counts groups, not features.
    parameters:
      layer: *layer2
      where: *where2
      match: *match
      among_ref: *among2
      group_by:
        {type: string, role: field, values: $groupable, omitted: no split, description: A field.}
      date_part:
        type: string
        values: $date_parts
        omitted: whole values
        description: For a date in group_by; weekday 1 is Monday.
      per_ref:
        <<: *place
        omitted: no zones
        description: A ref; each of its features is a zone, which cuts lengths and areas.
      $radius:
        <<: *radius
        omitted: what it touches
        description: A zone is all the ground this near.
      whole: &whole {type: boolean, omitted: split by share, description: Takes cut features whole.}
      metrics:
        <<: *metrics
        description: Figures besides the count.
        items:
          type: object
          parameters:
            stat: {type: string, values: [sum, mean, median, min, max]}
            field: {type: string, role: field, values: $measurable}
      keep: &keep
        type: object
        omitted: all rows
        description: The rows to keep, by their number.
        parameters:
          op: {type: string, values: [eq, lt, lte, gt, gte]}
          value: {type: number}
      order:
        type: string
        values: [highest, lowest, value]
        omitted: value with date_part, else highest
        description: By the first metric or else the count, or by the group's value.
      limit: {<<: *limit, description: Groups to return.}
      offset: *offset2

  spatial_rank:
    operation: rank
    description: >-
      Give each feature of a layer one number and rank them: a rate, density, share, change or distance.
      Returns a page of rows, overall figures of all rows, and a result_ref.
      Never divide or subtract answers yourself.
    parameters:
      layer: {<<: *layer, description: The layer to rank.}
      among_ref: *among2
      merge_by:
        type: string
        role: field
        values: $groupable
        omitted: a row per feature
        description: Features that share this field's value are one row, as the blocks of a street.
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
              values: [own, count, sum, mean, median, min, max, distance, covered]
              description: >-
                own: its own field. count to max: of the features of ref in it.
                distance: to the nearest of ref.
                covered: its area or length inside ref, or within the radius of ref.
            ref: {<<: *place, omitted: stat is own, description: A layer or other ref.}
            field:
              {type: string, role: field, values: $numeric, omitted: "count, distance or covered"}
            predicate:
              type: string
              values: [intersects, within, centre, nearest]
              omitted: intersects
              description: centre puts a feature of ref in one row only.
            $radius: {<<: *radius, omitted: none, description: In place of predicate.}
            whole: *whole
      combine:
        type: string
        values: {ratio: first over second, difference: first less second}
        omitted: one figure
        description: Required with two figures.
      scale: {type: number, exclusive_min: 0, omitted: none, description: Multiplies a ratio.}
      keep: *keep
      top: *top
      order: {type: string, values: [highest, lowest], default: highest, description: Which first.}
      limit: *limit
      offset: *offset2

  describe_layers:
    operation: describe
    description: >-
      See the data before you filter on it.
      Returns the layers and saved regions, one layer's fields, or one field's commonest values and range.
    parameters:
      layer: {<<: *layer, omitted: list the layers, description: The layer to describe.}
      field: {<<: *field, omitted: list its fields, description: A field of that layer.}
