// An OpenID provider on loopback. It reads its signing key on standard input, and prints its address.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const key = await json(process.stdin);
const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;

const native = {
  application_type: "native",
  token_endpoint_auth_method: "none",
  grant_types: ["authorization_code", "refresh_token"],
  redirect_uris: ["http://127.0.0.1/callback"],
};
const machine = { grant_types: ["client_credentials"], redirect_uris: [], response_types: [] };

const provider = new Provider(issuer, {
  jwks: { keys: [key] },
  cookies: { keys: ["only for tests"] },
  clients: [
    { client_id: "agent", ...native },
    { client_id: "brief", ...native },
    { client_id: "machine", client_secret: "open sesame", ...machine },
    { client_id: "brief-machine", client_secret: "open sesame", ...machine },
  ],
  pkce: { required: () => true },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  features: {
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, audience, client) => ({
        audience,
        scope: "tabyard:core tabyard:debug tabyard:metrics tabyard:tasks tabyard:console tabyard:cdp read",
        accessTokenFormat: "jwt",
        accessTokenTTL: client.clientId.startsWith("brief") ? 2 : 3600,
      }),
    },
  },
});
server.on("request", provider.callback());
console.log(issuer);
