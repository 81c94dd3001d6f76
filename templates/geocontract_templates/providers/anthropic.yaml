# https://platform.claude.com/docs/en/agents-and-tools/tool-use/define-tools
messages: anthropic
takes_examples: true
with_strict: anthropic-strict
tool_name: '[A-Za-z0-9_-]{1,128}'
property_name: '[A-Za-z0-9_.-]{1,64}'
refuses_at_root: [anyOf, oneOf, allOf]
