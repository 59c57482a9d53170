const PRINTED_CALL =
  /^ResponseFunctionToolCall\(arguments=['"]([^]*)['"], call_id='([\w-]+)', name='([\w.-]+)'/;
const ESCAPE = /\\(x[\da-f]{2}|u[\da-f]{4}|U00(?:0[\da-f]|10)[\da-f]{4}|.)/g;
const CONTROLS: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" };

/**
 * OpenTelemetry's instrumentation of OpenAI Agents for Python writes a call that the model asked for
 * as a text part, which holds the printed form of the client's object.
 */
export function readPrintedCall(text: string): { id: string; name: string; args: string } | undefined {
  const [, escaped, id, name] = PRINTED_CALL.exec(text) ?? [];
  if (escaped === undefined || id === undefined || name === undefined) return undefined;
  const args = escaped.replace(ESCAPE, (_, code: string) =>
    code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (CONTROLS[code] ?? code),
  );
  return { id, name, args };
}
