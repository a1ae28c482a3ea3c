// The official TypeScript server, with one event and a tool that emits it.
// Usage: node server.mjs http|stdio [CALLBACK_ORIGIN]
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { EventsExtension } from "@modelcontextprotocol/server/ext/events";
import { nodeWebhookSender } from "@modelcontextprotocol/server/ext/events/node";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const [transport, callbackOrigin] = process.argv.slice(2);

const events = new EventsExtension({
  webhookTtlMs: 3_600_000,
  webhookSender: nodeWebhookSender(),
  trustedOrigins: callbackOrigin ? [callbackOrigin] : [],
  defaultNextPollMs: 100,
  getPrincipal: () => "tester",
  onerror: console.error,
});
const comment = z.object({ repo: z.string(), text: z.string() });
const created = events.registerEvent("comment.created", {
  description: "Somebody has commented in the repository.",
  emitOnly: true,
  replay: true,
  inputSchema: z.object({ repo: z.string() }),
  payloadSchema: comment,
  match: (_, event, { repo }) => event.data.repo === repo,
});

function build() {
  const server = new McpServer({ name: "typescript", version: "1" }, { extensions: [events] });
  server.registerTool("add_comment", { inputSchema: comment }, async (data) => {
    await created.emit({ data });
    await events.settled();
    return { content: [], structuredContent: data };
  });
  return server;
}

if (transport === "stdio") {
  serveStdio(build);
} else {
  const handler = createMcpHandler(build);
  const web = createServer(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const closed = new AbortController();
    response.on("close", () => closed.abort());
    const answer = await handler.fetch(new Request(`http://${headers.host}${url}`, { method, headers, body, duplex: "half", signal: closed.signal }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    Readable.from(answer.body ?? []).pipe(response);
  });
  web.listen(0, "127.0.0.1", () => console.error(`server ready url=http://127.0.0.1:${web.address().port}/mcp`));
}
