# Tabyard on one machine, at http://127.0.0.1:8765/mcp. In this folder:
#   docker compose up --detach
#   docker compose exec tabyard cat /data/token
name: tabyard

services:
  tabyard:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: tabyard:0.1.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:8765:8765
    environment:
      TABYARD_PUBLIC_URL: http://127.0.0.1:8765
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp:mode=1777,size=1g
    shm_size: 1g
    mem_limit: 4g
    pids_limit: 4096
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # Chromium's sandbox cannot start under Docker's default profile.
      - seccomp=./seccomp/tabyard-chromium.json
    # Running calls get 25 seconds to finish.
    stop_grace_period: 40s

volumes:
  data:
