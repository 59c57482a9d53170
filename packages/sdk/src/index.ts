export { type AgentOptions, agent } from "./agent.ts";
export { type LlmOptions, llm } from "./llm.ts";
export type { ModelResponse, ModelToolCall } from "./model-response.ts";
export { type Outcome, recordEvent, recordOutcome, recordUserMessage } from "./record.ts";
export { type SetupOptions, setup, type Tracing } from "./setup.ts";
export { type ToolOptions, tool } from "./tool.ts";
