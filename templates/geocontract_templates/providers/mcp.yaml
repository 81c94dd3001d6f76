# https://modelcontextprotocol.io/specification/2026-07-28/server/tools
messages: mcp
