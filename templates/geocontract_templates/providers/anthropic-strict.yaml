# https://platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules
like: anthropic
drops: [minimum, maximum, minLength, maxLength, maxItems]
largest_min_items: 1
# Word boundaries, and repeat counts in the hundreds.
drops_patterns: '\\[bB]|\{[0-9]*,?[0-9]{3,}'
limits:
  tools: 20
  optional_parameters: 24
  unions: 16
refuses: [exclusiveMinimum, exclusiveMaximum, multipleOf, oneOf, not, uniqueItems]
refuses_beside_unions: [type, properties]
needs_scalar_enums: true
refuses_drops: true
refuses_recursion: true
compiles: true
