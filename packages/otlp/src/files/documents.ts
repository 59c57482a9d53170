import { constants } from "node:buffer";
import type { Json } from "@railspan/core";
import { UnreadableFileError } from "./errors.ts";
import { endOfString, JsonSyntaxError, parseLeniently, tryParseStrictly } from "./json-text.ts";

export interface Document {
  readonly value: Json;
  readonly line: number;
}

/** Commas and byte order marks come between documents when files are joined. */
const BETWEEN_DOCUMENTS = /[\s,]*/y;
const BETWEEN_TOKENS = /\s*/y;

/**
 * Cuts a stream of text into JSON documents, each on one line or over many, and holds only the one it is in.
 * A line is first tried whole, so brackets are only counted in documents that are spread out.
 */
export class DocumentSplitter {
  readonly #file: string;
  #line = 0;
  #unendedLine = "";
  #isInComment = false;
  /** The document being read: its text from earlier chunks, and its lines from this one. */
  #earlierText = "";
  #lines: string[] = [];
  #startLine = 0;
  #depth = 0;
  #lastToken = "";

  constructor(file: string) {
    this.#file = file;
  }

  *push(chunk: string): Generator<Document> {
    let from = 0;
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", from)) {
      const line = this.#joined(this.#unendedLine, chunk.slice(from, end + 1));
      this.#unendedLine = "";
      from = end + 1;
      yield* this.#readLine(line);
    }
    this.#unendedLine = this.#joined(this.#unendedLine, chunk.slice(from));
    // Millions of short strings would take several times the memory of their text.
    this.#earlierText = this.#joined(this.#earlierText, this.#lines.splice(0).join(""));
  }

  *end(): Generator<Document> {
    yield* this.#readLine(this.#unendedLine);
    if (this.#depth > 0) yield this.#close("");
    if (this.#isInComment) throw new UnreadableFileError(this.#file, this.#line, "a comment is not closed");
  }

  #readLine(text: string): Document[] {
    const line = ++this.#line;
    const isFresh = this.#depth === 0 && !this.#isInComment;
    const value = isFresh && /^\s*[[{]../.test(text) ? tryParseStrictly(text) : undefined;
    return value === undefined ? this.#scanLine(text) : [{ value, line }];
  }

  #scanLine(text: string): Document[] {
    const documents: Document[] = [];
    let start = 0;
    for (let at = this.#nextToken(text, 0); at < text.length; at = this.#nextToken(text, at)) {
      const token = text[at]!;
      const opens = token === "{" || token === "[";
      if (this.#depth === 0) {
        if (!opens) throw this.#syntaxError(this.#line, `expected { or [ at column ${at + 1}`);
        [start, this.#startLine, this.#lastToken] = [at, this.#line, ","];
      }
      const end = token === '"' ? endOfString(text, at) : at + 1;
      // Without this, a line that was cut short would take the rest of the file for its own.
      const isBroken = end === undefined || (opens && !"[:,".includes(this.#lastToken));
      if (opens) this.#depth++;
      else if (token === "}" || token === "]") this.#depth--;
      at = isBroken ? text.length : end;
      this.#lastToken = token;
      if (isBroken || this.#depth === 0) documents.push(this.#close(text.slice(start, at)));
    }
    if (this.#depth > 0) this.#lines.push(text.slice(start));
    return documents;
  }

  /** Skips white space and comments. */
  #nextToken(text: string, from: number): number {
    const blank = this.#depth === 0 ? BETWEEN_DOCUMENTS : BETWEEN_TOKENS;
    for (let at = from; ; at += 2) {
      if (this.#isInComment) {
        at = text.indexOf("*/", at);
        if (at < 0) return text.length;
        this.#isInComment = false;
        continue;
      }
      blank.lastIndex = at;
      blank.test(text);
      at = blank.lastIndex;
      if (text.startsWith("//", at)) return text.length;
      if (!text.startsWith("/*", at)) return at;
      this.#isInComment = true;
    }
  }

  #close(lastPart: string): Document {
    const text = this.#joined(this.#earlierText, this.#lines.splice(0).join("") + lastPart);
    const line = this.#startLine;
    [this.#earlierText, this.#depth] = ["", 0];
    try {
      return { value: parseLeniently(text), line };
    } catch (error) {
      if (!(error instanceof JsonSyntaxError)) throw error;
      const origin = error.line > 0 ? `, in the document that starts on line ${line}` : "";
      throw this.#syntaxError(line + error.line, error.message + origin);
    }
  }

  #joined(text: string, more: string): string {
    if (text.length + more.length <= constants.MAX_STRING_LENGTH) return text + more;
    const limit = `${Math.round(constants.MAX_STRING_LENGTH / 2 ** 20)} MiB`;
    throw new UnreadableFileError(
      this.#file,
      this.#depth > 0 ? this.#startLine : this.#line + 1,
      `this JSON document is longer than the ${limit} that Node can hold as one text: put each trace or chat log on a line of its own`,
    );
  }

  #syntaxError(line: number, cause: string): UnreadableFileError {
    return new UnreadableFileError(this.#file, line, `not valid JSON: ${cause}`);
  }
}
