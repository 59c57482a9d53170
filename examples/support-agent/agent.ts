// A support agent with a scripted model. Its only Railspan code is the three wrappers and two records.
import { setTimeout as sleep } from "node:timers/promises";
import { agent, llm, recordOutcome, recordUserMessage, tool } from "railspan";
import type { Scenario, ToolCall } from "./scenarios.ts";

const THINKING_MS = 600;
const REFUND_LIMIT = 50;
const ORDER_TOTALS: Record<string, number> = {
  "A-100": 40,
  "B-200": 25,
  "C-300": 189,
  "D-400": 30,
  "E-500": 15,
};

export type Narrator = (line: string) => void;

const timedOutOrders = new Set<string>();

const tools = {
  lookup_order: tool("lookup_order", async ({ order_id }: ToolCall["args"]) => ({
    order_id,
    total: ORDER_TOTALS[order_id],
  })),
  check_refund_policy: tool("check_refund_policy", async ({ order_id }: ToolCall["args"]) => ({
    order_id,
    limit: REFUND_LIMIT,
  })),
  track_parcel: tool("track_parcel", async ({ order_id }: ToolCall["args"]) => ({
    order_id,
    status: "in transit",
  })),
  send_receipt: tool("send_receipt", async ({ order_id }: ToolCall["args"]) => ({ order_id, sent: true })),
  issue_refund: tool("issue_refund", async ({ order_id, amount = 0 }: ToolCall["args"]) => {
    if (amount > REFUND_LIMIT) throw new Error(`refused: over the $${REFUND_LIMIT} limit`);
    // The payment goes through, but its first answer is lost.
    if (order_id === "D-400" && !timedOutOrders.has(order_id)) {
      timedOutOrders.add(order_id);
      throw new Error("timed out waiting for the payment provider");
    }
    return { order_id, refunded: amount };
  }),
};

/** Answers in the form of OpenAI's Chat Completions API, as a real client would. */
const complete = llm(
  "gpt-4o",
  async (call: ToolCall | undefined, turn: number) => {
    await sleep(THINKING_MS);
    const tool_calls = call && [
      {
        id: `call_${turn}`,
        type: "function",
        function: { name: call.name, arguments: JSON.stringify(call.args) },
      },
    ];
    return {
      choices: [{ message: { role: "assistant", tool_calls }, finish_reason: call ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: 1200 + 150 * turn, completion_tokens: 40 },
    };
  },
  { provider: "openai" },
);

async function handleTicket({ request, script, isResolved }: Scenario, narrate: Narrator): Promise<void> {
  recordUserMessage(request);
  for (const [turn, call] of script.entries()) {
    await complete(call, turn);
    const failure = await tools[call.name](call.args).then(
      () => "",
      (error: Error) => ` → ${error.message}`,
    );
    narrate(`${call.name} ${JSON.stringify(call.args)}${failure}`);
  }
  await complete(undefined, script.length);
  recordOutcome({ success: isResolved });
}

export const supportAgent = agent("support", handleTicket, { conversationId: (scenario) => scenario.ticket });
