name: earshot

x-common: &common
  build:
    context: ../..
    dockerfile: docs/deploy/Dockerfile
  # These win over the paths in the settings files, which are the host's.
  environment:
    MCP_EVENTS_STATE_DIR: /var/lib/earshot
    MCP_EVENTS_SOCKET: /run/earshot/worker.sock
    MCP_EVENTS_SOCKET_GROUP: "10000"
  restart: unless-stopped
  stop_grace_period: 60s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  worker:
    <<: *common
    env_file: ${EARSHOT_SETTINGS:-~/.config/earshot}/worker.env
    tmpfs: [/tmp]
    volumes:
      - state:/var/lib/earshot
      - socket:/run/earshot

  server:
    <<: *common
    user: "10002:10000"
    command: [earshot-server, serve, --http, --host, 0.0.0.0]
    env_file: ${EARSHOT_SETTINGS:-~/.config/earshot}/server.env
    depends_on: [worker]
    volumes:
      - socket:/run/earshot:ro
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      disable: true # the image's check is the worker's

volumes:
  state:
  socket:
