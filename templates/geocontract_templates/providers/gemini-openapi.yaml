# `parameters`, the subset of OpenAPI that the SDK's `Schema` type holds.
like: gemini
drops: [additionalProperties, format, exclusiveMinimum, exclusiveMaximum]
# An object with no `properties` is refused.
maps_as_pairs: true
enums_as_text: true
upper_case_types: true
# Vertex refuses any key beside anyOf: https://github.com/anomalyco/opencode/issues/14788
bare_unions: true
property_name: '[A-Za-z0-9_]{1,64}'
# The `Schema` type has no field for these.
refuses:
  [$ref, $schema, additionalProperties, allOf, const, exclusiveMaximum, exclusiveMinimum, if,
   multipleOf, not, oneOf, prefixItems, uniqueItems]
refuses_at_root: [anyOf]
# https://github.com/anomalyco/opencode/pull/11952
needs_items: true
needs_types: true
