// The official TypeScript events server, fed from the gateway. It keeps nothing on disk, and promises no order.
// Usage: node server.mjs CALLBACK_ORIGIN
import { createServer, get } from "node:http";
import { json, text } from "node:stream/consumers";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { EventsExtension } from "@modelcontextprotocol/server/ext/events";
import { nodeWebhookSender } from "@modelcontextprotocol/server/ext/events/node";
import WebSocket from "ws";
import { z } from "zod";

const { DISCORD_API_URL, DISCORD_TOKEN } = process.env;
const DIRECT_MESSAGES = 1 << 12;

const events = new EventsExtension({
  webhookTtlMs: 3_600_000,
  webhookSender: nodeWebhookSender(),
  trustedOrigins: process.argv.slice(2),
  getPrincipal: () => "bench",
  onerror: console.error,
});
const created = events.registerEvent("message.created", {
  description: "The author has written to the bot.",
  emitOnly: true,
  inputSchema: z.object({}),
  payloadSchema: z.object({
    message_id: z.string(),
    channel_id: z.string(),
    author_id: z.string(),
    author_name: z.string(),
    timestamp: z.string(),
    text: z.string(),
    reply_reference: z.null(),
    attachment_count: z.number(),
  }),
});

function emit({ id, channel_id, author, timestamp, content, attachments }) {
  const data = {
    message_id: id,
    channel_id,
    author_id: author.id,
    author_name: author.global_name,
    timestamp,
    text: content,
    reply_reference: null,
    attachment_count: attachments.length,
  };
  return created.emit({ eventId: `discord_dm_${id}`, data });
}

get(`${DISCORD_API_URL}/v10/gateway/bot`, { headers: { authorization: `Bot ${DISCORD_TOKEN}`, "user-agent": "DiscordBot (bench, 1)" } }, async (response) => {
  const gateway = new WebSocket(`${(await json(response)).url}/?v=10&encoding=json`);
  gateway.on("close", (code) => {
    console.error(`the gateway closed with ${code}`);
    process.exit(1);
  });
  const send = (op, d) => gateway.send(JSON.stringify({ op, d }));
  gateway.on("message", (frame) => {
    const { op, t, d } = JSON.parse(frame);
    if (t === "MESSAGE_CREATE") {
      emit(d);
    } else if (t === "READY") {
      console.error("gateway up");
    } else if (op === 10) {
      setInterval(send, d.heartbeat_interval, 1, null);
      send(2, { token: DISCORD_TOKEN, intents: DIRECT_MESSAGES, properties: { os: process.platform, browser: "bench", device: "bench" } });
    }
  });
});

const mcp = createMcpHandler(() => new McpServer({ name: "typescript", version: "1" }, { extensions: [events] }));
const web = createServer(async (request, response) => {
  const { method, headers, url } = request;
  const answer = await mcp.fetch(new Request(`http://${headers.host}${url}`, { method, headers, body: await text(request) }));
  response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
});
web.listen(0, "127.0.0.1", () => console.error(`server ready url=http://127.0.0.1:${web.address().port}/mcp`));
