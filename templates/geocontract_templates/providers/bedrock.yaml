# Converse, without `strict`, which some of its models refuse.
messages: bedrock
# https://docs.aws.amazon.com/nova/latest/userguide/prompting-tool-troubleshooting.html
drops_at_root: [additionalProperties]
# https://github.com/tailcallhq/forgecode/issues/3307
largest_bound: 2147483647
with_strict: bedrock-strict
needs_description: true
