// The yardstick: an OTLP/HTTP server that decodes each request with protobufjs reflection, and no more.
import { createServer } from "node:http";
import { messageType } from "@railspan/testing";

interface Decoded {
  resourceSpans: {
    scopeSpans: { spans: { attributes: { key: string; value: { stringValue: string } }[] }[] }[];
  }[];
}

const requestType = messageType("TraceRequest");
const parsesMessages = process.argv.includes("--parse-messages");

function parseMessages(request: Decoded): void {
  for (const { spans } of request.resourceSpans.flatMap(({ scopeSpans }) => scopeSpans)) {
    for (const { attributes } of spans) {
      for (const { key, value } of attributes) if (key.endsWith(".messages")) JSON.parse(value.stringValue);
    }
  }
}

const server = createServer((request, response) => {
  const chunks: Buffer[] = [];
  request.on("data", (chunk: Buffer) => chunks.push(chunk));
  request.on("end", () => {
    const decoded: object = requestType.decode(Buffer.concat(chunks));
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- reflection has no static types
    if (parsesMessages) parseMessages(decoded as Decoded);
    response.writeHead(200, { "Content-Type": "application/x-protobuf" }).end();
  });
});
server.listen(0, "127.0.0.1", () => console.log(JSON.stringify(server.address())));
