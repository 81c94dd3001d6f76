/** A chat that shows one app through the official bridge. Python supplies `callTool`. */
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

// What a host enforces when a resource declares no policy of its own.
const POLICY =
  "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
  "img-src 'self' data:; media-src 'self' data:; connect-src 'none'";

window.told = [];
window.openApp = async (html, hostContext, takesContext) => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-scripts";
  frame.style = "display: block; width: 100%; height: 150px; border: 0";
  const offers = { serverTools: {}, ...(takesContext && { updateModelContext: { text: {} } }) };
  const bridge = new AppBridge(null, { name: "test", version: "1" }, offers, { hostContext });
  window.bridge = bridge;
  bridge.oncalltool = (params) => window.callTool(params.name, params.arguments);
  if (takesContext) {
    bridge.onupdatemodelcontext = async ({ content }) => {
      window.told.push(content[0].text);
      return {};
    };
  }
  bridge.addEventListener("sizechange", ({ height }) => {
    frame.style.height = `${height}px`;
  });
  const ready = new Promise((resolve) => bridge.addEventListener("initialized", resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  const policy = `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`;
  frame.srcdoc = html.replace("<head>", `<head>${policy}`);
  await ready;
};
