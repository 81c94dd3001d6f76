/** Talks to the chat that shows the page, by MCP Apps: JSON-RPC over postMessage. */
/** @import { Point, Scene } from "./scene" */

/** @type {Map<number, PromiseWithResolvers<any>>} */
const awaited = new Map();
let lastId = 0;

/** @param {object} message */
const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

/** @param {string} method @param {object} params @returns {Promise<any>} */
function request(method, params) {
  const reply = Promise.withResolvers();
  awaited.set(++lastId, reply);
  send({ id: lastId, method, params });
  return reply.promise;
}

/** Throws the reason if the call was not ok. Some hosts pass on only the text. @param {any} result */
function answerIn(result) {
  const text = result.content?.[0]?.text ?? "";
  if (!result.isError) return text;
  const answer = text.startsWith("{") ? JSON.parse(text) : { message: text };
  if (answer.code === "denied") throw new Error("You are not permitted to see this.");
  throw new Error(answer.errors?.[0].message ?? answer.message);
}

/** @param {string} name @param {object} sent */
async function callTool(name, sent) {
  return JSON.parse(answerIn(await request("tools/call", { name, arguments: sent })));
}

/** A host may cut a long result, so a scene comes in parts. @param {object} asked */
async function fetchScene(asked) {
  const { data, parts, digest } = await callTool("map_data", asked);
  let packed = data;
  for (let part = 2; part <= parts; part++) {
    packed += (await callTool("map_data", { ...asked, part, digest })).data;
  }
  const bytes = new Blob([Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @param {string} kind @param {Point[]} points @param {Scene} scene @returns {Promise<string>} */
export async function refOfDrawing(kind, points, { step_m, centre }) {
  const points_m = points.map(([x, y]) => [x * step_m, -y * step_m]);
  return (await callTool("map_draw", { kind, points_m, ...(centre && { centre }) })).ref;
}

/** It replaces what the model was last told. @param {string} text */
export const tellModel = (text) =>
  request("ui/update-model-context", { content: [{ type: "text", text }] });

/** @param {(scene: Promise<Scene>) => void} show @param {() => void} repaint */
export async function connect(show, repaint) {
  const root = document.documentElement;
  let asked = {};
  /** @param {any} context */
  const adopt = (context) => {
    if (context.theme) root.style.colorScheme = context.theme;
    for (const [name, value] of Object.entries(context.styles?.variables ?? {})) {
      root.style.setProperty(name, value);
    }
    repaint();
  };
  /** @type {Record<string, (params: any) => void>} */
  const heard = {
    "ui/notifications/host-context-changed": adopt,
    "ui/notifications/tool-input": (params) => {
      asked = params.arguments;
    },
    "ui/notifications/tool-result": (result) =>
      show(
        Promise.resolve(result)
          .then(answerIn)
          .then(() => fetchScene(asked)),
      ),
    "ui/notifications/tool-cancelled": () => show(Promise.reject(new Error("It was cancelled."))),
  };
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    const { id, method, params, result, error } = data;
    if (id === undefined) heard[method]?.(params);
    else if (["ping", "ui/resource-teardown"].includes(method)) send({ id, result: {} });
    else if (method) send({ id, error: { code: -32601, message: "Method not found" } });
    else if (error) awaited.get(id)?.reject(new Error(error.message));
    else awaited.get(id)?.resolve(result);
    if (!method) awaited.delete(id);
  });
  // The frame takes the page's height, so the map's height must not follow the frame's.
  root.style.setProperty("--tallest", "420px");
  const appInfo = { name: "geocontract map", version: "1" };
  const hello = { appInfo, appCapabilities: {}, protocolVersion: "2026-01-26" };
  adopt((await request("ui/initialize", hello)).hostContext);
  send({ method: "ui/notifications/initialized" });
  new ResizeObserver(() => {
    const height = Math.ceil(root.getBoundingClientRect().height);
    send({ method: "ui/notifications/size-changed", params: { height } });
  }).observe(root);
}
