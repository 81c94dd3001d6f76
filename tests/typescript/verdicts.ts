// Reads [tool, arguments] pairs, and prints what zod makes of each, or null if it refuses.
import { readFileSync } from "node:fs";
import { tools, type ToolName } from "./tools.js";

const calls: [ToolName, unknown][] = JSON.parse(readFileSync(0, "utf8"));
const parsed = calls.map(([tool, input]) => tools[tool].inputSchema.safeParse(input).data ?? null);
console.log(JSON.stringify(parsed));
