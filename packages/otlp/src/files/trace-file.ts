import { basename } from "node:path";
import { isObject, type Json, type Span } from "@railspan/core";
import { messageOf } from "../decoded.ts";
import { decodeJsonTraces } from "../json/traces.ts";
import { readDocuments, UnreadableFileError } from "./documents.ts";

export type FileItem =
  | { readonly kind: "spans"; readonly spans: readonly Span[] }
  | { readonly kind: "chat"; readonly id: string; readonly messages: readonly Json[]; readonly line: number };

/** The span batches and chat logs in a file, told apart by their content. */
export async function* readTraceFile(file: string): AsyncGenerator<FileItem> {
  for await (const { value, line } of readDocuments(file)) {
    const items = Array.isArray(value) && !isMessage(value[0]) ? value : [value];
    for (const [index, item] of items.entries()) {
      const place = `${basename(file)}:${line}${items.length > 1 ? `[${index}]` : ""}`;
      try {
        yield toItem(item, place, line);
      } catch (error) {
        throw new UnreadableFileError(file, line, messageOf(error));
      }
    }
  }
}

function toItem(value: Json, place: string, line: number): FileItem {
  if (Array.isArray(value) && isMessage(value[0])) return { kind: "chat", id: place, messages: value, line };
  if (isObject(value) && Array.isArray(value.messages)) {
    const id = value.id === undefined || typeof value.id === "object" ? place : String(value.id);
    return { kind: "chat", id, messages: value.messages, line };
  }
  if (!isObject(value) || !("resourceSpans" in value)) {
    throw new Error('expected OTLP/JSON with "resourceSpans", or a chat log with "messages"');
  }
  const { spans, rejectedCount, problem } = decodeJsonTraces(value);
  if (rejectedCount > 0) throw new Error(problem);
  return { kind: "spans", spans };
}

function isMessage(value: Json | undefined): boolean {
  return isObject(value) && "role" in value;
}
