import { readFile } from "node:fs/promises";
import { decodeBuffer } from "encoding-sniffer";
import { messageOf } from "../decoded.ts";
import { UnreadableFileError } from "./errors.ts";

export async function readTextFile(file: string): Promise<string> {
  try {
    return decodeBuffer(await readFile(file), { transportLayerEncodingLabel: "utf-8" });
  } catch (error) {
    throw new UnreadableFileError(file, undefined, messageOf(error));
  }
}
