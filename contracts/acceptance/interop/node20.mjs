// Lets the conformance suite load on Node 20. It imports fs.globSync, which came with Node 22 and
// which none of our scenarios calls.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

const fs = `data:text/javascript,export * from "node:fs"; export { default } from "node:fs";
export function globSync() { throw new Error("this needs Node 22") }`;

export function resolve(specifier, context, next) {
  const fromSuite = context.parentURL?.includes("/@modelcontextprotocol/conformance/dist/");
  return next(specifier === "fs" && fromSuite ? fs : specifier, context);
}
