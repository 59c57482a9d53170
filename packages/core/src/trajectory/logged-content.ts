import { setMessages } from "../dialects/generation.ts";
import { joinEvents } from "../dialects/messages/events.ts";
import type { Observation } from "../dialects/observation.ts";
import type { SpanNode } from "./span-node.ts";

/** The messages that came as log records, which may arrive before or after their span. */
export class LoggedContent {
  readonly #records = new Map<string, Observation[]>();
  readonly #unapplied = new Set<string>();
  readonly #filled = new Set<SpanNode>();

  addRecord(record: Observation): void {
    const records = this.#records.get(record.parentSpanId);
    if (records) records.push(record);
    else this.#records.set(record.parentSpanId, [record]);
    this.#unapplied.add(record.parentSpanId);
  }

  /** Gives model spans the content they lack, and returns those that got some. */
  apply(nodeOf: (spanId: string) => SpanNode | undefined): SpanNode[] {
    const amended: SpanNode[] = [];
    for (const spanId of this.#unapplied) {
      const node = nodeOf(spanId);
      if (!node) continue;
      this.#unapplied.delete(spanId);
      if (node.seen.kind !== "llm") continue;
      // The messages of one history share a time, and then their order is the one they were sent in.
      const records = this.#records.get(spanId)!.toSorted((a, b) => a.startMs - b.startMs);
      const { input, output } = joinEvents(records.map(({ extras }) => extras!.logged!));
      if (!node.input) this.#filled.add(node);
      setMessages(node.seen, this.#filled.has(node) ? input : undefined, node.output ? undefined : output);
      amended.push(node);
    }
    return amended;
  }
}
