import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream";
import { type Json, parseJson } from "@railspan/core";
import { DecodeStream } from "encoding-sniffer";
import { messageOf } from "../decoded.ts";

/** A file that cannot be read, with the place and the cause. */
export class UnreadableFileError extends Error {
  constructor(file: string, line: number | undefined, cause: string) {
    super(`${file}${line === undefined ? "" : `:${line}`}: ${cause}`);
  }
}

export interface Document {
  readonly value: Json;
  readonly line: number;
}

/** The JSON documents of a file: one a line, streamed, or one over many lines. */
export async function* readDocuments(file: string): AsyncGenerator<Document> {
  const text = pipeline(
    createReadStream(file),
    new DecodeStream({ transportLayerEncodingLabel: "utf-8" }),
    () => {},
  );
  let line = 0;
  let isLineBased = false;
  const spread: string[] = [];
  try {
    for await (const content of createInterface({ input: text, crlfDelay: Infinity })) {
      line++;
      if (spread.length > 0) spread.push(content);
      else if (content.trim() !== "") {
        let value: Json;
        try {
          value = parseJson(content);
        } catch (error) {
          if (isLineBased) throw new UnreadableFileError(file, line, `not valid JSON: ${messageOf(error)}`);
          spread.push("\n".repeat(line - 1) + content);
          continue;
        }
        isLineBased = true;
        yield { value, line };
      }
    }
  } catch (error) {
    throw error instanceof UnreadableFileError
      ? error
      : new UnreadableFileError(file, undefined, messageOf(error));
  }
  if (spread.length > 0) yield { value: parseWhole(file, spread.join("\n")), line: 1 };
}

function parseWhole(file: string, text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position === undefined ? undefined : text.slice(0, Number(position)).split("\n").length;
    throw new UnreadableFileError(file, line, `not valid JSON: ${messageOf(error)}`);
  }
}
