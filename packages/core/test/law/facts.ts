// What really happened in a scenario, as far as its spans can show it.

/** Content that no span holds whole. */
export const HIDDEN = Symbol("hidden");
export type Hidden = typeof HIDDEN;

export type Fields = Readonly<Record<string, string | number | boolean>>;

export interface Fact {
  readonly kind: "tool" | "llm" | "agent" | "user" | "event";
  readonly name: string;
  readonly run: string;
  /** As recorded, so a start may be rounded down. */
  readonly startMs: number;
  readonly endMs: number;
  /** Every span that describes the step, outermost first. */
  readonly spanIds: readonly string[];
  readonly ok: boolean;
  readonly args: Fields | Hidden;
  /** A user's words are `text`. */
  readonly result: Fields | Hidden;
  /** Set where the spans show which model response asked for the call. */
  readonly request?: { readonly by: string; readonly atMs: number; readonly position: number } | undefined;
  /** Input and output tokens, if its span reports any. */
  readonly usage?: readonly [number, number] | undefined;
  /** The agent whose span it is under. */
  readonly agent?: Fact | undefined;
  /** A call that only the model's messages show. It takes the model call's spans and end. */
  readonly hasNoSpan?: boolean;
  /** Known only from a model's input: its times keep the order and nothing else. */
  readonly isReplayed?: boolean;
}

export interface RunFacts {
  readonly id: string;
  /** The conversation it was really part of, whatever its spans say. */
  readonly chat: string;
  readonly conversationId: string | undefined;
  readonly steps: readonly Fact[];
  /** The steps of earlier runs that its model calls were shown. */
  readonly history: readonly Fact[];
  readonly hasEnded: boolean;
  readonly endedInError: boolean;
  readonly finalText: string | Hidden;
}
