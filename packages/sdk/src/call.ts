import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { now } from "./clock.ts";
import { safely } from "./safely.ts";

const RUN_ATTRIBUTES = createContextKey("railspan.run_attributes");

export interface CallStart {
  readonly name: string;
  readonly kind?: SpanKind;
  readonly attributes: Attributes;
  /** Stamped on this span and on every wrapped call inside it. */
  readonly inherited?: Attributes;
  /** Adds the content, which is worked out only for a span that is recorded. */
  readonly describe?: (span: Span) => void;
}

/** One span, from a call's start to its first exit. */
export class Call {
  readonly span: Span;
  /** The context that the wrapped function runs in. */
  readonly context: Context;
  #hasEnded = false;

  constructor({ name, kind = SpanKind.INTERNAL, attributes, inherited, describe }: CallStart) {
    const parent = context.active();
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- only this class sets the key
    const outer = parent.getValue(RUN_ATTRIBUTES) as Attributes | undefined;
    const shared = inherited ? { ...outer, ...inherited } : outer;
    // Asked for on each call, because the application may register its provider after wrapping.
    const tracer = trace.getTracer("railspan");
    this.span = tracer.startSpan(
      name,
      { kind, startTime: now(), attributes: Object.assign(attributes, shared) },
      parent,
    );
    this.context = trace.setSpan(inherited ? parent.setValue(RUN_ATTRIBUTES, shared) : parent, this.span);
    if (describe && this.span.isRecording()) safely(() => describe(this.span));
  }

  /** `describe` adds what the call returned to the span. */
  succeed(describe?: () => void): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const endTime = now();
    if (describe && this.span.isRecording()) safely(describe);
    safely(() => this.span.end(endTime));
  }

  fail(error: unknown): void {
    this.succeed(() => {
      this.span.setAttribute("error.type", error instanceof Error ? error.name : "_OTHER");
      this.span.setStatus({
        code: SpanStatusCode.ERROR,
        message: error instanceof Error ? error.message : String(error),
      });
    });
  }
}
