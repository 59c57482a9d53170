import type { Attributes } from "../span.ts";
import type { Dialect } from "./dialect.ts";
import { anyAgent } from "./producers/any-agent.ts";
import { genAi } from "./producers/genai.ts";
import { googleAdk } from "./producers/google-adk.ts";
import { langSmith } from "./producers/langsmith.ts";
import { mastra } from "./producers/mastra.ts";
import { mcp } from "./producers/mcp.ts";
import { monocle } from "./producers/monocle.ts";
import { openInference } from "./producers/openinference.ts";
import { OPENLLMETRY_CONVERSATION_KEYS, openLlmetry } from "./producers/openllmetry.ts";
import { pydanticAi } from "./producers/pydantic-ai.ts";
import { railspan } from "./producers/railspan.ts";
import { strands } from "./producers/strands.ts";
import { VERCEL_CONVERSATION_KEYS, vercelAi } from "./producers/vercel-ai.ts";

/** The first to know a span reads it. Most build on the GenAI conventions, so those come last. */
const DIALECTS: readonly Dialect[] = [
  vercelAi,
  googleAdk,
  openInference,
  langSmith,
  openLlmetry,
  mastra,
  strands,
  pydanticAi,
  monocle,
  anyAgent,
  mcp,
  railspan,
  genAi,
];

/** Producers put these on spans that are otherwise plain GenAI. */
const CONVERSATION_KEYS = [
  "gen_ai.conversation.id",
  "session.id",
  ...VERCEL_CONVERSATION_KEYS,
  ...OPENLLMETRY_CONVERSATION_KEYS,
];

/** The dialects and conversation keys that are worth trying on a span. */
export interface Candidates {
  readonly dialects: readonly Dialect[];
  readonly conversationKeys: readonly string[];
}

const ALL: Candidates = { dialects: DIALECTS, conversationKeys: CONVERSATION_KEYS };
const byLayout = new WeakMap<object, Candidates>();

export function candidatesFor(attributes: Attributes): Candidates {
  const { layout } = attributes;
  if (!layout) return ALL;
  let candidates = byLayout.get(layout);
  if (!candidates) {
    const keys = [...attributes.keys()];
    const isUsed = (prefix: string): boolean => keys.some((key) => key.startsWith(prefix));
    candidates = {
      dialects: DIALECTS.filter(({ prefixes }) => prefixes?.some(isUsed) ?? true),
      conversationKeys: CONVERSATION_KEYS.filter((key) => keys.includes(key)),
    };
    byLayout.set(layout, candidates);
  }
  return candidates;
}
