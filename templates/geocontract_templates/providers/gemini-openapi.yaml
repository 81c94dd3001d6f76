# `parameters`, the subset of OpenAPI that the SDK's `Schema` type holds.
like: gemini
drops: [additionalProperties, format]
enums_as_text: true
upper_case_types: true
# Vertex refuses any key beside anyOf: https://github.com/anomalyco/opencode/issues/14788
bare_unions: true
