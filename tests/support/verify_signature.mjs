// Checks Web Bot Auth signatures with http-message-sig. Reads {keys, cases} on standard input, and prints one verdict
// for each case: the signature's parameters, or the error's code.
import { json } from "node:stream/consumers";
import { component, isSignatureError, verifySignature, webcrypto } from "http-message-sig";

const { keys, cases } = await json(process.stdin);

async function resolveVerifier({ parameters }) {
  const jwk = keys.find((key) => key.kid === parameters.keyid);
  return webcrypto.verifier(await crypto.subtle.importKey("jwk", jwk, "Ed25519", true, ["verify"]));
}

async function verdict({ url, headers, covers, status }) {
  const fields = headers.map(([name, value]) => ({ name, value }));
  const request = { kind: "request", method: "GET", targetUri: url, fields: status ? [] : fields };
  const policy = {
    algorithms: ["ed25519"],
    requiredComponents: Object.entries(covers).map(([name, parameters]) => component(name, parameters)),
    requiredParameters: ["created", "expires", "keyid", "tag"],
  };
  try {
    const message = status ? { kind: "response", status, fields, request } : request;
    return (await verifySignature(message, { policy, resolveVerifier })).parameters;
  } catch (error) {
    if (isSignatureError(error)) return error.code;
    throw error;
  }
}

console.log(JSON.stringify(await Promise.all(cases.map(verdict))));
