// Plays a tool loop through the Vercel AI SDK, which reads OPENAI_BASE_URL. The history is kept in a file between runs.
// Usage: node ai-sdk.ts MODEL PROMPT
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { openai } from "@ai-sdk/openai";
import { type ModelMessage, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [model, prompt] = process.argv.slice(2);
const saved = "history.json";
const messages: ModelMessage[] = existsSync(saved) ? JSON.parse(readFileSync(saved, "utf8")) : [];
messages.push({ role: "user", content: prompt });

const result = streamText({
  model: openai(model),
  instructions: readFileSync("AGENTS.md", "utf8"),
  messages,
  tools: {
    read_file: tool({
      description: "Reads a file.",
      inputSchema: z.object({ path: z.string() }),
      execute: async ({ path }) => readFileSync(path, "utf8"),
    }),
  },
  stopWhen: stepCountIs(1000),
  onError: ({ error }) => {
    console.error(String(error));
    process.exit(1);
  },
});
console.log(await result.text);
writeFileSync(saved, JSON.stringify([...messages, ...(await result.responseMessages)]));
