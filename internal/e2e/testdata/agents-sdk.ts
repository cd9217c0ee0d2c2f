// Plays a tool loop through the OpenAI Agents SDK, which reads OPENAI_BASE_URL. The history is kept in a file between runs.
// Usage: node agents-sdk.ts MODEL PROMPT
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { Agent, type AgentInputItem, run, tool } from "@openai/agents";
import { z } from "zod";

const [model, prompt] = process.argv.slice(2);
const saved = "history.json";
const history: AgentInputItem[] = existsSync(saved) ? JSON.parse(readFileSync(saved, "utf8")) : [];

const agent = new Agent({
  name: "Clerk",
  model,
  instructions: readFileSync("AGENTS.md", "utf8"),
  tools: [
    tool({
      name: "read_file",
      description: "Reads a file.",
      parameters: z.object({ path: z.string() }),
      execute: async ({ path }) => readFileSync(path, "utf8"),
    }),
  ],
});
const result = await run(agent, [...history, { role: "user", content: prompt }], { maxTurns: 1000 });
console.log(result.finalOutput);
writeFileSync(saved, JSON.stringify(result.history));
