import type { Attributes } from "@opentelemetry/api";
import { Call } from "./call.ts";
import { setContent } from "./content.ts";
import { safely } from "./safely.ts";

/** Records what the user said, for rules such as `grounded`. Call it inside an `agent`. */
export function recordUserMessage(text: string): void {
  record("message user", { "railspan.message.role": "user" }, "railspan.message.text", text);
}

/** Records something that happened, such as an approval. Rules see `data` as the event's `args`. */
export function recordEvent(name: string, data: object = {}): void {
  record(`event ${name}`, { "railspan.event.name": name }, "railspan.event.data", data);
}

export interface Outcome {
  readonly success: boolean;
  /** Tells several outcomes of one run apart. The default, "task", feeds the task success metric. */
  readonly name?: string;
  readonly [detail: string]: unknown;
}

/** Records how the run really turned out, as the application has checked. */
export function recordOutcome(outcome: Outcome): void {
  recordEvent("railspan.outcome", outcome);
}

// A span of its own leaves at once, where a span event would wait for the agent's span to end.
function record(name: string, attributes: Attributes, key: string, content: unknown): void {
  safely(() => new Call({ name, attributes, describe: (span) => setContent(span, key, content) }).succeed());
}
