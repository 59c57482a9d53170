import { asksForTools } from "../dialects/generation.ts";
import type { Observation } from "../dialects/observation.ts";
import { Extent } from "../trajectory/extent.ts";
import { compareOutermostFirst, type SpanNode } from "../trajectory/span-node.ts";
import { SpanTree } from "../trajectory/span-tree.ts";
import type { Tape } from "./arena.ts";
import type { Run } from "./run.ts";

/** The spans that share a trace id. It gets a run only when one of them is a step. */
export class Trace {
  readonly id: string;
  readonly tree: SpanTree;
  readonly extent = new Extent();
  run: Run | undefined;
  /** Its root is a tool call, or a model call in the middle of using tools: the run is larger than it. */
  isFragment = false;
  lastSpanAtMs = 0;
  retainedBytes = 0;
  /** Its spans as they were sent, while all of them are kept. */
  tape: Tape | undefined;
  /** Spans that tell of steps and came before the first step. */
  informants: SpanNode[] | undefined;
  /** For each slice attribute, the outermost span that has it. */
  #sliceSources: Observation[] | undefined;

  constructor(id: string, tape: Tape, readsAgents: boolean) {
    this.tree = new SpanTree(readsAgents);
    this.id = id;
    this.tape = tape;
  }

  /** Returns undefined for a span that is already in. */
  add(seen: Observation): SpanNode | undefined {
    const node = this.tree.add(seen);
    if (!node) return undefined;
    this.extent.include(node);
    this.review(node);
    seen.extras?.slices?.forEach((value, index) => {
      const sources = (this.#sliceSources ??= []);
      const current = sources[index];
      if (value !== undefined && (!current || compareOutermostFirst(seen, current) < 0))
        sources[index] = seen;
    });
    return node;
  }

  /** The span is new, or has more content than before. */
  review(node: SpanNode): void {
    const { kind } = node.seen;
    if (node === this.tree.root) this.isFragment = kind === "tool" || (kind === "llm" && usesTools(node));
  }

  sliceValue(index: number): string | undefined {
    return this.#sliceSources?.[index]?.extras?.slices?.[index];
  }
}

function usesTools({ seen, input, output }: SpanNode): boolean {
  if (asksForTools(seen) || output?.requests.length || input?.responses.length) return true;
  return input?.history.some((past) => past.kind === "tool") ?? false;
}
