import react from "@vitejs/plugin-react";

const policy = [
  "default-src 'self' 'unsafe-inline' blob:",
  "img-src 'self' data: http://127.0.0.1:8301",
  "connect-src 'self' http://127.0.0.1:8301 ws://127.0.0.1:8301",
];

export default {
  root: "web",
  cacheDir: ".vite",
  plugins: [react()],
  optimizeDeps: { include: ["react-dom/client", "react-router"] },
  server: {
    host: "127.0.0.1",
    port: 8300,
    strictPort: true,
    proxy: { "/api/": "http://127.0.0.1:8301" },
    headers: { "Content-Security-Policy": policy.join("; ") },
  },
};
