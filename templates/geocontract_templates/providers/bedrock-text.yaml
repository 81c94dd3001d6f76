# Converse, with results as text and no `status`, which only some of its models take.
like: bedrock
messages: bedrock-text
