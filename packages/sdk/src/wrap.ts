import { context, type Span } from "@opentelemetry/api";
import { types } from "node:util";
import { Call, type CallStart } from "./call.ts";
import { safely } from "./safely.ts";

// oxlint-disable-next-line typescript/no-explicit-any -- the only constraint that every function meets
export type AnyFunction = (this: any, ...args: any[]) => any;

export interface Tracing<F extends AnyFunction> {
  start(args: Parameters<F>): CallStart;
  /** Adds the result to the span. A generator's result is the last value it gave. */
  describeResult?(span: Span, result: unknown): void;
}

/** Returns `fn` traced: same `this`, same result or error, and as synchronous as it was. */
export function wrap<F extends AnyFunction>(fn: F, tracing: Tracing<F>): F {
  // A proxy keeps the name, arity and properties, and an async or generator function's kind.
  return new Proxy(fn, {
    apply(target, self, args: Parameters<F>) {
      const call = safely(() => new Call(tracing.start(args)));
      if (!call) return Reflect.apply(target, self, args);
      const succeed = (result: unknown): void =>
        call.succeed(() => tracing.describeResult?.(call.span, result));
      try {
        return follow(context.with(call.context, target, self, ...args), call, succeed);
      } catch (error) {
        call.fail(error);
        throw error;
      }
    },
  });
}

function follow(result: unknown, call: Call, succeed: (result: unknown) => void): unknown {
  if (types.isGeneratorObject(result)) return followGenerator(result, call, succeed);
  if (!types.isPromise(result)) {
    succeed(result);
    return result;
  }
  const settled = result.then(
    (value) => follow(value, call, succeed),
    (error: unknown) => {
      call.fail(error);
      throw error;
    },
  );
  // A plain promise is replaced, so that a rejection nobody handles is still reported as unhandled.
  if (result.constructor === Promise) return settled;
  // A subclass has methods that its caller may need.
  settled.catch(() => {});
  return result;
}

/** Runs each resumption in the call's context, and ends the call when the generator does. */
function followGenerator(
  generator: Generator | AsyncGenerator,
  call: Call,
  succeed: (result: unknown) => void,
): unknown {
  let last: unknown;
  const take = (step: IteratorResult<unknown>): IteratorResult<unknown> => {
    if (!step.done || step.value !== undefined) last = step.value;
    if (step.done) succeed(last);
    return step;
  };
  const fail = (error: unknown): never => {
    call.fail(error);
    throw error;
  };
  for (const method of ["next", "return", "throw"] as const) {
    const resume: (value: unknown) => IteratorResult<unknown> | Promise<IteratorResult<unknown>> =
      generator[method].bind(generator);
    const value = (sent: unknown): unknown => {
      try {
        const step = context.with(call.context, resume, undefined, sent);
        return types.isPromise(step) ? step.then(take, fail) : take(step);
      } catch (error) {
        return fail(error);
      }
    };
    Object.defineProperty(generator, method, { value, configurable: true, writable: true });
  }
  return generator;
}
