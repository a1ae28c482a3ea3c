// A scripted agent on the official ACP SDK, with the habits that the published agents have shown.
//
//   node agent.mjs PERSONA
//
// The last line of a prompt names a scene below. In its working folder the agent notes each call in `calls`, keeps
// its sessions in `sessions`, and reads `quirk`, by which a test makes it fail in one way.
import * as acp from "@agentclientprotocol/sdk";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { Readable, Writable } from "node:stream";

// An agent is in the first of its modes whenever it opens a session.
const persona = {
  "claude-agent-acp": { name: "@agentclientprotocol/claude-agent-acp", modes: ["auto", "default", "plan"], resume: {}, image: true },
  "codex-acp": { name: "@agentclientprotocol/codex-acp", modes: ["agent", "workspace-write"], image: true },
  gemini: { name: "gemini-cli", modes: ["default", "yolo"], image: true, outlivesInput: true },
  opencode: { name: "OpenCode", resume: {}, image: true },
  other: { name: "other" },
}[process.argv[2]];

const { agent: methods, client: clientMethods } = acp.methods;
const note = (line) => fs.appendFileSync("calls", line + "\n");
const quirk = () => (fs.existsSync("quirk") ? fs.readFileSync("quirk", "utf8") : "");
const historyOf = (id) => `sessions/${id}`;
const sessions = new Map();
let showsNotices = false;

function open(id) {
  sessions.set(id, { mode: persona.modes?.[0] });
  const availableModes = persona.modes?.map((id) => ({ id, name: id }));
  return availableModes ? { modes: { currentModeId: persona.modes[0], availableModes } } : {};
}

function reopen(id) {
  if (quirk().startsWith("lost ")) throw new acp.RequestError(Number(quirk().slice(5)), "no such session");
  return open(id);
}

// Turn is what a scene acts through.
class Turn {
  constructor(client, sessionId, prompt) {
    Object.assign(this, { client, sessionId, session: sessions.get(sessionId) });
    this.text = prompt?.filter((block) => block.type === "text").map((block) => block.text).join("\n");
  }

  update(sessionUpdate, fields) {
    return this.client.notify(clientMethods.session.update, { sessionId: this.sessionId, update: { sessionUpdate, ...fields } });
  }

  say(text) {
    return this.update("agent_message_chunk", { content: { type: "text", text } });
  }

  // The ids say the opposite of the kinds, so that only a client that goes by kind chooses well.
  async ask(kinds) {
    const ids = { allow_once: "reject", allow_always: "no", reject_once: "allow", reject_always: "yes" };
    const options = kinds.map((kind) => ({ kind, optionId: ids[kind], name: `${kind} for rm in this project` }));
    const toolCall = { toolCallId: randomUUID(), title: "Remove the build", kind: "execute", rawInput: { command: "rm -r PRIVATE" } };
    await this.update("tool_call", toolCall);
    const { outcome } = await this.client.request(clientMethods.session.requestPermission, { sessionId: this.sessionId, toolCall, options });
    const chosen = options.find((option) => option.optionId === outcome.optionId)?.kind ?? outcome.outcome;
    note(`permission ${chosen}`);
    return chosen;
  }
}

// A scene may return the turn's stop reason.
const scenes = {
  remember(turn, word) {
    fs.appendFileSync(historyOf(turn.sessionId), word);
    return turn.say("noted");
  },
  recall: (turn) => turn.say(fs.readFileSync(historyOf(turn.sessionId), "utf8") || "nothing"),
  mode: (turn) => turn.say(turn.session.mode),
  env: (turn, name) => turn.say(process.env[name] ?? "unset"),
  crash: () => process.exit(3),

  async warn(turn) {
    await (showsNotices ? turn.update("notice", { severity: "warning", title: "old model" }) : turn.say("Warning: old model. "));
    await turn.say("the answer");
  },

  async tool(turn, ...after) {
    await turn.say("Let me look.");
    await turn.update("agent_thought_chunk", { content: { type: "text", text: "a thought" } });
    await turn.update("tool_call", { toolCallId: "look", title: "Look", status: "completed" });
    for (const word of after) await turn.say(word);
  },

  async work(turn, gate) {
    const step = (content, status) => ({ content, status, priority: "medium" });
    await turn.update("plan", { entries: [step("Read the ledger", "completed"), step("Mend the ledger", "in_progress")] });
    await turn.say("The ledger is off by one.");
    await turn.update("tool_call", { toolCallId: "edit", title: "Edit ledger.go", kind: "edit", status: "in_progress" });
    await turn.say(await fs.promises.readFile(gate, "utf8"));
  },

  draw(turn) {
    fs.writeFileSync(turn.text.match(/put into (.*) go with/)[1] + "/chart.txt", "a chart");
    return turn.say("drawn");
  },

  ask: async (turn, ...kinds) => turn.say(await turn.ask(kinds)),

  async sulk(turn, stopReason) {
    await turn.ask(["allow_once", "reject_once"]);
    return stopReason;
  },

  // It returns only when the client has both cancelled and answered the open request.
  async hesitate(turn) {
    const cancelled = new Promise((resolve) => (turn.session.cancel = resolve));
    await Promise.all([turn.ask(["allow_once", "reject_once"]), cancelled]);
    note("returned");
    return "cancelled";
  },

  // The agent and a child of it hold the test's FIFO open for as long as they live.
  async hold(turn) {
    await once(spawn("sleep", ["600"], { stdio: ["ignore", fs.openSync("lifeline", "w"), "ignore"] }), "spawn");
    await turn.say("held");
  },

  async hang(turn) {
    await scenes.hold(turn);
    console.error("hanging");
    await new Promise(() => {});
  },

  async flood(turn) {
    for (let i = 0; i < 3000; i++) await turn.update("tool_call", { toolCallId: `call ${i}`, title: "Look" });
    await turn.say("after the flood");
  },

  async huge(turn) {
    await turn.update("tool_call", { toolCallId: "read", title: "Read", rawOutput: "x".repeat(11 << 20) });
    await turn.say("after the long line");
  },

  async babble(turn) {
    await new Promise((resolve) => process.stdout.write('PRIVATE banner\n{"PRIVATE":\n', resolve));
    await turn.say("after the noise");
  },
};

async function prompt({ client, params }) {
  note("prompt");
  if (quirk() === "login at prompt") throw acp.RequestError.authRequired();
  const types = params.prompt.map((block) => block.type);
  if (types.includes("audio") || (types.includes("image") && !persona.image)) throw acp.RequestError.invalidParams();
  fs.writeFileSync("prompt.json", JSON.stringify(params.prompt));

  const turn = new Turn(client, params.sessionId, params.prompt);
  const [name, ...args] = turn.text.trim().split("\n").at(-1).split(" ");
  const scene = turn.text.startsWith("/") ? () => turn.say(`my own command ${turn.text}`) : (scenes[name] ?? (() => turn.say("seen")));
  return { stopReason: (await scene(turn, ...args)) ?? "end_turn" };
}

const connection = acp
  .agent({ name: persona.name })
  .onRequest(methods.initialize, ({ params }) => {
    note(`initialize ${params.protocolVersion}`);
    showsNotices = Boolean(params.clientCapabilities?.session?.notices);
    return {
      protocolVersion: acp.PROTOCOL_VERSION,
      agentInfo: { name: persona.name, version: "1.0.0" },
      agentCapabilities: {
        loadSession: true,
        sessionCapabilities: { resume: persona.resume },
        promptCapabilities: { image: persona.image, embeddedContext: true },
      },
    };
  })
  .onRequest(methods.session.new, () => {
    note("new");
    if (quirk() === "login at new") throw acp.RequestError.authRequired();
    const sessionId = randomUUID();
    fs.mkdirSync("sessions", { recursive: true });
    fs.writeFileSync(historyOf(sessionId), "");
    return { sessionId, ...open(sessionId) };
  })
  .onRequest(methods.session.resume, ({ params }) => {
    note("resume");
    return reopen(params.sessionId);
  })
  .onRequest(methods.session.load, async ({ client, params }) => {
    note("load");
    const opened = reopen(params.sessionId);
    const replay = new Turn(client, params.sessionId);
    for (let i = 0; i < 3000; i++) await replay.say("an old answer ");
    return opened;
  })
  .onRequest(methods.session.setMode, ({ params }) => {
    note(`set_mode ${params.modeId}`);
    if (quirk() === "fixed mode" || !persona.modes?.includes(params.modeId)) throw acp.RequestError.invalidParams();
    sessions.get(params.sessionId).mode = params.modeId;
    return {};
  })
  .onRequest(methods.session.prompt, prompt)
  .onNotification(methods.session.cancel, ({ params }) => {
    note("cancel");
    sessions.get(params.sessionId)?.cancel?.();
  })
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));

await connection.closed;
if (!persona.outlivesInput) process.exit(0);
process.on("SIGTERM", () => {});
setTimeout(() => process.exit(1), 600_000);
