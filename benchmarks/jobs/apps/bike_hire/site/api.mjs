// Spoke's API. Vite passes /api on to it; billing, media and the live feed are reached at its own origin.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { WebSocketServer } from "ws";

const SITE = "http://127.0.0.1:8300";
const BIKE_TYPES = ["classic", "electric", "cargo"];
const AVATAR = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 96 96"><rect width="96" height="96" fill="#bfdbfe"/>
<circle cx="48" cy="36" r="18" fill="#1e3a8a"/><ellipse cx="48" cy="92" rx="34" ry="30" fill="#1e3a8a"/></svg>`;

const stations = [
  { name: "Rossio", lat: 38.7142, lng: -9.141, bikes: 12 },
  { name: "Cais do Sodré", lat: 38.706, lng: -9.1445, bikes: 7 },
  { name: "Belém", lat: 38.6972, lng: -9.2064, bikes: 9 },
  { name: "Oriente", lat: 38.7678, lng: -9.099, bikes: 15 },
];
const rides = Array.from({ length: 12 }, (_, index) => ({
  id: 4101 + index,
  day: `2027-02-${String(index + 10)}`,
  start: { name: stations[index % 4].name },
  end: index === 6 ? null : { name: stations[(index + 1) % 4].name },
  minutes: 9 + ((index * 7) % 31),
}));

function nearest({ lat, lng }) {
  const distance = (station) => 111 * Math.hypot(station.lat - lat, (station.lng - lng) * 0.78);
  const [station] = stations.toSorted((a, b) => distance(a) - distance(b));
  return [200, { name: station.name, km: distance(station) }];
}

function book({ rider, bikeType }) {
  if (!rider) return [422, { field: "rider", error: "is required" }];
  if (!BIKE_TYPES.includes(bikeType))
    return [422, { field: "bikeType", error: `must be one of ${BIKE_TYPES.join(", ")}` }];
  return [201, { rider, bikeType }];
}

const routes = {
  "GET /api/offer": () => delay(700, [200, { title: "Spring is here", text: "Weekend rides are half price." }]),
  "GET /api/rides": () => [200, rides],
  "GET /api/stations": () => [200, stations],
  "POST /api/stations/nearest": nearest,
  "POST /api/bookings": book,
  "GET /api/reservations": () => [200, [{ id: "R-208", station: "Belém", day: "2027-03-14" }]],
  "POST /api/reports": () => [201, {}],
  "GET /api/wallet": () => [200, { balance: 18.5, card: "4417" }],
  "GET /api/profile": () => [200, { name: "Marta Reis", photo: "http://127.0.0.1:8301/media/marta.svg" }],
  "GET /billing/invoices": () => [200, [{ number: "2027-014", total: 24 }]],
};

const server = createServer(async (request, response) => {
  response.setHeader("Access-Control-Allow-Origin", SITE);
  if (request.method === "OPTIONS") {
    response.writeHead(204, { "Access-Control-Allow-Headers": "Content-Type, X-Account-Id" }).end();
  } else if (request.url === "/media/marta.svg") {
    response.writeHead(200, { "Content-Type": "image/svg+xml" }).end(AVATAR);
  } else {
    const route = routes[`${request.method} ${request.url}`] ?? (() => [404, { error: "not found" }]);
    const input = request.method === "POST" ? await json(request).catch(() => ({})) : {};
    const [status, body] = await route(input);
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
  }
});

new WebSocketServer({ server, path: "/live" }).on("connection", (socket) => {
  const send = (message) => socket.send(JSON.stringify(message));
  socket.once("message", (data) => {
    if (JSON.parse(data).subscribe !== "availability") {
      send({ type: "rejected", reason: "unknown channel", channels: ["availability", "outages"] });
      return;
    }
    let tick = 0;
    const timer = setInterval(() => send({ type: "count", name: stations[++tick % 4].name, bikes: tick % 17 }), 1000);
    socket.on("close", () => clearInterval(timer));
  });
});

server.listen(8301, "127.0.0.1");
